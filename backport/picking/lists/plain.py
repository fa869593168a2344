"""Reads a list that has no table header."""

import re
from collections.abc import Mapping, Sequence

from backport.picking.lists.line import Line, read_line
from backport.picking.lists.titles import is_ignored, may_be_title
from backport.picking.lists.words import Kind, Unreadable, counts_rows, no_ref, row_number, unclear_refs

# Two PRs in one word, such as `#12/#13` or `#12-#15`.
_JOINED_NUMBERS = re.compile(r"#\d{1,9}[-\u2013/+&.]{1,3}#\d")


def read_plain_list(lines: Sequence[str], name: str) -> list[str]:
    """The REFs of every line. Titles may come before the first REF, and headings may end with a colon."""
    entries: dict[int, Line] = {}  # by line number
    for number, raw_line in enumerate(lines, 1):
        line = raw_line.strip()
        if is_ignored(line):
            continue
        try:
            entry = _read_entry(line, is_at_top=not entries)
        except Unreadable as problem:
            raise problem.at(name, number, line) from None
        if entry.refs:
            entries[number] = entry
    _check_plain_numbers(entries, lines, name)
    refs = []
    for entry in entries.values():
        refs += [ref.text for ref in entry.refs]
    return refs


def _read_entry(line: str, *, is_at_top: bool) -> Line:
    if _JOINED_NUMBERS.search(line):
        raise unclear_refs()
    entry = read_line(line)
    is_title = (is_at_top or line.endswith(":")) and may_be_title(line)
    if not entry.refs and not is_title:
        raise no_ref()
    return entry


def _check_plain_numbers(entries: Mapping[int, Line], lines: Sequence[str], name: str) -> None:
    """Refuse leading numbers that only the other lines show to be something else than PRs."""
    numbered = {number: entry for number, entry in entries.items() if entry.refs[0].kind is Kind.NUMBER}
    if not numbered:
        return
    line_number, first = next(iter(numbered.items()))
    line = lines[line_number - 1].strip()
    is_counted = counts_rows([entry.refs[0].number for entry in numbered.values()])
    has_pairs = len(numbered) > 1 and all(len(entry.refs) == 2 for entry in numbered.values())
    if is_counted and (has_pairs or any(entry.has_other_cell for entry in numbered.values())):
        raise row_number().at(name, line_number, line)
    # Such as "3 fixes for the release", above lines that all have `#`.
    is_unlike_the_rest = len(numbered) == 1 < len(entries) and line_number == min(entries)
    if is_unlike_the_rest and first.has_text:
        raise unclear_refs().at(name, line_number, line)
