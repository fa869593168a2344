"""Escaping, tables and command lines for the terminal, Markdown and JSON."""
