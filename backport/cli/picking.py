"""The commands that pick."""
