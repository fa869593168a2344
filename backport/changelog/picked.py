"""What a pick does to a changelog. Its entries belong to the next version, never to a shipped one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from backport.changelog.entries import Entry, Group
from backport.changelog.sections import Changelog, Section
from backport.changelog.shipped import ShippedVersions
from backport.errors import UsageError
from backport.kinds import Role, is_changelog, role
from backport.tags import Tag, parse_tag

ENTRIES_RULE = "changelog entries"  # how a proposal names what `file_entries` does
_VERSION_IN_PATH = r"(?<![\d.])\d+(?:\.\d+){2,3}(?:-?(?:rc|a|b|alpha|beta)\.?\d+)?"

Lines = Sequence[bytes]


def version_in_path(path: str) -> Tag | None:
    """The version that a release note is filed under, as in `changelog/1.2.0/fix.md`."""
    match = re.search(_VERSION_IN_PATH, path)
    return parse_tag(match[0]) if match and role(path) is Role.NOTE else None


def shipped_version_with_new_entry(
    path: str, old: Lines, new: Lines, on_source: Lines, shipped: ShippedVersions
) -> str | None:
    """The shipped version under which a changelog or a fragment gains an entry, if there is one.

    An entry that the source commit itself adds to that released version is a correction, and does not count.
    """
    version = version_in_path(path)
    if version and len(new) > len(old) and shipped.has(version):
        return version.name
    if not is_changelog(path):
        return None
    before, after, source = (_read(path, lines) for lines in (old, new, on_source))
    texts = {section.heading.title: before.text(section) for section in before.releases}
    for section in filter(shipped.has_section, after.releases):
        title = section.heading.title
        had, has = _counted(texts.get(title, "")), _counted(after.text(section))
        if title not in texts or has.total() <= had.total():
            continue
        same = source.find(section.version.version) if section.version else None
        if not same or _is_being_written(source, same) or has - had - _counted(source.text(same)):
            return title
    return None


def entry_lines(path: str, lines: Lines) -> list[bytes]:
    """The lines of a changelog's entries, without the space around them."""
    changelog = _read(path, lines)
    bodies = map(changelog.body, changelog.parts)
    text = "\n".join(entry.text for body in bodies for _, entry in body.items())
    return [line.encode(errors="surrogateescape") for line in _counted(text).elements()]


def file_entries(
    path: str, base: Lines, ours: Lines, theirs: Lines, shipped: ShippedVersions
) -> list[bytes] | None:
    """The release's changelog with the pick's entries. None if the pick does more than add new entries."""
    before, release, after = (_read(path, lines) for lines in (base, ours, theirs))
    additions = _additions(before, after)
    if not additions or not all(_is_being_written(after, each.section) for each in additions):
        return None
    on_release = _squeezed(release.lines)
    for section, group, entries in additions:
        on_top = _is_on_top(group, entries)
        for entry in reversed(entries) if on_top else entries:
            if _squeezed([entry.text]) not in on_release:
                release = _with_entry(release, shipped, section, group, entry, on_top)
    return release.data.splitlines(keepends=True)


def without_entries(path: str, base: Lines, ours: Lines, theirs: Lines) -> bytes | None:
    """A changelog without a pick's entries, wherever they are now. None if someone has edited one."""
    before, current, after = (_read(path, lines) for lines in (base, ours, theirs))
    texts = [entry.text for addition in _additions(before, after) for entry in addition.entries]
    for text in texts:
        places = [
            each for each in current.parts for _, entry in current.body(each).items() if entry.text == text
        ]
        if len(places) != 1:
            return None
        current = current.with_body(places[0], str(current.body(places[0]).without(text)))
    return current.data if texts else None


class _Addition(NamedTuple):
    section: Section
    group: Group
    entries: list[Entry]


def _additions(before: Changelog, after: Changelog) -> list[_Addition]:
    """The entries that a change adds, perhaps with their headings. Empty if it does anything else."""
    had, has = _counted("\n".join(before.lines)), _counted("\n".join(after.lines))
    unexplained = has - had
    old_text = _squeezed(before.lines)
    additions = []
    for section in after.parts:
        unexplained -= _counted("\n".join(after.lines[section.heading.start : section.start]))
        for group in after.body(section).groups if unexplained else ():
            new = [entry for entry in group.entries if _counted(entry.text) & unexplained]
            new = [entry for entry in new if _squeezed([entry.text]) not in old_text]
            if any(_squeezed([entry.text.partition("\n")[0]]) in old_text for entry in new):
                return []  # it continues an entry that was there
            unexplained -= _counted("\n".join([group.heading, *(entry.text for entry in new)]))
            additions += [_Addition(section, group, new)] if new else []
    return [] if unexplained or had - has else additions


def _is_on_top(group: Group, new: Sequence[Entry]) -> bool:
    """Whether the project puts new entries first."""
    above = group.entries.index(new[0])
    below = len(group.entries) - 1 - group.entries.index(new[-1])
    return above < below or not (above or group.heading)


def _with_entry(
    release: Changelog, shipped: ShippedVersions, origin: Section, group: Group, entry: Entry, on_top: bool
) -> Changelog:
    """Into the first section if it has not shipped. Else above it, with a heading if the source has one."""
    first = next(iter(release.sections), None)
    target = first if first and not shipped.has_section(first) else release.top
    if first and target == release.top and origin.heading.title:
        title = "Unreleased" if origin.version else origin.heading.title
        release = release.with_new_section(None, origin.heading.with_title(title))
        target = release.sections[0]
    return release.with_body(target, str(release.body(target).with_entry(group, entry, on_top=on_top)))


def _is_being_written(changelog: Changelog, section: Section) -> bool:
    """Whether a section was the one for new entries, going by the file alone."""
    if not section.version or section.is_unreleased:
        return True
    return section == changelog.sections[0] and not section.is_dated


def _read(path: str, lines: Lines) -> Changelog:
    try:
        return Changelog(b"".join(lines), path)
    except UsageError:  # it is not text
        return Changelog(b"", path)


def _counted(text: str) -> Counter[str]:
    """The lines that are not empty, without the space around them."""
    return Counter(filter(None, map(str.strip, text.split("\n"))))


def _squeezed(lines: Sequence[str]) -> str:
    """Whole lines without their spaces, for a search."""
    return re.sub(r"[ \t]+", "", "\n".join(["", *lines, ""]))
