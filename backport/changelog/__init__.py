"""Changelogs in any format: `sections.py` has the model, and `entries.py` what is inside a section."""
