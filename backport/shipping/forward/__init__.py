"""Merges a release into a newer branch. `merge.py` has the rule."""
