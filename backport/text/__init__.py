"""Text that we share with people: `document.py` keeps their lines, and `table.py` their cells."""
