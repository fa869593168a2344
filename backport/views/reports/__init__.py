"""Each command's report, as the text that a person reads."""
