"""Reads the checks of a pull request, and decides what to start again."""
