"""The commands as plain functions, one module each. Each returns a report and prints nothing."""
