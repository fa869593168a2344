"""Resolving a conflict by hand, in a worktree of its own: `resolve`, `continue`, `skip` and `abort`."""
