"""Choosing changes (`suggest/`), planning picks (`plan/`), publishing them (`publish/`), and `resolve/`.

They share the model of a work branch: `todo.py` says what is on one, and `work_branch.py` finds and reads it.
"""
