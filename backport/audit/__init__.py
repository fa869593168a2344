"""Finds what a release still lacks or should not have: missed fixes, reverts and missing forward-ports."""
