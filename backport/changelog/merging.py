"""Merges a release's changelog into that of a newer branch, section by section.

Each section takes the side that changed it. Where both did, their lines are merged, or else their entries.
A new section goes in by its version. An entry that it brings leaves the sections that have not shipped.
If that would lose a line which the release added, there is no result.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence

from backport.changelog.entries import Body
from backport.changelog.sections import Changelog, Section

MergeText = Callable[[str, str, str], str | None]  # base, ours and theirs; None for a conflict

_TOP = "top"
_UNRELEASED = "unreleased"
_LINKS = "links"  # what follows the last section
_LINK = re.compile(r"\[([^\]]+)\]: ")


class _Disputed(Exception):
    """Both sides changed the same thing."""


class _Side:
    """A changelog, cut into pieces that add up to it. Their keys are the same on every side."""

    def __init__(self, file: Changelog) -> None:
        self.file = file
        self.sections: dict[Hashable, Section] = {_TOP: file.top}
        for section in file.sections:
            key = section.version.rank if section.version else _UNRELEASED
            self.sections[(key, section.heading.title) if key in self.sections else key] = section
        starts = [0, *map(file.start_of, file.sections), file.parts[-1].end]
        ends = [*starts[1:], len(file.lines)]
        self.pieces = {
            key: "".join(f"{line}\n" for line in file.lines[start:end])
            for key, start, end in zip([*self.sections, _LINKS], starts, ends, strict=True)
        }

    def entries(self, key: Hashable) -> list[str]:
        return [entry.text for _, entry in self.file.body(self.sections.get(key)).items()]

    def is_open(self, key: Hashable) -> bool:
        """Whether a section is still being written."""
        return key == _TOP or self.sections[key].is_unreleased


def merge_changelogs(
    base: Changelog, ours: Changelog, theirs: Changelog, merge_text: MergeText
) -> Changelog | None:
    """The newer branch's changelog, `ours`, with what the release did to `theirs`."""
    sides = _Side(base), _Side(ours), _Side(theirs)
    try:
        merged = _merge(*sides, merge_text)
    except _Disputed:
        return None
    added = _lines(theirs) - _lines(base)
    return merged if added - _lines(merged) <= _lines_that_may_go(sides[2]) else None


def _merge(base: _Side, ours: _Side, theirs: _Side, merge_text: MergeText) -> Changelog:
    changed = [key for key in base.pieces | theirs.pieces if base.pieces.get(key) != theirs.pieces.get(key)]
    pieces = dict(ours.pieces)
    by_entries = []
    for key in filter(ours.pieces.__contains__, changed):
        old, own, new = (side.pieces.get(key, "") for side in (base, ours, theirs))
        if key == _LINKS:
            pieces[key] = _merge_links(old, own, new)
        elif key not in theirs.pieces and base.is_open(key):
            by_entries.append(key)  # it has shipped, under another heading
        elif (text := new if own in (old, new) else merge_text(old, own, new)) is not None:
            pieces[key] = text
        elif key in theirs.pieces and (key in base.pieces or ours.is_open(key)):
            by_entries.append(key)
        else:
            raise _Disputed
    merged = ours.file.with_lines("".join(pieces.values()))
    for key in by_entries:
        merged = _merge_entries(key, base, _Side(merged), theirs)
    for key in changed:
        if key in theirs.sections and key not in ours.pieces and key not in base.pieces:
            version = theirs.sections[key].version
            text = theirs.pieces[key].removesuffix("\n").removesuffix("\n")
            merged = merged.with_new_section(version.version if version else None, text)
    for key in changed:
        if key in theirs.sections and theirs.sections[key].version:
            merged = _without_repeats(merged, key, set(theirs.entries(key)).difference(base.entries(key)))
    unversioned = {*theirs.entries(_UNRELEASED)}.difference(base.entries(_UNRELEASED))
    for key in ours.sections.keys() - base.sections.keys() if unversioned else ():
        if key != _UNRELEASED:  # the newer branch has these under a version of its own
            merged = _without_repeats(merged, key, unversioned.intersection(ours.entries(key)))
    _check_order(_Side(merged), changed)
    return merged


def _check_order(merged: _Side, changed: Sequence[Hashable]) -> None:
    """An unreleased version below one that the release has shipped needs a new number."""
    versions = {key: section.version for key, section in merged.sections.items() if section.version}
    shipped = [versions[key].rank for key in changed if key in versions and not merged.is_open(key)]
    for key, version in versions.items():
        is_overtaken = any(rank[0][:2] == version.number[:2] and rank > version.rank for rank in shipped)
        if is_overtaken and merged.is_open(key):
            raise _Disputed


def _merge_entries(key: Hashable, base: _Side, ours: _Side, theirs: _Side) -> Changelog:
    """One section, without the entries that the release removed, and with those that it added."""
    old, own, new = (side.entries(key) for side in (base, ours, theirs))
    removed = set(old).difference(new)
    if removed.difference(own) and set(own).difference(old, new) and set(new).difference(old, own):
        raise _Disputed  # both may have reworded one entry
    section = ours.sections[key]
    body = _without(ours.file.body(section), removed)
    for group, entry in theirs.file.body(theirs.sections.get(key)).items():
        if entry.text not in old and entry.text not in own:
            body = body.with_entry(group, entry)
    return ours.file.with_body(section, str(body))


def _without_repeats(file: Changelog, home: Hashable, entries: set[str]) -> Changelog:
    """Take the entries of the section `home` out of the others that are still being written."""
    side = _Side(file)
    for key, section in reversed(side.sections.items()):  # an edit moves only the sections below it
        if key != home and side.is_open(key) and entries.intersection(side.entries(key)):
            file = file.with_body(section, str(_without(file.body(section), entries)))
    return file


def _without(body: Body, entries: set[str]) -> Body:
    """A heading goes with its last entry."""
    empty = "".join(group.heading for group in body.groups if not group.entries)
    return body.only(lambda entry: entry.text not in entries, headings=empty)


def _merge_links(base: str, ours: str, theirs: str) -> str:
    """Each new link target goes above the one that it precedes on the release."""
    if ours == base:
        return theirs
    lines = ours.splitlines(keepends=True)
    place = len(lines)
    for line in reversed(theirs.splitlines(keepends=True)):
        labels = list(map(_label, lines))
        if _label(line) in labels:
            place = labels.index(_label(line))
        elif _label(line) not in map(_label, base.splitlines(keepends=True)):
            lines.insert(place, line)
    return "".join(lines)


def _label(line: str) -> str:
    link = _LINK.match(line)
    return link[1].casefold() if link else line


def _lines_that_may_go(theirs: _Side) -> set[str]:
    """The newer branch has its own heading and link for what is unreleased."""
    unreleased = theirs.sections.get(_UNRELEASED)
    heading = theirs.file.lines[unreleased.heading.start : unreleased.start] if unreleased else []
    links = [line for line in theirs.pieces[_LINKS].split("\n") if _label(line).startswith(_UNRELEASED)]
    return _stripped([*heading, *links])


def _lines(file: Changelog) -> set[str]:
    return _stripped(file.lines)


def _stripped(lines: Iterable[str]) -> set[str]:
    return set(filter(None, map(str.strip, lines)))
