"""Edits the dashboard's description. We rewrite our own lines, and keep every line that a person wrote.

Each of our lines ends in a hidden checksum. A line that a person adds or edits has none that fits.
"""

import hashlib
import re
from collections.abc import Sequence

from backport import marks
from backport.dashboard.page import Section
from backport.errors import NeedsPerson
from backport.picking.publish.pr_body import LIMIT, size_of

_SPARE = 2000  # for a person to add a few lines
_KIND = "dashboard"
_INTRODUCTION = "`backport dashboard` keeps this part up to date. Tick a suggestion to accept it."
_CHECKED_LINE = re.compile(r"(?P<text>.*) <!-- (?P<checksum>[0-9a-f]{4}) -->")
_CHECKSUM = re.compile(r" <!-- [0-9a-f]{4} -->")
_TICKED = re.compile(r"- \[[xX]\] #(\d{1,9})\b")


def mark_for(branch: str) -> str:
    """The mark that starts our part of a release's issue."""
    return marks.mark(_KIND, branch.encode(errors="replace").hex())


def ticked_pulls(body: str) -> list[int]:
    """The suggestions whose boxes are ticked, even if a person has also written on the line."""
    _, inside, _ = _cut(_lines_of(body))
    numbers = []
    for line in inside:
        ticked = _TICKED.match(line)
        if ticked and _CHECKSUM.search(line):
            numbers.append(int(ticked[1]))
    return list(dict.fromkeys(numbers))


def compose(body: str, branch: str, sections: Sequence[Section]) -> str:
    """Put these sections into a description. If it already says the same, it is returned as it is."""
    before, ours, after = _split(body)
    room = LIMIT - _SPARE - size_of([*before, *after])
    lines = _render(branch, sections, room)
    if [line for line in lines if line] == ours:
        return body
    parts = ["\n".join(part).strip("\n") for part in (before, lines, after)]
    return "\n\n".join(filter(None, parts))


def _split(body: str) -> tuple[list[str], list[str], list[str]]:
    """People's lines above our part, our lines, and all their other lines."""
    before, inside, after = _cut(_lines_of(body))
    ours = []
    moved: list[str] = []
    for line in inside:
        if _is_ours(line) or _mark_kind(line) in (_KIND, "end"):
            ours.append(line)
        elif line or (moved and moved[-1]):  # one blank line keeps their paragraphs apart
            moved.append(_CHECKSUM.sub("", line))
    moved_text = "\n".join(moved).strip("\n")
    return before, ours, [moved_text, *after] if moved_text else after


def _cut(lines: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The lines above, in and below our part. If its end mark was deleted, it ends at our last line."""
    kinds = [_mark_kind(line) for line in lines]
    if _KIND not in kinds:
        return lines, [], []
    start = kinds.index(_KIND)
    if "end" in kinds[start:]:
        end = kinds.index("end", start)
    else:
        with_checksum = [index for index in range(start, len(lines)) if _CHECKSUM.search(lines[index])]
        end = max(with_checksum, default=start)
    return lines[:start], lines[start : end + 1], lines[end + 1 :]


def _mark_kind(line: str) -> str | None:
    return marks.kind_of(line.strip())


def _render(branch: str, sections: Sequence[Section], room: int) -> list[str]:
    """Our lines. The longest lists are shortened until they fit."""
    longest = max((len(section.lines) for section in sections), default=0)
    while True:
        lines = [mark_for(branch), "", _with_checksum(_INTRODUCTION)]
        for section in sections:
            lines += ["", _with_checksum(f"### {section.heading} ({len(section.lines)})"), ""]
            lines += map(_with_checksum, section.lines[:longest])
            if len(section.lines) > longest:
                lines.append(_with_checksum(f"- And {len(section.lines) - longest} more."))
        lines += ["", marks.mark("end")]
        if size_of(lines) <= room:
            return lines
        if not longest:
            raise NeedsPerson("The dashboard has no room beside people's text.", "Shorten that text.")
        longest = longest * 3 // 4


def _lines_of(body: str) -> list[str]:
    return body.replace("\r\n", "\n").split("\n")


def _with_checksum(text: str) -> str:
    return f"{text} <!-- {_checksum(text)} -->"


def _is_ours(line: str) -> bool:
    match = _CHECKED_LINE.fullmatch(line.rstrip())
    return match is not None and match["checksum"] == _checksum(match["text"])


def _checksum(text: str) -> str:
    """A tick does not change it."""
    unticked = re.sub(r"^- \[[xX]\]", "- [ ]", text)
    return hashlib.sha256(unticked.encode(errors="replace")).hexdigest()[:4]
