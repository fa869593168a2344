"""Carries out a `ReleasePlan`. `publisher.py` runs the steps: commits, push, pull request, source PRs."""
