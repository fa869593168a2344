"""Turns reports into text: `reports` has one view for each command, and `text` does all escaping."""
