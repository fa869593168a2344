"""The two ends of a release: `cut` its branch, `prepare` it, say whether it is `ready`, and `ship` it."""
