"""Reads the checks of a pull request, and starts those that failed or never ran.

Start at `poller.py`, which reads from GitHub, calls `decide.py` and writes the result.

- A *provider* is something that can start checks: GitHub Actions, or a bot that reads comments.
- A *pipeline* is the unit that a provider starts. It reports one check or several.
- A *trigger* is a comment, or a request to GitHub Actions, that starts pipelines.
- A *probe* is a partial run. Its result never counts.
"""
