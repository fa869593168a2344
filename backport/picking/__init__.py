"""From labels or REFs to commits on a work branch, and its pull request.

Start at `run.py`. It asks `plan/` for a `ReleasePlan`, hands that to `publish/`, and builds the report.
"""
