"""Releases: their names, branches, labels and tags, and the pull requests against them."""
