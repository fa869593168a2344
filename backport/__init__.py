"""Backports for release managers. The Python API is `backport.commands`."""

from backport import compat

__version__ = "0.2.0"

compat.install()
