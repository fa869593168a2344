"""Reads our own table back from a squash commit, where GitHub has wrapped its rows."""

import re
from typing import NamedTuple

from backport import marks

_ROW_START = re.compile(r"\n(?=\|)(?!\|\s*\n)")
_SPAN = re.compile(r"(`+) ?(.*?) ?\1")


class Row(NamedTuple):
    position: int
    sha: str
    number: int | None
    title: str


def read_rows(text: str) -> list[Row]:
    header = marks.TABLE_HEADER.search(text := marks.without_notes(text).replace("\r", ""))
    table = text[header.end() :].partition("\n\n")[0] if header else ""
    rows: list[Row] = []
    for line in (" ".join(wrapped.split("\n")) for wrapped in _ROW_START.split(table)):
        for sha, number in marks.table_rows(line):
            title = line.split("|", 3)[3][:1000].rpartition("|")[0].strip().replace("\\|", "|")
            span = _SPAN.fullmatch(title)
            rows.append(Row(len(rows), sha, number, span[2] if span else title))
    return rows
