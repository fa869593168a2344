"""Edits a backport PR's description. We rewrite our table, notes and credits, and keep every other line."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backport import marks
from backport.config.template import fill
from backport.history.co_authors import parse_co_author
from backport.views.text import markdown

LIMIT = 65_536  # GitHub's, for a description or a comment
LEFT_OUT = "- Left out: "
_SPARE = 1_500  # for marks, and for a person to add a few lines
_NOTES_HEADING = "**Notes from `backport`**"
_OUR_NOTE = re.compile(rf"- (Left out|Resolved): .*|- And \d+ more\.|{re.escape(_NOTES_HEADING)}")
_CONTINUED = "The table continues in the comments."
_TABLE_HEAD = markdown.table(marks.TABLE_COLUMNS, []).split("\n")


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


class Composed(NamedTuple):
    """A description, and the comments for what does not fit in it."""

    body: str
    comments: list[str]


def new_body(template: str, **values: str) -> str:
    """The description of a new PR, with an empty table."""
    return fill(template, table="\n" + "\n".join(_TABLE_HEAD) + "\n", **values)


def split_body(body: str) -> Parts:
    """Sort a description's lines into our table, notes and marks, the credits, and people's own text."""
    parts = Parts()
    in_table = False
    seen_table = False
    for line, in_notes in _lines(body):
        starts_table = not seen_table and bool(marks.TABLE_HEADER.fullmatch(line.strip()))
        seen_table = seen_table or starts_table
        in_table = starts_table or (in_table and line.startswith("|"))
        is_our_row = starts_table or (in_table and _is_row_or_rule(line))
        is_our_note = in_notes and _OUR_NOTE.fullmatch(line)
        co_author = parse_co_author(line)
        if is_our_row or is_our_note or marks.kind_of(line) or line == _CONTINUED:
            parts.ours.append(line)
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
    parts = split_body(body)
    before = "\n".join(parts.before).strip("\n")
    after = "\n".join(parts.after).strip("\n")
    credit_lines = {email: line for email, line in parts.credits.items() if email not in content.uncredited}
    credit_lines.update(content.credits)

    room = LIMIT - _SPARE - _size([before, after, *content.marks])
    credits, more_credits = _take_what_fits(list(credit_lines.values()), room // 3)
    notes, more_notes = _take_what_fits(content.notes, room // 4)
    rows, more_rows = _take_what_fits(content.rows, room - _size([*credits, *notes]))
    comments = _overflow_comments(more_rows, more_credits)

    blocks = [[*_TABLE_HEAD, *rows]]
    if comments:
        blocks.append([_CONTINUED, marks.mark("continued")])
    if more_notes:
        notes.append(f"- And {len(more_notes)} more.")
    if notes:
        blocks.append([marks.mark("notes"), _NOTES_HEADING, "", *notes, marks.mark("end")])
    blocks.append(list(content.marks))
    ours = ["\n".join(block) for block in blocks]

    our_lines = [line for line in "\n".join(ours).split("\n") if line]
    if our_lines == parts.ours and set(credits) == set(parts.credits.values()):
        return Composed(body, comments)
    paragraphs = [before, *ours, after, "\n".join(credits)]
    return Composed("\n\n".join(filter(None, paragraphs)), comments)


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line of a description, and whether it is inside our notes."""
    for block in marks.split_blocks(body.replace("\r\n", "\n"), "notes"):
        for line in block.lines:
            yield line, bool(block.mark)


def _is_row_or_rule(line: str) -> bool:
    return bool(marks.table_rows(line)) or not line.strip("|-: ")


def _overflow_comments(rows: list[str], credits: list[str]) -> list[str]:
    comments: list[str] = []
    for head, lines in ((_TABLE_HEAD, rows), ([], credits)):
        while lines:
            page, lines = _take_what_fits(lines, LIMIT - _SPARE)
            comments.append("\n".join([marks.mark("continued", len(comments) + 1), "", *head, *page]))
    return comments


def _size(lines: Sequence[str]) -> int:
    """As GitHub may count it: in UTF-16 units, with the CRLF that its editor saves."""
    return sum(len(line.encode("utf-16-le", "replace")) // 2 + 2 for line in lines)


def _take_what_fits(lines: Sequence[str], room: int) -> tuple[list[str], list[str]]:
    """The first lines that fit in `room`, and the rest."""
    for index, line in enumerate(lines):
        room -= _size([line])
        if room < 0:
            return list(lines[:index]), list(lines[index:])
    return list(lines), []
