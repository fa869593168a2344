"""The layout of a backport PR's description: people's text, our table, notes and marks, and the credits.

What does not fit goes on in comments, the pages, which have the same layout.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from backport.history.messages.titles import parse_co_author
from backport.picking.publish import pr_differences
from backport.text import marks
from backport.text.document import BODY_LIMIT, Document, size_of, take_what_fits
from backport.text.table import KEPT_CELLS, PLAIN_HEAD, Row, Table, find_table

LEFT_OUT = "- Left out: "
PREPARES = "- Prepares version "
VERIFIED = "- Verified: "
NOT_VERIFIED = "- Not verified: "
_NOTES_HEADING = "**Notes from `backport`**"
_CHANGE = r"(?:\[PR \d+\]\(\.\./pull/\d+\)|upstream PR \d+|commit [0-9a-f]{6})"
_NOTE_SHAPES = (  # a line of any other shape is a person's
    re.escape(_NOTES_HEADING),
    rf"{LEFT_OUT}{_CHANGE} .*: .*",
    rf"{marks.RESOLVED_NOTE}{_CHANGE} .*: `.*`(?: and \d+ more)?",
    rf"{pr_differences.IDENTICAL}\d+ of \d+ picks?\.",
    rf"{VERIFIED}`.*` passes on commit [0-9a-f]{{10}}\.",
    rf"{NOT_VERIFIED}`.*` fails on commit [0-9a-f]{{10}}(?:, and also without the picks)?\.",
    rf"{PREPARES}`.*`\.",
    rf"{KEPT_CELLS}.*",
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


class Page(NamedTuple):
    """What one comment should have. It is empty if the comment is no longer needed."""

    rows: Sequence[str] = ()
    credits: Sequence[str] = ()


class Composed(NamedTuple):
    """A description, and the pages for what does not fit in it."""

    body: str
    pages: list[Page]


class Body(NamedTuple):
    """A description or a page, as it is now."""

    text: str
    document: Document  # without the credits, which always come last
    table: Table
    credits: Mapping[str, str]

    @classmethod
    def read(cls, text: str, rows: Sequence[str] = ()) -> "Body":
        """`rows` are those that our table should have. They tell it from a person's table."""
        lines = []
        credits: dict[str, str] = {}
        for line in text.replace("\r\n", "\n").split("\n"):
            if person := parse_co_author(line):
                credits.setdefault(person.email.lower(), line)
            else:
                lines.append(line)
        document = Document("\n".join(lines), "The pull request", BODY_LIMIT)
        table = find_table(document.lines, rows, marks.first_values(text, "skip"))
        return cls(text, document.claim([*table.positions, *_our_notes_and_marks(document)]), table, credits)

    def notes(self, *starts: str) -> list[str]:
        """Our lines that start with one of these texts."""
        return [line for line in self.document.ours if line.startswith(starts)]

    def update(self, paragraphs: Sequence[Sequence[str]], credits: Sequence[str]) -> str:
        text = self.document.update(paragraphs)
        if text == self.document.text and set(credits) == set(self.credits.values()):
            return self.text
        return "\n\n".join(filter(None, [text.strip("\n"), "\n".join(credits)]))


def _our_notes_and_marks(document: Document) -> Iterator[int]:
    for position, line in enumerate(document.lines):
        if marks.kind_of(line) not in (None, *marks.QUOTE_KINDS) or line in (_CONTINUED, _PAGE_ENDED):
            yield position
    for block in document.blocks("notes"):
        lines = document.lines[block.start : block.stop]
        folded = pr_differences.find_folded(lines)
        yield from (block[at] for at, line in enumerate(lines) if at in folded or _is_our_note(line))


def _is_our_note(line: str) -> bool:
    """A note that ends in free text has a checksum, unless an earlier release wrote it."""
    if marks.LINE_CHECKSUM.search(line):
        return marks.fits_checksum(line)
    return bool(_OUR_NOTE.fullmatch(line))


def compose(text: str, content: Content) -> Composed:
    """Put our content into a description. Credits and notes are limited, so that rows have room."""
    body = Body.read(text, content.rows)
    table, kept_cells = body.table.updated(content.rows)
    kept_cells = [*body.notes(KEPT_CELLS), *kept_cells]
    old_credits = {email: line for email, line in body.credits.items() if email not in content.uncredited}

    room = body.document.room - size_of(content.marks)
    credits, more_credits = take_what_fits(list((old_credits | content.credits).values()), room // 3)
    notes, more_notes = take_what_fits(content.notes, room // 4)
    row_count = _count_rows_that_fit(table.rows, room - size_of([*table.head, *credits, *notes, *kept_cells]))
    rows, more_rows = table.rows[:row_count], table.rows[row_count:]
    pages = [Page(rows=lines) for lines in _split_into_pages([row.plain for row in more_rows])]
    pages += [Page(credits=lines) for lines in _split_into_pages(more_credits)]

    if more_notes:
        notes.append(f"- And {len(more_notes)} more.")
    notes += dict.fromkeys([*kept_cells, *(note for row in more_rows for note in row.notes)])
    paragraphs = [
        [*table.head, *(row.line for row in rows)],
        [_CONTINUED, marks.mark("continued")] if pages else [],
        _notes_block([_NOTES_HEADING, "", *notes] if notes else []),
        content.marks,
    ]
    return Composed(body.update(paragraphs, credits), pages)


def compose_page(text: str, number: int, page: Page) -> str:
    """Put a page into the comment that reads `text`."""
    body = Body.read(text, page.rows)
    table, kept_cells = body.table.updated(page.rows)
    paragraphs = [
        [marks.mark("continued", number)],
        [*table.head, *(row.line for row in table.rows)] if page.rows else [],
        [] if page.rows or page.credits else [_PAGE_ENDED],
        _notes_block(list(dict.fromkeys([*body.notes(KEPT_CELLS), *kept_cells]))),
    ]
    return body.update(paragraphs, page.credits)


def is_untouched_page(text: str) -> bool:
    """Whether a page has nothing that a person wrote."""
    body = Body.read(text)
    return not (body.document.foreign or body.notes(KEPT_CELLS) or any(row.added for row in body.table.rows))


def without_pending(text: str) -> str:
    """A description without its `pending` mark, and the empty line that set it apart."""
    lines: list[str] = []
    for line in text.split("\n"):
        if marks.kind_of(line) != "pending":
            lines.append(line)
        elif lines and not lines[-1].strip():
            lines.pop()
    return "\n".join(lines)


def _notes_block(lines: Sequence[str]) -> list[str]:
    return [marks.mark("notes"), *lines, marks.mark("end")] if lines else []


def _count_rows_that_fit(rows: Sequence[Row], room: int) -> int:
    """How many rows stay in the description. A row that leaves it needs room there for its note."""
    sizes = [sum(size_of(row.notes) for row in rows)]  # for each number of rows that stay
    for row in rows:
        sizes.append(sizes[-1] + size_of([row.line]) - size_of(row.notes))
    limit = max(room, min(sizes))
    return max(count for count, size in enumerate(sizes) if size <= limit)


def _split_into_pages(lines: list[str]) -> Iterator[list[str]]:
    room = Document("\n".join(PLAIN_HEAD), "A page", BODY_LIMIT).room
    while lines:
        page, lines = take_what_fits(lines, room)
        yield page
