"""Loads what a command starts from: the clone, GitHub, the config and the releases.

Only a command's entry module sees a `Workspace`. It hands the parts to the code that needs them.
"""
