"""Checks on picks that apply cleanly but may not work, and on proposed resolutions."""
