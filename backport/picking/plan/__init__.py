"""Decides what to pick. Planning writes nothing but git objects and fetched refs.

`planner.py` runs the steps in order: `select` finds the candidates, `standing` marks those that need no pick,
`drop` takes picks out, and `apply` or `rebuild` picks the rest. Each step returns new `Decision` values.
"""
