"""Reads a CSV file or a pasted table that has a header."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from backport.picking.lists.line import read_line
from backport.picking.lists.titles import is_ignored
from backport.picking.lists.words import Kind, Unreadable, as_ref, counts_rows, no_ref, row_number

_MAX_LINES_BEFORE_HEADER = 20
_DELIMITERS = "|\t;,"
_RULE_CHARACTERS = " :-="  # of the line under a table's header
_EMPTY_CELL = re.compile(r"[-\u2013\u2014 ]*|n/?a|none", re.I)

_LINK_HEADING = re.compile(r"refs?|url|link")
_VAGUE_HEADING = re.compile(r"number|id|#")  # such a column may only count the rows
# The headings of columns that have REFs, the best first.
_REF_HEADINGS = (
    re.compile(r"(?:source )?(?:prs?|pulls?(?: requests?)?)(?: ?(?:number|num|no\.?|id|#|url|link))?"),
    re.compile(r"(?:source |merge )?(?:commits?|sha|hash)(?: (?:id|sha|hash))?"),
    _LINK_HEADING,
    re.compile(r"number"),
    re.compile(r"id|#"),
)


class Header(NamedTuple):
    """The header of a table."""

    line_number: int
    delimiter: str
    headings: list[str]
    ref_columns: list[int]  # the best first


class _Row(NamedTuple):
    """A row, and the line on which it starts."""

    line_number: int
    cells: list[str]


def find_header(lines: Sequence[str]) -> Header | None:
    """The first line that has a column headed `PR`, `Commit` or the like."""
    for number, line in enumerate(lines[:_MAX_LINES_BEFORE_HEADER], 1):
        delimiter = max(_DELIMITERS, key=line.count)
        if delimiter not in line or len(line) > csv.field_size_limit():
            continue
        headings = _as_headings(next(_csv_reader([line], delimiter), []))
        columns = []
        for regex in _REF_HEADINGS:
            columns += [index for index, heading in enumerate(headings) if regex.fullmatch(heading)]
        if columns and not any(map(as_ref, headings)):
            return Header(number, delimiter, headings, columns)
    return None


def read_table(lines: Sequence[str], header: Header, name: str) -> list[str]:
    """The REFs of every row. The text around the table must name no change."""
    title_lines = lines[: header.line_number - 1]
    rows = list(_read_rows(lines, header, name))
    may_count_rows = _counts_rows(rows, header)
    refs = []
    line_number = 0
    try:
        for line in title_lines:
            line_number += 1
            _check_text_outside(line)
        for line_number, cells in rows:
            if _is_data_row(cells, header):
                refs += _refs_in_row(cells, header, may_count_rows=may_count_rows)
            else:
                _check_text_outside(lines[line_number - 1])
    except Unreadable as problem:
        raise problem.at(name, line_number, lines[line_number - 1].strip()) from None
    return refs


def _as_headings(cells: Iterable[str]) -> list[str]:
    return [re.sub(r"[\s_*`]+", " ", cell).strip().lower() for cell in cells]


def _csv_reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    if delimiter == "|":  # Markdown has no quoting
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, strict=strict)


def _read_rows(lines: Sequence[str], header: Header, name: str) -> Iterator[_Row]:
    reader = _csv_reader(lines[header.line_number :], header.delimiter)
    start = header.line_number
    try:
        for cells in reader:
            end = header.line_number + reader.line_num
            if any(line.strip() for line in lines[start + 1 : end]):
                # A quote that is never closed would hide the rows below it. A strict reader raises then.
                list(_csv_reader(lines[start:end], header.delimiter, strict=True))
            yield _Row(start + 1, [cell.strip() for cell in cells])
            start = end
    except csv.Error as error:
        problem = Unreadable(f"is not a valid row: {error}", "Check its quotes.")
        raise problem.at(name, start + 1, lines[start]) from None


def _is_data_row(cells: Sequence[str], header: Header) -> bool:
    """False for rules, repeated headers, and the prose around a pasted table."""
    filled = [cell for cell in cells if cell.strip(_RULE_CHARACTERS)]
    if not filled or filled[0].startswith(("# ", "```")):
        return False
    if header.delimiter == "|" and len(cells) < len(header.headings) - 1:
        return len(cells) > 1 and any(map(as_ref, cells))
    return _as_headings(filled) != [heading for heading in header.headings if heading]


def _check_text_outside(raw_line: str) -> None:
    line = raw_line.strip()
    if not is_ignored(line) and (re.search(r"#\d", line) or read_line(line).refs):
        hint = "Move it into the table, or start the line with `# ` to make it a comment."
        raise Unreadable("names a change outside the table", hint)


def _refs_in_row(cells: Sequence[str], header: Header, *, may_count_rows: bool) -> list[str]:
    """The REFs in the best column that is not empty."""
    best_heading = header.headings[header.ref_columns[0]]
    for column in header.ref_columns:
        heading = header.headings[column]
        if column >= len(cells) or _EMPTY_CELL.fullmatch(cells[column]):
            continue
        entry = read_line(_plain_number(cells[column]))
        if not entry.refs and _LINK_HEADING.fullmatch(heading):  # it may link to anything
            continue
        if not entry.refs or (entry.has_text and entry.refs[0].kind is Kind.NUMBER):
            raise no_ref()
        if _VAGUE_HEADING.fullmatch(heading) and entry.refs[0].kind is Kind.NUMBER:
            is_last_resort = heading != best_heading and not _LINK_HEADING.fullmatch(best_heading)
            if is_last_resort or _has_rival(cells, column, may_count_rows=may_count_rows):
                raise row_number()
        return [ref.text for ref in entry.refs]
    raise no_ref()


def _has_rival(cells: Sequence[str], column: int, *, may_count_rows: bool) -> bool:
    """Whether another cell may name the change, so that the number in `column` may not."""
    own = _plain_number(cells[column])
    for cell in cells:
        ref = as_ref(cell)
        if ref and str(ref.number) != own and (may_count_rows or ref.kind is Kind.PULL):
            return True
        suffix = re.search(r"\(#(\d{1,9})\)$", cell)
        if suffix and suffix[1] != own:
            return True
    return False


def _counts_rows(rows: Sequence[_Row], header: Header) -> bool:
    """Whether a column with a vague heading has the numbers 1, 2, 3 and so on."""
    vague = [column for column in header.ref_columns if _VAGUE_HEADING.fullmatch(header.headings[column])]
    if not vague:
        return False
    refs = [as_ref(row.cells[vague[0]]) for row in rows if vague[0] < len(row.cells)]
    return counts_rows([ref.number for ref in refs if ref])


def _plain_number(cell: str) -> str:
    """A spreadsheet shows 1234 as `1,234` or `1234.0`."""
    if re.fullmatch(r"\d{1,2}[,. '\u00a0\u202f]\d{3}|\d{3}[.'\u00a0\u202f]\d{3}", cell):
        return re.sub(r"\D", "", cell)
    if re.fullmatch(r"\d{3}[, ]\d{3}", cell):
        raise Unreadable("has a cell that may be one number or two", "Write each PR as #1234.")
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)
