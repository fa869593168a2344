"""Measures the figures of docs/accuracy.md on the history of real projects. Start at `__main__.py`."""
