"""Matches a branch's commits with source commits, by their messages and their diffs. Used by `presence.py`.

`source_sha` is always a commit of the source branch, and `branch_sha` a commit of the branch that may
contain it. From the bottom up: `claims`, `claim_index`, `diff_matcher`, `evidence`, `commit_matcher`.
"""
