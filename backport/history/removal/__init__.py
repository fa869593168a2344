"""Finds out whether later commits or merges took a change out of a branch, whatever their messages say.

`edits` splits the change into its edits, `undoing` judges one later commit, and `finder` walks the branch.
"""
