"""Explains conflicts, proposes resolutions, and checks clean picks. The way in is `advisor`."""
