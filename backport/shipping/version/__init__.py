"""Finds the lines that state the project's version, and rewrites them."""
