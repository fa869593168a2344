"""Backports for release managers. The Python API is `backport.commands`."""

from backport import compat

__version__ = "0.1.0"

compat.install()
