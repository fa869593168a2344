"""Reads the sections of a changelog, and tells which of them have shipped."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from backport.conflicts.edits import Lines, diff
from backport.kinds import Role, is_changelog, role
from backport.tags import Tag, parse_tag
from backport.text.headings import VERSION, Heading, markdown_headings, rst_headings

# In plain text: `Release 1.2.0 - 2024-05-01`, `Unreleased`, or a category such as `BUG FIXES:`.
_PLAIN_HEADING = (
    r"(?:[A-Za-z][\w-]* ){0,2}\(?v?\d+\.\d[^ ]*(?: +[-(\d].{0,40})?|(?i:unreleased)|[A-Z][\w -]{1,38}:"
)
_UNRELEASED = (
    r"(?i)\b(?:unreleased|upcoming|not (?:yet )?released|in development|tbd|next (?:release|version))\b"
)
_DATE = r"\b(?:19|20)\d\d\b(?!\.\d{1,2}\b(?!\.\d))"
_VERSION_IN_PATH = r"(?<![\d.])\d+(?:\.\d+){2,3}(?:-?(?:rc|a|b|alpha|beta)\.?\d+)?"


class Section(NamedTuple):
    """The lines for one version, or for the unreleased changes. Those above the first have no heading."""

    heading: Heading | None
    start: int  # the first line below the heading
    end: int
    categories: list[Heading]  # such as `### Fixed`

    @property
    def headings(self) -> list[Heading]:
        return [self.heading, *self.categories] if self.heading else self.categories

    @property
    def title(self) -> str:
        return self.heading.title if self.heading else ""

    @property
    def version(self) -> Tag | None:
        """None if the heading says that it is not released."""
        if not self.heading or re.search(_UNRELEASED, self.title):
            return None
        return self.heading.version

    @property
    def is_dated(self) -> bool:
        return bool(self.version and re.search(_DATE, VERSION.sub("", self.title, count=1)))


class ShippedVersions:
    """The versions that the project has released. `tag_names` is called only when they are needed."""

    def __init__(self, tag_names: Callable[[], Iterable[str]]) -> None:
        self._tag_names = tag_names

    def has(self, version: Tag) -> bool:
        """Whether this version is tagged, or a later one of its release line."""
        return any(tag.number[:2] == version.number[:2] and tag.rank >= version.rank for tag in self._tags)

    def has_section(self, section: Section) -> bool:
        """A date in the heading counts too, unless the tags show that this version is the next to ship."""
        version = section.version
        if not version:
            return False
        is_line_tagged = any(tag.number[:2] == version.number[:2] for tag in self._tags)
        return self.has(version) if is_line_tagged else section.is_dated

    @cached_property
    def _tags(self) -> list[Tag]:
        return [tag for tag in map(parse_tag, self._tag_names()) if tag and tag.ships]


def version_in_path(path: str) -> Tag | None:
    """The version that a release note is filed under, as in `changelog/1.2.0/fix.md`."""
    match = re.search(_VERSION_IN_PATH, path)
    return parse_tag(match[0]) if match and role(path) is Role.NOTE else None


def shipped_version_with_new_entry(
    path: str, old: Lines, new: Lines, on_source: Lines, shipped: ShippedVersions
) -> str | None:
    """The shipped version under which a changelog or a fragment gains an entry, if there is one."""
    version = version_in_path(path)
    if version and len(new) > len(old) and shipped.has(version):
        return version.name
    return _shipped_section_with_new_lines(path, old, new, on_source, shipped) if is_changelog(path) else None


def entry_lines(path: str, lines: Lines) -> Lines:
    """The lines of a changelog that are neither blank nor headings, without the space around them."""
    headings = [heading for section in sections_of(path, lines) for heading in section.headings]
    in_headings = {index for heading in headings for index in range(heading.start, heading.end)}
    return [line.strip() for index, line in enumerate(lines) if line.strip() and index not in in_headings]


def sections_of(path: str, lines: Lines) -> list[Section]:
    """The sections in the file's order. The first is the text above all versions, and may be empty."""
    sections = [Section(None, 0, len(lines), [])]
    for heading in _headings(path, lines):
        current = sections[-1]
        is_subheading = current.heading is not None and heading.level > current.heading.level
        if not is_subheading and (heading.version or re.search(_UNRELEASED, heading.title)):
            sections[-1] = current._replace(end=heading.start)
            sections.append(Section(heading, heading.end, len(lines), []))
        else:
            current.categories.append(heading)
    return sections


def section_at(sections: list[Section], index: int) -> Section:
    return next(section for section in sections if index < section.end)


def _shipped_section_with_new_lines(
    path: str, old: Lines, new: Lines, on_source: Lines, shipped: ShippedVersions
) -> str | None:
    """The title of a shipped section that gains an entry, if there is one.

    An entry that the source commit itself adds to that released version is a correction, and does not count.
    """
    existing = {section.title for section in sections_of(path, old)}
    sections = sections_of(path, new)
    source_sections = sections_of(path, on_source)
    for edit in diff(old, new):
        added = [index for index in range(edit.new_start, edit.new_end) if new[index].strip()]
        removed = [line for line in old[edit.start : edit.end] if line.strip()]
        if len(added) <= len(removed):
            continue
        section = section_at(sections, added[-1])
        if section.title not in existing or not shipped.has_section(section):
            continue
        if not _is_correction(new[added[-1]], section, on_source, source_sections):
            return section.title
    return None


def is_being_written(sections: list[Section], section: Section) -> bool:
    """Whether a section was the one for new entries, going by the file alone."""
    if not section.version:
        return True
    return section is sections[1] and not section.is_dated


def _is_correction(line: bytes, section: Section, on_source: Lines, source_sections: list[Section]) -> bool:
    for other in source_sections:
        if other.version == section.version and line in on_source[other.start : other.end]:
            return not is_being_written(source_sections, other)
    return False


def _headings(path: str, lines: Lines) -> list[Heading]:
    texts = [line.decode(errors="replace").rstrip("\r\n") for line in lines]
    headings = rst_headings(texts) if path.endswith(".rst") else markdown_headings(texts)
    if path.endswith((".md", ".rst")) or any(heading.version for heading in headings):
        return headings
    plain = []
    for index, text in enumerate(texts):
        if re.fullmatch(_PLAIN_HEADING, text.rstrip()):
            plain.append(Heading(index, index + 1, 1, "", text.strip()))
    return plain
