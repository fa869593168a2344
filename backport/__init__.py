"""Backports for release managers. The Python API is `backport.commands`."""

__version__ = "0.3.0"
