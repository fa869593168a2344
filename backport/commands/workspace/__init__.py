"""Loads what a command starts from: the clone, GitHub, the config and the releases.

Only `commands` sees a `Workspace`. The wiring modules hand its parts to the packages that need them.
"""
