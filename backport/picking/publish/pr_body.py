"""Edits a backport PR's description. We rewrite our table, notes and credits, and keep every other line."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backport import marks
from backport.config.template import fill
from backport.history.co_authors import parse_co_author
from backport.picking.publish import pr_differences, pr_table
from backport.picking.publish.pr_table import KEPT_CELLS, PLAIN_HEAD

LIMIT = 65_536  # GitHub's, for a description or a comment
LEFT_OUT = "- Left out: "
IDENTICAL = "- Identical to their source: "
PREPARES = "- Prepares version "
_SPARE = 1_500  # for marks, and for a person to add a few lines
_NOTES_HEADING = "**Notes from `backport`**"
_CHANGE = r"(?:\[PR \d+\]\(\.\./pull/\d+\)|upstream PR \d+|commit [0-9a-f]{6})"
_NOTE_SHAPES = (  # a line of any other shape is a person's
    re.escape(_NOTES_HEADING),
    rf"{LEFT_OUT}{_CHANGE} .*: .*",
    rf"{marks.RESOLVED_NOTE}{_CHANGE} .*: `.*`(?: and \d+ more)?",
    rf"{IDENTICAL}\d+ of \d+ picks?\.",
    r"- Verified: `.*` passes on commit [0-9a-f]{10}\.",
    r"- Not verified: `.*` fails on commit [0-9a-f]{10}(?:, and also without the picks)?\.",
    rf"{PREPARES}`.*`\.",
    r"- And \d+ more\.",
)
_OUR_NOTE = re.compile("|".join(_NOTE_SHAPES))
_CONTINUED = "The table continues in the comments."
_PAGE_ENDED = "The table now ends above."


class Content(NamedTuple):
    """The lines that a description should have from us."""

    rows: Sequence[str]
    notes: Sequence[str]
    credits: dict[str, str]  # `Co-authored-by` lines, by e-mail address in lower case
    marks: Sequence[str] = ()
    uncredited: Collection[str] = ()  # addresses to remove, because their picks were taken out


@dataclass
class Parts:
    """The lines of a description, sorted into ours and those that people wrote around them."""

    before: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    credits: dict[str, str] = field(default_factory=dict)
    tables: list[pr_table.FoundTable] = field(default_factory=list)  # ours, and any copies of it
    kept_cells: list[str] = field(default_factory=list)  # the notes with cells of rows that are gone


class Composed(NamedTuple):
    """A description, and the comments for what does not fit in it."""

    body: str
    comments: list[str]


def new_body(template: str, **values: str) -> str:
    """The description of a new PR, with an empty table and empty quotes."""
    quotes = {name: f"\n{marks.quote(name)}\n" for name in ("source_body", "release_note")}
    return fill(template, table="\n" + "\n".join(PLAIN_HEAD) + "\n", **quotes, **values)


def split_body(body: str, rows: Sequence[str] = ()) -> Parts:
    """Sort a description's lines into our table, notes and marks, the credits, and people's own text.

    `rows` are those that our table should have. They tell it from a person's table with the same columns.
    """
    lines = list(_lines(body))
    tables = pr_table.find_tables([line for line, _ in lines])
    dropped = [values[0] for values in marks.read(body, "skip") if values]
    parts = Parts(tables=pr_table.choose_ours(tables, rows, dropped))
    in_our_table: set[int] = set()
    for table in parts.tables:
        in_our_table.update(table.positions)
    in_differences = pr_differences.find_folded([line if in_notes else "" for line, in_notes in lines])
    for position, (line, in_notes) in enumerate(lines):
        is_our_note = in_notes and line and (position in in_differences or _OUR_NOTE.fullmatch(line))
        co_author = parse_co_author(line)
        if (
            position in in_our_table
            or is_our_note
            or marks.kind_of(line) not in (None, *marks.QUOTE_KINDS)
            or line in (_CONTINUED, _PAGE_ENDED)
        ):
            parts.ours.append(line)
        elif in_notes and line.startswith(KEPT_CELLS):
            parts.ours.append(line)
            parts.kept_cells.append(line)
        elif co_author:
            parts.credits.setdefault(co_author.email.lower(), line)
        elif in_notes and not line:
            continue
        elif parts.ours:
            parts.after.append(line)
        else:
            parts.before.append(line)
    return parts


def compose(body: str, content: Content) -> Composed:
    """Put our content into a description. If it already says the same, it is returned as it is."""
    parts = split_body(body, content.rows)
    table = pr_table.update_table(parts.tables, content.rows)
    before = "\n".join(parts.before).strip("\n")
    after = "\n".join(parts.after).strip("\n")
    credit_lines = {email: line for email, line in parts.credits.items() if email not in content.uncredited}
    credit_lines.update(content.credits)

    room = LIMIT - _SPARE - size_of([before, after, *content.marks])
    credits, more_credits = _take_what_fits(list(credit_lines.values()), room // 3)
    notes, more_notes = _take_what_fits(content.notes, room // 4)
    kept_cells = [*parts.kept_cells, *table.notes]
    row_count = _count_rows_that_fit(table.rows, room - size_of([*table.head, *credits, *notes, *kept_cells]))
    more_rows = table.rows[row_count:]
    kept_cells += [row.note for row in more_rows if row.note]
    comments = _overflow_comments([row.plain for row in more_rows], more_credits)

    blocks = [[*table.head, *[row.line for row in table.rows[:row_count]]]]
    if comments:
        blocks.append([_CONTINUED, marks.mark("continued")])
    if more_notes:
        notes.append(f"- And {len(more_notes)} more.")
    notes += dict.fromkeys(kept_cells)
    if notes:
        blocks.append([marks.mark("notes"), _NOTES_HEADING, "", *notes, marks.mark("end")])
    blocks.append(list(content.marks))
    ours = ["\n".join(block) for block in blocks]

    our_lines = [line for line in "\n".join(ours).split("\n") if line]
    if our_lines == parts.ours and set(credits) == set(parts.credits.values()):
        return Composed(body, comments)
    paragraphs = [before, *ours, after, "\n".join(credits)]
    return Composed("\n\n".join(filter(None, paragraphs)), comments)


def ended_page(number: int) -> str:
    """The text for an overflow comment that is no longer needed."""
    return f"{marks.mark('continued', number)}\n\n{_PAGE_ENDED}"


def compose_page(old: str, page: str) -> str:
    """The text of an overflow comment that reads `old`, and should say `page`. What people added is kept."""
    rows = [line for line in page.split("\n") if marks.table_rows(line)]
    parts = split_body(old, rows)
    table = pr_table.update_table(parts.tables, rows)
    paragraphs = [page]
    if rows:
        mark = page.partition("\n")[0]
        paragraphs = [mark, "\n".join([*table.head, *[row.line for row in table.rows]])]
    kept_cells = dict.fromkeys([*parts.kept_cells, *table.notes])
    if kept_cells:
        paragraphs.append("\n".join([marks.mark("notes"), *kept_cells, marks.mark("end")]))
    paragraphs.append("\n".join([*parts.before, *parts.after]).strip("\n"))
    return "\n\n".join(filter(None, paragraphs))


def is_untouched_page(text: str) -> bool:
    """Whether an overflow comment has nothing that a person wrote."""
    parts = split_body(text)
    table = pr_table.update_table(parts.tables, [])
    return not (table.notes or parts.kept_cells or any(parts.before) or any(parts.after))


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line of a description, and whether it is inside our notes."""
    for block in marks.split_blocks(body.replace("\r\n", "\n"), "notes"):
        for line in block.lines:
            yield line, bool(block.mark)


def _count_rows_that_fit(rows: Sequence[pr_table.Row], room: int) -> int:
    """How many rows stay in the description. A row that leaves it needs room there for its note."""
    note_sizes = [size_of([row.note]) if row.note else 0 for row in rows]
    sizes = [sum(note_sizes)]  # for each number of rows that stay
    for row, note_size in zip(rows, note_sizes, strict=True):
        sizes.append(sizes[-1] + size_of([row.line]) - note_size)
    limit = max(room, min(sizes))
    return max(count for count, size in enumerate(sizes) if size <= limit)


def _overflow_comments(rows: list[str], credits: list[str]) -> list[str]:
    comments: list[str] = []
    for head, lines in ((PLAIN_HEAD, rows), ([], credits)):
        while lines:
            page, lines = _take_what_fits(lines, LIMIT - _SPARE)
            comments.append("\n".join([marks.mark("continued", len(comments) + 1), "", *head, *page]))
    return comments


def size_of(lines: Sequence[str]) -> int:
    """As GitHub may count it: in UTF-16 units, with the CRLF that its editor saves."""
    return sum(len(line.encode("utf-16-le", "replace")) // 2 + 2 + line.count("\n") for line in lines)


def _take_what_fits(lines: Sequence[str], room: int) -> tuple[list[str], list[str]]:
    """The first lines that fit in `room`, and the rest."""
    for index, line in enumerate(lines):
        room -= size_of([line])
        if room < 0:
            return list(lines[:index]), list(lines[index:])
    return list(lines), []
