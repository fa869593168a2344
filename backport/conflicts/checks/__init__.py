"""Checks on picks that apply cleanly but may not work, and in `proposal/`, on proposed resolutions."""
