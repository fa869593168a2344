"""A backport PR's description. We rewrite our table, notes and credits, and keep every other line."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from backport import marks
from backport.config.template import fill
from backport.views.text import markdown

LIMIT = 65_536
_SPARE = 1_500  # for marks, and for a person to add a few lines
_NOTE = re.compile(r"- (Left out|Resolved): .*|- And \d+ more\.|\*\*Notes from `backport`\*\*")
_CREDIT = re.compile(r"co-authored-by:.*<([^<>]*)>\s*", re.I)
_CONTINUED = "The table continues in the comments."
_HEAD = markdown.table(marks.TABLE_COLUMNS, []).split("\n")


@dataclass
class Content:
    rows: list[str]
    notes: list[str]
    credits: dict[str, str]  # by e-mail address, in lower case
    marks: list[str] = field(default_factory=list)
    uncredited: Collection[str] = ()  # addresses that only picks which were taken out had


@dataclass
class Parts:
    """A description, taken apart."""

    before: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    credits: dict[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        return [line for line in self.ours if line.startswith("- Left out: ")]


def take_apart(body: str) -> Parts:
    parts, in_table, in_notes, seen_table = Parts(), False, False, False
    for line in body.replace("\r\n", "\n").split("\n"):
        kind, starts = marks.kind_of(line), not seen_table and marks.TABLE_HEADER.fullmatch(line.strip())
        in_table, seen_table = bool(starts or (in_table and line.startswith("|"))), seen_table or bool(starts)
        in_notes = kind == "notes" or (in_notes and kind != "end")
        our_row = in_table and (starts or marks.table_rows(line) or not line.strip("|-: "))
        if our_row or kind or line == _CONTINUED or (in_notes and _NOTE.fullmatch(line)):
            parts.ours.append(line)
        elif credit := _CREDIT.fullmatch(line[:500]):
            parts.credits.setdefault(credit[1].lower(), line)
        elif line or not in_notes:
            (parts.after if parts.ours else parts.before).append(line)
    return parts


def new_body(template: str, **values: str) -> str:
    return fill(template, table="\n" + "\n".join(_HEAD) + "\n", **values)


def compose(body: str, content: Content) -> tuple[str, list[str]]:
    """The new description (the old, if it says the same), and comments for what does not fit."""
    parts = take_apart(body)
    credits = {
        key: line for key, line in parts.credits.items() if key not in content.uncredited
    } | content.credits
    before, after = ("\n".join(lines).strip("\n") for lines in (parts.before, parts.after))
    room = LIMIT - _SPARE - _size([before, after, *content.marks])
    kept_credits, more_credits = _split(list(credits.values()), room // 3)
    notes, more_notes = _split(content.notes, room // 4)
    rows, more_rows = _split(content.rows, room - _size([*kept_credits, *notes]))
    notes += [f"- And {len(more_notes)} more."] * bool(more_notes)
    continued = [_CONTINUED, marks.mark("continued")] * bool(more_rows or more_credits)
    noted = [marks.mark("notes"), "**Notes from `backport`**", "", *notes, marks.mark("end")] * bool(notes)
    ours = [[*_HEAD, *rows], continued, noted, content.marks]
    comments = _comments(more_rows, more_credits)
    if [line for block in ours for line in block if line] == parts.ours and set(kept_credits) == set(
        parts.credits.values()
    ):
        return body, comments
    blocks = [before, *map("\n".join, ours), after, "\n".join(kept_credits)]
    return "\n\n".join(filter(None, blocks)), comments


def _comments(rows: list[str], credits: list[str]) -> list[str]:
    comments: list[str] = []
    for head, lines in ((_HEAD, rows), ([], credits)):
        while lines:
            page, lines = _split(lines, LIMIT - _SPARE)
            comments.append("\n".join([marks.mark("continued", len(comments) + 1), "", *head, *page]))
    return comments


def _size(lines: Sequence[str]) -> int:
    """As GitHub may count it: in UTF-16 units, with the CRLF that its editor saves."""
    return sum(len(line.encode("utf-16-le", "replace")) // 2 + 2 for line in lines)


def _split(lines: list[str], room: int) -> tuple[list[str], list[str]]:
    for count, line in enumerate(lines):
        if (room := room - _size([line])) < 0:
            return lines[:count], lines[count:]
    return list(lines), []
