"""Tables and escaping for the terminal, Markdown, CSV and JSON."""
