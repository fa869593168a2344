"""Decides what to pick. Planning writes nothing but git objects and fetched refs.

`planner.py` runs the steps in order, on a `PickJob`. Each step returns new `Decision` values.

- Which changes: `select`, and then `standing`, which asks `drafts` and `superseded`; `newer_lines`.
- What happens to a work branch: `branch_planner`, with `drop`, and `apply` or `rebuild`.
- What is done about a pick that does not simply apply: `remedies`, `proposals`, `generated`.
- What the finished plan gets: `notices`, `verification`.
"""
