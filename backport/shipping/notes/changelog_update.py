"""Inserts a version's section into a changelog, or refreshes it and keeps what people wrote.

Lines that we generated earlier are known by their checksums. A known line that is gone was edited or deleted
by a person, so it does not come back. A known line that is still there is ours to remove.
"""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from backport.errors import UsageError
from backport.shipping.notes.changelog import NO_CHANGES
from backport.shipping.notes.entry import USUAL_SECTIONS

_BULLET = re.compile(r"^ {0,3}[-*+] ")

_DECORATION = "#=-~^+*': \t"  # of a heading, or its rule
_HEADING = re.compile(r"#{1,6} |\*\*.*\*\*:?$|([=~^*+\"'`-])\1{2,}$")
# The pull request or commit of an entry. It is the last on the line, since a title may mention others.
_REFERENCE = re.compile(r"#\d+|/pull/\d+|\b[0-9a-f]{10}\b")
_CHECKSUM_LENGTH = 6  # a longer one would look like a commit


def read(path: Path) -> bytes:
    """A file that does not exist yet is empty, provided that its directory exists."""
    if not path.exists() and path.parent.is_dir():
        return b""
    try:
        return path.read_bytes()
    except OSError as error:
        hint = "Check the name after --changelog."
        raise UsageError(f"Cannot read {path}: {error.strerror}.", hint) from None


def write(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that a full disk cannot cost the old text."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.backport")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def lost_lines(old: str, new: str) -> list[str]:
    """The lines of a section that its new text lacks, apart from those that only `notes` would write."""
    kept = {"", NO_CHANGES, *USUAL_SECTIONS, *map(_wording, new.split("\n"))}
    return [line for line in old.split("\n") if _wording(line) not in kept]


def _wording(line: str) -> str:
    """What a line says, without its bullet, its heading marks or our remark that it is pending."""
    return _BULLET.sub("", line.strip(), count=1).strip(_DECORATION).removesuffix(" (pending)")


class _Group(NamedTuple):
    """Generated entries, and the lines of the heading above them."""

    heading: list[str]
    bullets: list[str]


def checksum(line: str) -> str:
    return hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()[:_CHECKSUM_LENGTH]


def checksums(section: str) -> list[str]:
    return list(dict.fromkeys(checksum(line) for line in section.split("\n") if line.strip()))


def missing_entries(current: str, generated: str, known: Collection[str]) -> list[str]:
    """The generated entries that are new, and that the section does not mention in other words."""
    lines = current.split("\n")
    unknown = [line for line in bullets_in(generated) if checksum(line) not in known]
    return [line for line in unknown if not _is_mentioned(line, lines)]


def withdrawn_entries(current: str, generated: str, known: Collection[str]) -> list[str]:
    """The entries that we wrote, for a change that `generated` no longer mentions."""
    lines = generated.split("\n")
    ours = [line for line in bullets_in(current) if checksum(line) in known and _REFERENCE.search(line)]
    return [line for line in ours if not _is_mentioned(line, lines)]


def bullets_in(text: str) -> list[str]:
    """The first line of each entry."""
    return list(filter(_BULLET.match, text.split("\n")))


def with_entry(section: str, heading: Sequence[str], entry: Sequence[str]) -> str:
    """The section with the lines of one more entry, below that heading if it has headings."""
    title = list(filter(str.strip, heading))
    lines = "\n".join(entry).strip("\n").split("\n")
    if not _BULLET.match(lines[0]):  # a paragraph
        lines.insert(0, "")
    return "\n".join(_with_bullets(section.split("\n"), title, lines))


def is_unedited(current: str, known: Collection[str]) -> bool:
    """Whether a text has exactly the lines that we generated, in their order."""
    return checksums(current) == list(known)


def refresh(current: str, generated: str, known: Collection[str]) -> str:
    """The `current` section with the new entries of `generated`, and without our entries that it has lost."""
    if is_unedited(current, known):
        return generated
    wanted = set(checksums(generated))
    lines = []
    for line in current.strip("\n").split("\n"):
        is_outdated = _BULLET.match(line) and checksum(line) in known and checksum(line) not in wanted
        if not is_outdated:
            lines.append(line)
    new = missing_entries("\n".join(lines), generated, known)
    for group in _groups(generated.split("\n")):
        bullets = [line for line in group.bullets if line in new]
        if bullets:
            lines = _with_bullets(lines, group.heading, bullets)
    return "\n".join(lines).strip("\n")


def _is_mentioned(bullet: str, lines: Iterable[str]) -> bool:
    references = _REFERENCE.findall(bullet)
    if not references:
        return bullet in lines
    key = references[-1].lstrip("#").removeprefix("/pull/")
    mention = re.compile(rf"(?:#|/pull/|/issues/|:pr:`|gh-){key}\b" if key.isdigit() else key[:7])
    return any(map(mention.search, lines))


def _groups(lines: Sequence[str]) -> list[_Group]:
    groups = [_Group([], [])]
    for line in filter(str.strip, lines):
        if _BULLET.match(line):
            groups[-1].bullets.append(line)
        elif groups[-1].bullets:
            groups.append(_Group([line], []))
        else:
            groups[-1].heading.append(line)
    return groups


def _with_bullets(lines: list[str], heading: Sequence[str], bullets: Sequence[str]) -> list[str]:
    """Add entries below their heading. It is added too, unless the section has no headings."""
    if heading and heading[0] in lines:
        start = lines.index(heading[0]) + len(heading)
        end = _end_of_list(lines, start, stop_at_text=True)
    else:
        end = _end_of_list(lines, 0, stop_at_text=False) or len(lines)
        if heading and (any(map(_HEADING.match, lines)) or not any(map(_BULLET.match, lines))):
            bullets = ["", *heading, "", *bullets]
    follows_list = end > 0 and (_BULLET.match(lines[end - 1]) or lines[end - 1].startswith((" ", "\t")))
    gap = [] if follows_list or not bullets[0] else [""]
    return [*lines[:end], *gap, *bullets, *lines[end:]]


def _end_of_list(lines: Sequence[str], start: int, *, stop_at_text: bool) -> int:
    """The index after the last entry from `start` on and its continuation lines, or else `start`."""
    end = start
    for index in range(start, len(lines)):
        line = lines[index]
        is_continuation = end > start and (line.startswith((" ", "\t")) or end == index)
        if _BULLET.match(line) or (is_continuation and line.strip() and not _HEADING.match(line)):
            end = index + 1
        elif line.strip() and stop_at_text and (end > start or _HEADING.match(line)):
            break
    return end
