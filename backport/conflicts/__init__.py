"""Why a pick conflicts or will not build, and how to settle it."""
