"""Reads `Co-authored-by` lines, in commit messages and in descriptions."""

import re

from backport.model import Person

_CO_AUTHOR = re.compile(r"^co-authored-by:([^<>\n]{0,200})<([^<>\s]{0,200})>", re.I | re.M)


def co_authors(text: str) -> list[Person]:
    """Everyone that a text credits."""
    return [Person(name.strip(), email) for name, email in _CO_AUTHOR.findall(text)]


def parse_co_author(line: str) -> Person | None:
    """The person that a line credits, if it says nothing else."""
    match = _CO_AUTHOR.fullmatch(line.rstrip())
    return Person(match[1].strip(), match[2]) if match else None
