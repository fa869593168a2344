"""Our table of changes, with a row for each, known by its SHA.

People may add columns and reformat the table, and GitHub wraps its lines in a squash commit's message. So
our columns are found by their headings. An added cell stays with its row, and outlives it in a note.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import NamedTuple

COLUMNS = ("Commit ID", "PR Number", "Commit Title")
HEADER = re.compile(r"\| *Commit ID *\| *PR Number *\| *Commit Title *\|")
PLAIN_HEAD = ["| Commit ID | PR Number | Commit Title |", "|---|---|---|"]
KEPT_CELLS = "- From the table, "  # starts the note with the cells of a row that is gone

_ROW = re.compile(r"^\| *`?([0-9a-f]{7,64})`? *\| *(?:[\w./-]*#(\d{1,9}))? *\|", re.M)
_PIPE = re.compile(r"(?<!\\)\|")  # one that is not escaped
_BLANK_LINE = re.compile(r"(\n[ \t\r]*\n)")

Column = tuple[str, int]  # a heading, and how many columns before it have the same one


def inert_name(sha: str, reference: str) -> str:
    """How a note names a change: without `#12` or a usable SHA, which a squash commit would seem to have."""
    repository, _, number = reference.partition("#")
    if not number:
        return f"commit {sha[:6]}"
    return f"upstream PR {number}" if repository else f"[PR {number}](../pull/{number})"


# Lines


def _cells(line: str) -> list[str]:
    """The cells of a row, without padding. The pipes at both ends are optional."""
    cells = [part.strip() for part in _PIPE.split(line)]
    if not cells[0]:
        cells = cells[1:]
    if cells and not cells[-1]:
        cells = cells[:-1]
    return cells


def _join(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _is_rule(line: str) -> bool:
    """Whether a line is the one below a header, such as `|---|:-:|`, or a part of it."""
    return "-" in line and "|" in line and _has_no_text(line)


def _has_no_text(line: str) -> bool:
    return not line.strip("|-: \t\r")


def _columns(headings: Sequence[str]) -> list[Column]:
    seen: Counter[str] = Counter()
    columns = []
    for heading in headings:
        columns.append((heading, seen[heading]))
        seen[heading] += 1
    return columns


class Row(NamedTuple):
    """The row of one change."""

    ours: list[str]  # a cell for each of `COLUMNS`
    added: dict[Column, str]  # the cells that people filled in
    line: str  # as it was found

    @classmethod
    def of(cls, plain: str) -> "Row":
        return cls(_cells(plain), {}, plain)

    @property
    def sha(self) -> str:
        return self.ours[0].strip("`")[:10]

    @property
    def reference(self) -> str:
        return self.ours[1]

    @property
    def plain(self) -> str:
        """The row with only our columns."""
        return _join(self.ours)

    @property
    def notes(self) -> list[str]:
        """The note that keeps the added cells when the row leaves the table, if there are any."""
        texts = [f"{heading}: {cell}" if heading else cell for (heading, _), cell in self.added.items()]
        return [f"{KEPT_CELLS}{inert_name(self.sha, self.reference)}: {'; '.join(texts)}"] if texts else []


class _Layout(NamedTuple):
    """Where our columns are among those of a table."""

    headings: list[str]
    ours: list[int]  # the position of each of `COLUMNS`

    @classmethod
    def of(cls, header: str) -> "_Layout | None":
        """The layout that a line declares, if it is the header of our table."""
        headings = _cells(header)
        names = [" ".join(heading.strip("*_`").lower().split()) for heading in headings]
        our_names = [column.lower() for column in COLUMNS]
        if not set(our_names) <= set(names):
            return None
        return cls(headings, [names.index(name) for name in our_names])

    def read(self, line: str) -> Row | None:
        """The row that a line is, or None if it names no change. It may have cells beyond the header."""
        cells = _cells(line)
        if len(cells) == len(COLUMNS) and _ROW.match(_join(cells)):
            return Row(cells, {}, line)  # nobody has widened this row
        ours = [cells[position] if position < len(cells) else "" for position in self.ours]
        if not _ROW.match(_join(ours)):
            return None
        columns = _columns([*self.headings, *[""] * (len(cells) - len(self.headings))])
        filled = [position for position, cell in enumerate(cells) if cell and position not in self.ours]
        return Row(ours, {columns[position]: cells[position] for position in filled}, line)


# Reading, also from a commit message


class TableRow(NamedTuple):
    """The change that a row names."""

    short_sha: str
    pr: int | None


def table_rows(text: str) -> list[TableRow]:
    """Every row of our table in a text."""
    found = _ROW.findall(with_plain_tables(text))
    return [TableRow(sha, int(number) if number else None) for sha, number in found]


def with_plain_tables(text: str) -> str:
    """The text with only our columns in our table, so that a person's cell is not read as a change."""
    if "|" not in text:
        return text
    return "".join(map(_with_plain_table, _BLANK_LINE.split(text)))


def _with_plain_table(paragraph: str) -> str:
    lines = paragraph.split("\n")
    rule = next((index for index, line in enumerate(lines) if _is_rule(line)), 0)
    if not rule:
        return paragraph
    # A wrapped header starts at the first line with a pipe in front.
    start = next((index for index in range(rule) if lines[index].startswith("|")), rule - 1)
    header = " ".join(lines[start:rule])
    layout = _Layout.of(header)
    if not layout or (HEADER.fullmatch(header.strip()) and start == rule - 1):
        return paragraph
    plain = [*lines[:start], *PLAIN_HEAD]
    below = list(dropwhile(_has_no_text, lines[rule:]))  # the rule may be wrapped too
    for line in _unwrap(below, len(layout.headings), layout.read):
        row = layout.read(line)
        plain.append(row.plain if row else line)
    return "\n".join(plain)


def _unwrap(lines: Sequence[str], width: int, read: Callable[[str], Row | None]) -> list[str]:
    """Join the lines of each wrapped row. A complete row has `width` cells, with a pipe at both ends."""
    rows: list[list[str]] = []
    missing_pipes = 0
    for line in lines:
        pipes = len(_PIPE.findall(line))
        continues = missing_pipes > 0 and pipes <= missing_pipes
        if continues and line.startswith("|") and rows[-1][-1].rstrip().endswith("|"):
            continues = not read(line)  # the row above may just have too few cells
        if continues:
            rows[-1].append(line)
            missing_pipes -= pipes
        else:
            rows.append([line])
            is_row = line.startswith("|") and not _is_rule(line)
            missing_pipes = width + 1 - pipes if is_row else 0
    return [" ".join(parts) for parts in rows]


# Updating


@dataclass
class Table:
    """A table with our columns, as a description or comment has it."""

    layout: _Layout
    head: list[str]  # the header, and the rule below it
    rows: list[Row] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # of these lines in the text
    more_columns: list[Column] = field(default_factory=list)  # those that people added to its copies

    @property
    def shas(self) -> set[str]:
        return {row.sha for row in self.rows}

    def updated(self, plain_rows: Sequence[str]) -> tuple["Table", list[str]]:
        """The table with these rows and what people added to them, and the notes for the rows that left."""
        old = self._rows_by_sha()
        wanted = list(map(Row.of, plain_rows))
        matches = [old.pop(row.sha, None) for row in wanted]
        filled = [column for row in self.rows for column in row.added]  # also beyond the header
        columns = list(dict.fromkeys([*_columns(self.layout.headings), *self.more_columns, *filled]))
        rows = []
        for row, match in zip(wanted, matches, strict=True):
            match = match or _take_row_of_same_pull(old, row) or row
            cells = [match.added.get(column, "") for column in columns]
            for position, cell in zip(self.layout.ours, row.ours, strict=True):
                cells[position] = cell
            line = match.line if _cells(match.line) == cells else _join(cells)  # its padding stays
            rows.append(Row(row.ours, match.added, line))
        table = replace(self, head=self._head_for(columns), rows=rows)
        return table, [note for row in old.values() for note in row.notes]

    def _rows_by_sha(self) -> dict[str, Row]:
        """If a change has several rows, their cells are joined."""
        rows: dict[str, Row] = {}
        for row in self.rows:
            added = rows.setdefault(row.sha, row._replace(added={})).added
            for column, cell in row.added.items():
                earlier = added.get(column, cell)
                added[column] = cell if earlier == cell else f"{earlier}; {cell}"
        return rows

    def _head_for(self, columns: Sequence[Column]) -> list[str]:
        rule = _cells(self.head[1]) if len(self.head) > 1 else []
        if len(rule) == len(self.layout.headings) == len(columns):
            return self.head
        rule = [*rule, *["---"] * len(columns)][: len(columns)]
        return [_join([heading for heading, _ in columns]), f"|{'|'.join(rule)}|"]


def find_table(lines: Sequence[str], plain_rows: Sequence[str] = (), dropped: Collection[str] = ()) -> Table:
    """Our table in a text, with any copies of it merged in. It is empty if the text has none.

    The rows that it should have, and the SHAs that were dropped, tell it from a person's own table with the
    same columns. Earlier releases wrote a copy when someone added a column.
    """
    tables = _all_tables(lines) or [Table(_Layout(list(COLUMNS), [0, 1, 2]), PLAIN_HEAD)]
    current = {Row.of(plain).sha for plain in plain_rows}
    known = current | {sha[:10] for sha in dropped}
    index = next((index for index, table in enumerate(tables) if table.shas & known), 0)
    ours = tables[index]
    picks = ours.shas & current
    for table in tables[index + 1 :]:
        if picks <= table.shas and (table.shas & current or not table.rows):
            ours.rows += table.rows
            ours.positions += table.positions
            columns = enumerate(_columns(table.layout.headings))
            ours.more_columns += [column for position, column in columns if position not in table.layout.ours]
    return ours


def _all_tables(lines: Sequence[str]) -> list[Table]:
    """Every table with our columns. A row that names no change is a person's text, and no part of it."""
    tables = []
    table = None
    for position, line in enumerate(lines):
        if "|" not in line:
            table = None
            continue
        layout = _Layout.of(line)
        following = lines[position + 1] if position + 1 < len(lines) else ""
        is_quoted = line.lstrip().startswith(">")
        if layout and not is_quoted and (line.startswith("|") or _is_rule(following)):
            table = Table(layout, [line], positions=[position])
            tables.append(table)
        elif table and _is_rule(line):
            table.head = [table.head[0], line]
            table.positions.append(position)
        elif table and (row := table.layout.read(line)):
            table.rows.append(row)
            table.positions.append(position)
    return tables


def _take_row_of_same_pull(old: dict[str, Row], row: Row) -> Row | None:
    """A pull request's row gets another SHA when more of its commits are picked."""
    for sha, candidate in old.items():
        if row.reference and candidate.reference == row.reference:
            return old.pop(sha)
    return None
