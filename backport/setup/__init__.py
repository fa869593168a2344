"""Setting a repository up: `init` and `doctor`."""
