"""Carries out a `ReleasePlan`. `publisher.py` runs the steps, on a `Publication`.

- Git: `commits`.
- A backport pull request: `pull_request` pushes and opens it, with `pr_template`, `pr_content` (what the
  description says), `pr_differences`, `pr_body` (its layout) and `pr_metadata`. `drafts` are a kind of it.
- The pull requests that were picked: `source_prs`.
"""
