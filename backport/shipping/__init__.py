"""A release's own files and notes: its version, its changelog and its release notes."""
