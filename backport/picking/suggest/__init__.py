"""Ranks the source changes that a release lacks. `ranking.py` shows the steps."""
