"""Updates the rows of a backport PR's table, and keeps the columns and cells that people added to it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backport import marks, table_syntax
from backport.marks import TableLayout
from backport.views.text import markdown

PLAIN_HEAD = markdown.table(marks.TABLE_COLUMNS, []).split("\n")
KEPT_CELLS = "- From the table, "  # starts the note with the cells of a row that is gone
_SHORT_SHA = 10

Column = tuple[str, int]  # a heading, and how many columns before it have the same one


@dataclass
class FoundTable:
    """A table with our columns, as a description or comment has it."""

    layout: TableLayout
    head: list[str]  # the header, and the rule below it
    rows: list[tuple[str, list[str]]] = field(default_factory=list)  # each line, with its cells
    positions: list[int] = field(default_factory=list)  # of these lines in the text

    @property
    def shas(self) -> set[str]:
        return {_sha_of(self.layout.plain_row(cells)) for _, cells in self.rows}


class Row(NamedTuple):
    """A row to write."""

    line: str
    plain: str  # with only our columns
    note: str | None  # has the cells that people filled in, for when the row has to leave the table


class Table(NamedTuple):
    """A table to write. `notes` have what people wrote in the rows that are gone."""

    head: list[str]
    rows: list[Row]
    notes: list[str]


@dataclass
class _OldRow:
    """What the old tables have for one change."""

    line: str
    plain: str
    added: dict[Column, str] = field(default_factory=dict)  # the cells that people filled in


def find_tables(lines: Sequence[str]) -> list[FoundTable]:
    """Every table with our columns. A row that names no change is a person's text, and no part of it."""
    tables = []
    table = None
    for position, line in enumerate(lines):
        if "|" not in line:
            table = None
            continue
        layout = TableLayout.from_header(line)
        following = lines[position + 1] if position + 1 < len(lines) else ""
        is_quoted = line.lstrip().startswith(">")
        if layout and not is_quoted and (line.startswith("|") or table_syntax.is_rule(following)):
            table = FoundTable(layout, [line], positions=[position])
            tables.append(table)
        elif table and table_syntax.is_rule(line):
            table.head = [table.head[0], line]
            table.positions.append(position)
        elif table:
            cells = table.layout.read(line)
            if cells:
                table.rows.append((line, cells))
                table.positions.append(position)
    return tables


def choose_ours(
    tables: Sequence[FoundTable], rows: Sequence[str], dropped: Collection[str]
) -> list[FoundTable]:
    """Our table, and then its copies. Any other table with the same columns is a person's own.

    Earlier releases wrote a copy when someone added a column. `rows` are the plain rows to write now.
    """
    if not tables:
        return []
    current = set(map(_sha_of, rows))
    known = current | {sha[:_SHORT_SHA] for sha in dropped}
    index = next((index for index, table in enumerate(tables) if table.shas & known), 0)
    first = tables[index]
    ours = [first]
    for table in tables[index + 1 :]:
        has_the_same_picks = first.shas & current <= table.shas
        is_about_picks = bool(table.shas & current) or not table.rows
        if has_the_same_picks and is_about_picks:
            ours.append(table)
    return ours


def update_table(found: Sequence[FoundTable], rows: Sequence[str]) -> Table:
    """One table with these plain rows, and with the columns and cells that people added to those `found`."""
    head, layout = _merged_head(found)
    columns = _columns(layout.headings)
    old_rows = _read_rows(found)
    matched = {plain: old_rows.pop(_sha_of(plain), None) for plain in rows}
    new_rows = []
    for plain in rows:
        old = matched[plain] or _take_row_of_same_pull(old_rows, plain) or _OldRow("", plain)
        added = [old.added.get(column, "") for column in columns]
        cells = layout.place(table_syntax.cells(plain), added)
        is_unchanged = table_syntax.cells(old.line) == cells  # then its padding stays
        new_rows.append(Row(old.line if is_unchanged else table_syntax.join(cells), plain, _note(old)))
    notes = [_note(old) for old in old_rows.values()]
    return Table(head, new_rows, [note for note in notes if note])


def _merged_head(found: Sequence[FoundTable]) -> tuple[list[str], TableLayout]:
    """The first table's head, with further columns for whatever has no place in it."""
    if not found:
        return PLAIN_HEAD, TableLayout(list(marks.TABLE_COLUMNS), [0, 1, 2])
    first = found[0]
    columns = _columns(first.layout.headings)
    for table in found:
        for position, column in enumerate(_all_columns(table)):
            if position not in table.layout.ours and column not in columns:
                columns.append(column)
    layout = TableLayout([heading for heading, _ in columns], first.layout.ours)
    rule = table_syntax.cells(first.head[1]) if len(first.head) > 1 else []
    if len(rule) == len(first.layout.headings) == len(columns):
        return first.head, layout
    rule = [*rule, *["---"] * len(columns)][: len(columns)]
    return [table_syntax.join(layout.headings), f"|{'|'.join(rule)}|"], layout


def _columns(headings: Sequence[str]) -> list[Column]:
    seen: Counter[str] = Counter()
    columns = []
    for heading in headings:
        columns.append((heading, seen[heading]))
        seen[heading] += 1
    return columns


def _all_columns(table: FoundTable) -> list[Column]:
    """A table's columns, with unnamed ones for the cells that someone wrote beyond its header."""
    headings = table.layout.headings
    width = max((len(cells) for _, cells in table.rows), default=0)
    return _columns([*headings, *[""] * (width - len(headings))])


def _read_rows(found: Sequence[FoundTable]) -> dict[str, _OldRow]:
    """The rows by their short SHA. If a change has several, its cells are joined."""
    rows: dict[str, _OldRow] = {}
    for table in found:
        columns = _all_columns(table)
        for line, cells in table.rows:
            plain = table.layout.plain_row(cells)
            row = rows.setdefault(_sha_of(plain), _OldRow(line, plain))
            for position, cell in enumerate(cells):
                if cell and position not in table.layout.ours:
                    earlier = row.added.get(columns[position], cell)
                    row.added[columns[position]] = cell if earlier == cell else f"{earlier}; {cell}"
    return rows


def _take_row_of_same_pull(old_rows: dict[str, _OldRow], plain: str) -> _OldRow | None:
    """A pull request's row gets another SHA when more of its commits are picked."""
    reference = table_syntax.cells(plain)[1]
    for sha, old in old_rows.items():
        if reference and table_syntax.cells(old.plain)[1] == reference:
            return old_rows.pop(sha)
    return None


def _note(row: _OldRow) -> str | None:
    """The note with a row's added cells. Like every note, it names the change without `#N` or a SHA."""
    if not row.added:
        return None
    sha, reference, _ = table_syntax.cells(row.plain)
    repository, _, number = reference.partition("#")
    if not number:
        name = f"commit {sha.strip('`')[:6]}"
    elif repository:
        name = f"upstream PR {number}"
    else:
        name = f"[PR {number}](../pull/{number})"
    texts = [f"{heading}: {cell}" if heading else cell for (heading, _), cell in row.added.items()]
    return f"{KEPT_CELLS}{name}: {'; '.join(texts)}"


def _sha_of(plain_row: str) -> str:
    return table_syntax.cells(plain_row)[0].strip("`")[:_SHORT_SHA]
