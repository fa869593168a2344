"""Finds the lines that state the project's version, and rewrites them. `finder.py` is the way in."""
