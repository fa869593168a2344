"""Reads the REFs of `--from-file`: a list, a CSV file or a pasted table."""

from backport.errors import UsageError
from backport.picking.lists.plain import read_plain_list
from backport.picking.lists.table import find_header, read_table


def read_list(text: str, name: str) -> list[str]:
    """All REFs in the file `name`. A line that cannot be read with certainty is an error."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header = find_header(lines)
    refs = read_table(lines, header, name) if header else read_plain_list(lines, name)
    if not refs:
        hint = "Put one on each line: 123, #123, a URL or a SHA."
        raise UsageError(f"{name} names no pull request or commit.", hint)
    return refs
