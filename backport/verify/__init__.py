"""Runs the project's own build on planned trees, and finds the picks that break it."""
