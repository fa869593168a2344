"""Settling a conflict by hand, in a worktree of its own."""
