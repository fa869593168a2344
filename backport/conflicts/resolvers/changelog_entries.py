"""Files a pick's changelog entries in the release's unreleased section, under the same category."""

import re
from itertools import pairwise
from typing import NamedTuple

from backport.conflicts.edits import Edit, Lines, diff, without_spaces
from backport.conflicts.formats.changelog import (
    Section,
    ShippedVersions,
    is_being_written,
    section_at,
    sections_of,
)
from backport.text.headings import Heading

_BLANK = b"\n"


class _Entry(NamedTuple):
    """Lines that the pick adds at one place, and how they are filed on the source branch."""

    lines: Lines
    section_heading: Lines  # what to call the unreleased section, if the release has none
    category: str
    category_heading: Lines  # with the blank lines below it
    on_top: bool  # of its category
    spaced: bool  # blank lines separate the entries


def file_entries(
    path: str, base: Lines, ours: Lines, theirs: Lines, shipped: ShippedVersions
) -> Lines | None:
    """The release's changelog with the pick's entries. None if the pick does more than add new entries."""
    entries = _added_entries(path, base, theirs)
    if not entries:
        return None
    on_release = b"\n".join(map(without_spaces, ours))
    lines = ours
    on_top = [entry for entry in entries if entry.on_top]
    for entry in [*reversed(on_top), *(entry for entry in entries if not entry.on_top)]:
        if b"\n%b\n" % b"\n".join(map(without_spaces, entry.lines)) not in b"\n%b\n" % on_release:
            lines = _with_entry(path, lines, entry, shipped)
    return lines


def _added_entries(path: str, base: Lines, theirs: Lines) -> list[_Entry] | None:
    sections = sections_of(path, theirs)
    entries = []
    for edit in diff(list(map(without_spaces, base)), list(map(without_spaces, theirs))):
        if any(line.strip() for line in base[edit.start : edit.end]):
            return None
        for section, start, end in _between_headings(sections, edit):
            filled = [index for index in range(start, end) if theirs[index].strip()]
            if not filled:
                continue
            if not is_being_written(sections, section):
                return None
            entries.append(_entry(theirs, section, filled[0], filled[-1] + 1))
    return entries


def _between_headings(sections: list[Section], edit: Edit) -> list[tuple[Section, int, int]]:
    """The runs of new lines that are not headings, each with its section."""
    headings: list[Heading] = []
    for section in sections:
        headings += section.headings
    limits = [edit.new_start]
    for heading in headings:
        if heading.start < edit.new_end and heading.end > edit.new_start:
            limits += [heading.start, heading.end]
    limits.append(edit.new_end)
    runs = list(pairwise(limits))[::2]
    return [(section_at(sections, start), start, end) for start, end in runs if start < end]


def _entry(theirs: Lines, section: Section, start: int, end: int) -> _Entry:
    above = [heading for heading in section.categories if heading.end <= start]
    category = above[-1] if above else None
    first, last = _body(section, category)
    earlier = [line for line in theirs[first:start] if line.strip()]
    later = [line for line in theirs[end:last] if line.strip()]
    spaced = True
    if earlier:
        spaced = not theirs[start - 1].strip()
    elif later:
        spaced = not theirs[end].strip()
    category_heading = []
    if category:
        category_heading = theirs[category.start : _skip_blank_lines(theirs, category.end, last)]
    on_top = len(earlier) < len(later) or not (earlier or category)
    section_heading = _unreleased_heading(theirs, section)
    return _Entry(theirs[start:end], section_heading, _name(category), category_heading, on_top, spaced)


def _unreleased_heading(theirs: Lines, section: Section) -> Lines:
    """The source's heading, unless it names the source's next version."""
    heading = section.heading
    if not heading:
        return []
    lines = theirs[heading.start : heading.end]
    if heading.version:
        lines = [line.replace(heading.title.encode(), b"Unreleased") for line in lines]
    if heading.version and heading.rule:
        rule = heading.rule[0].encode() * len("Unreleased") + b"\n"
        lines = [line if b"Unreleased" in line else rule for line in lines]
    return [*lines, _BLANK]


def _with_entry(path: str, lines: Lines, entry: _Entry, shipped: ShippedVersions) -> Lines:
    sections = sections_of(path, lines)
    section = _open_section(sections, shipped)
    has_versions = len(sections) > 1
    if not section.heading and entry.section_heading and has_versions:
        return _append(lines, section.start, section.end, entry.section_heading + _with_category(entry), True)
    matching = [heading for heading in section.categories if _name(heading) == entry.category]
    if entry.category and not matching:
        return _append(lines, section.start, section.end, _with_category(entry), True)
    start, end = _body(section, matching[0] if matching else None)
    first = _skip_blank_lines(lines, start, end)
    if first == end:
        return lines[:end] + entry.lines + _separator(end < len(lines)) + lines[end:]
    if entry.on_top:
        return lines[:first] + entry.lines + _separator(entry.spaced) + lines[first:]
    return _append(lines, start, end, entry.lines, entry.spaced and _has_spaced_entries(lines[first:end]))


def _open_section(sections: list[Section], shipped: ShippedVersions) -> Section:
    """The section for new entries: the first one if it has not shipped, and else the text above it."""
    if len(sections) > 1 and not shipped.has_section(sections[1]):
        return sections[1]
    return sections[0]


def _append(lines: Lines, start: int, end: int, new: Lines, spaced: bool) -> Lines:
    """Put new lines after the last text in `lines[start:end]`."""
    position = end
    while position > start and not lines[position - 1].strip():
        position -= 1
    touches_heading = position == end and end < len(lines)
    before = _separator(spaced and position > 0)
    return lines[:position] + before + new + _separator(spaced and touches_heading) + lines[position:]


def _has_spaced_entries(body: Lines) -> bool:
    """False for a list with no blank line between two of its bullets."""
    return not re.search(rb"(?m)^ ?[-*+] .*\n(?:[ \t]+\S.*\n)* ?[-*+] ", b"".join(body))


def _with_category(entry: _Entry) -> Lines:
    return entry.category_heading + entry.lines


def _body(section: Section, category: Heading | None) -> tuple[int, int]:
    """The lines of a category. Without one, those above the section's first category."""
    start = category.end if category else section.start
    following = [heading.start for heading in section.categories if heading.start >= start]
    return start, min(following, default=section.end)


def _skip_blank_lines(lines: Lines, start: int, end: int) -> int:
    return next((index for index in range(start, end) if lines[index].strip()), end)


def _separator(wanted: bool) -> Lines:
    return [_BLANK] if wanted else []


def _name(category: Heading | None) -> str:
    return re.sub(r"\W", "", category.title).casefold() if category else ""
