"""Choosing changes (`suggest/`), planning picks (`plan/`), publishing them (`publish/`), and `resolve/`."""
