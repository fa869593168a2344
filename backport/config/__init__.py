"""The config file: a dataclass for each of its tables, and the code that loads it."""
