"""The reports of the commands, as text. Each view is a function from a report to a string."""
