"""Reads commits as sets of added and removed lines, and compares them with other commits and with trees."""
