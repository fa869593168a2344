"""Reads our own table back from a squash commit, where GitHub has wrapped its rows."""

import re
from typing import NamedTuple

from backport import marks
from backport.views.text import markdown

_ROW_START = re.compile(r"\n(?=\|)(?!\|\s*\n)")  # a pipe alone on its line is the end of a wrapped row
_MAX_TITLE_LENGTH = 1000


class Row(NamedTuple):
    """A row of the table. `sha` is the short SHA of the source commit."""

    position: int
    sha: str
    number: int | None
    title: str


def read_rows(text: str) -> list[Row]:
    """The rows of the first table of ours in a description or commit message."""
    text = marks.with_plain_tables(marks.without_notes(text).replace("\r", ""))
    header = marks.TABLE_HEADER.search(text)
    if not header:
        return []
    table = text[header.end() :].partition("\n\n")[0]
    rows: list[Row] = []
    for wrapped in _ROW_START.split(table):
        line = wrapped.replace("\n", " ")
        for sha, number in marks.table_rows(line):
            rows.append(Row(len(rows), sha, number, _title(line)))
    return rows


def _title(row: str) -> str:
    """The third cell, without our escaping."""
    rest = row.split("|", 3)[3][:_MAX_TITLE_LENGTH]
    title = rest.rpartition("|")[0].strip().replace("\\|", "|")
    return markdown.unescaped(title)
