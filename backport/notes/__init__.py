"""Release notes that name the original changes."""
