"""Finds the earlier commits that a conflicting pick depends on."""
