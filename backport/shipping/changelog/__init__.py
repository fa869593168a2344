"""Finds the changelog in a tree, and keeps one version's section in it up to date."""
