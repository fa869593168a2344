"""Reports as text for people. Each view is a function from a report to a string."""
