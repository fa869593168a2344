"""Reads git history. `presence.py` is the one place that says whether a branch has a change."""
