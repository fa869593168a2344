"""Proposes resolutions for conflicts. The name of a rule is stored in commit trailers and in the JSON."""
