"""A changelog: its sections, each with a heading, perhaps a line with the date, and a body.

A section belongs to a version, or is for the unreleased changes. An edit keeps every other byte. A new
section copies its neighbours, and `why_not_writable` says when that is not enough to write one.
"""

import datetime
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backport.changelog import titles
from backport.changelog.entries import BULLET, Body
from backport.changelog.headings import UNRELEASED, VERSION, Heading, Markup, find_headings, section_headings
from backport.tags import Tag, mention_of, parse_version
from backport.text.files import TextFile

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ANCHOR = r"\.\. _.+:|<a (?:name|id)="
_LINK_TARGET = r"(\[[^\]]+\]): "
_TRAILING = re.compile(rf"\s*$|{_LINK_TARGET}|{_ANCHOR}")  # at the end of a section, and not part of it
# What stands beside the date or the word "unreleased", in a line such as `*Release date: 2026-03-04*`.
_AROUND_DATE = re.compile(r"(?:\W|_|released?|date|on)*", re.I)
_NEIGHBOURS = 6  # the sections that show the style; older ones may have another
_NEW_FILE = {
    Markup.MARKDOWN: Heading(0, 0, 2, "", ""),
    Markup.RST: Heading(0, 0, 2, "-", ""),
    Markup.PLAIN: Heading(0, 0, 0, "", ""),
}


class Section(NamedTuple):
    """Its body is the lines from `start` up to `end`."""

    heading: Heading
    dateline: str  # the line below the heading, such as `Released 2026-03-04` or `Unreleased`
    start: int
    end: int

    @property
    def version(self) -> Tag | None:
        return self.heading.version

    @property
    def is_unreleased(self) -> bool:
        return bool(UNRELEASED.search(f"{self.heading.title}\n{self.dateline}"))

    @property
    def is_dated(self) -> bool:
        return bool(titles.find_date(f"{self.heading.title}\n{self.dateline}"))


class Changelog:
    """`name` tells the format, and is used in errors. Each edit gives a new changelog."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name
        self._file = TextFile.decode(data, name)
        self._lines: list[str] = _LINE.findall(self._file.text)
        self.lines = [line.rstrip("\r\n") for line in self._lines]
        self.markup, self.headings = find_headings(name, self.lines)
        own = section_headings(self.headings)
        starts = [*(heading.start for heading in own), len(self.lines)]
        self.top = self._section(Heading(0, 0, -1, "", ""), starts[0])  # the text above all sections
        self.sections = [self._section(heading, end) for heading, end in zip(own, starts[1:], strict=True)]
        self.releases = [section for section in self.sections if section.version]

    def _section(self, heading: Heading, end: int) -> Section:
        """Another section ends it at any level: some changelogs nest patch releases."""
        for other in self.headings:
            if heading.start < other.start < end and other.level <= heading.level:
                end = other.start
        while end > heading.end and _TRAILING.match(self.lines[end - 1]):
            end -= 1
        first = next((index for index in range(heading.end, end) if self.lines[index].strip()), None)
        if first is not None and heading.version and _is_dateline(self.lines[first]):
            return Section(heading, self.lines[first], first + 1, end)
        return Section(heading, "", heading.end, end)

    # Reading

    def find(self, version: str) -> Section | None:
        """The section of a version, however either is spelled, or of a code name."""
        wanted = parse_version(version)
        for section in self.releases:
            if wanted and section.version and section.version.rank == wanted.rank:
                return section
        named = next((heading for heading in self.headings if heading.title == version), None)
        later = [each.heading.start for each in self.sections if named and each.heading.start > named.start]
        return self._section(named, min(later, default=len(self.lines))) if named else None

    @property
    def unreleased(self) -> Section | None:
        """The section that names no version."""
        return next((section for section in self.sections if not section.version), None)

    @property
    def parts(self) -> list[Section]:
        """Every place that may have entries."""
        return [self.top, *self.sections]

    def start_of(self, section: Section) -> int:
        """The line of its heading, or of the anchor above that."""
        start = section.heading.start
        above = range(max(start - 2, 0), start)
        return next((index for index in above if re.match(_ANCHOR, self.lines[index])), start)

    def text(self, section: Section | None) -> str:
        """A section's body, without the empty lines around it."""
        return "\n".join(self.lines[section.start : section.end]).strip("\n") if section else ""

    def body(self, section: Section | None) -> Body:
        return Body.parse(self.text(section), rst=self.markup is Markup.RST)

    def link_targets(self, text: str) -> list[str]:
        """The lines such as `[#12]: URL` that a part of this file refers to, and does not have itself."""
        labels = [(line, re.match(_LINK_TARGET, line)) for line in self.lines]
        lowercase = text.lower()
        return [
            line for line, label in labels if label and label[1].lower() in lowercase and line not in text
        ]

    def neighbours(self, version: str) -> list[Section]:
        """The nearest other releases that are out: the older ones first, and then the newer."""
        own = self.find(version)
        others = [section for section in self.releases if section != own]
        others = [section for section in others if not section.is_unreleased] or others
        others.sort(key=lambda section: section.version or (), reverse=True)
        older = [section for section in others if _is_older(section, version)]
        newer = others[: len(others) - len(older)]
        return [*older, *reversed(newer)][:_NEIGHBOURS]

    def model(self, version: str) -> Section:
        """The section whose heading a new one copies."""
        return next(iter(self.neighbours(version)), Section(_NEW_FILE[self.markup], "", 0, 0))

    def is_undated(self, version: str) -> bool:
        """Whether a version's section says that it is not out, or has other text in place of the date."""
        section = self.find(version)
        if not section:
            return False
        model = self.model(version)
        after_version = VERSION.split(section.heading.title)[-1].strip("] ")
        has_placeholder = bool(after_version) and model.is_dated and not section.is_dated
        return has_placeholder or (section.is_unreleased and not model.is_unreleased)

    def why_not_writable(self, version: str, text: str = "") -> str | None:
        """Why a section with this text would not be in the file's own style or encoding."""
        if not text.isascii() and not self._file.is_valid:
            return "it is not in UTF-8"
        if self.markup is not Markup.PLAIN or not self._file.text.strip():
            return None
        bodies = [self.body(section) for section in self.neighbours(version)]
        if not any(entry.is_bullet for body in bodies for _, entry in body.items()):
            return "its format is not known"
        last_line = str(bodies[0]).rpartition("\n")[2]
        return (
            "each section is signed" if titles.find_date(last_line) and not BULLET.match(last_line) else None
        )

    # Editing

    def with_lines(self, text: str) -> "Changelog":
        """With another text, in this file's encoding and line ends."""
        return self._splice(0, len(self.lines), text)

    def with_body(self, section: Section, body: str, gap: str = "\n") -> "Changelog":
        """With another body in a section. `gap` goes below the heading, if the section was empty."""
        old = self.lines[section.start : section.end]
        if old:
            gap = "\n" * next(index for index, line in enumerate(old) if line.strip())
        return self._splice(
            section.start, section.end, f"{gap * bool(section.start)}{body}\n" if body else ""
        )

    def with_section(self, version: str, body: str, day: datetime.date) -> "Changelog":
        """With this body for a version. A new heading is dated `day`."""
        if existing := self.find(version):
            return self.with_body(existing, body, self._gap(version))
        return self.with_new_section(version, f"{self._heading(version, day)}\n{self._gap(version)}{body}")

    def with_new_section(self, version: str | None, text: str) -> "Changelog":
        """With a whole section, in the file's order. The unreleased one has no version."""
        start = self._place_for(version) if version else self.top.end
        gap = "\n" if start and self.lines[start - 1].strip() else ""
        changelog = self._splice(start, start, f"{gap}{text}\n")
        return changelog._with_link_target(version) if version else changelog

    def with_section_of(self, other: "Changelog", section: Section) -> "Changelog":
        """With a section of another branch's changelog, as it stands there."""
        text = "\n".join(other.lines[section.heading.start : section.end])
        targets = [line for line in other.link_targets(other.text(section)) if line not in self.lines]
        text = "\n".join([text, "", *targets]).rstrip("\n")
        return self.with_new_section(
            section.version.version if section.version else section.heading.title, text
        )

    def dated(self, version: str, day: datetime.date) -> "Changelog":
        """With a version's heading and date written like those of its neighbours."""
        section = self.find(version)
        if not section:
            return self
        code_name = re.search(r' ["\u201c].+["\u201d]', section.heading.title)
        heading = self._heading(version, day, code_name[0] if code_name else "")
        return self._splice(
            section.heading.start, section.start, f"{heading}\n", pad=False
        )._with_link_target(version)

    def renamed(self, old: str, new: str) -> "Changelog":
        """With another version in a section's heading, and in the targets of links to it."""
        section = self.find(old)
        if not section:
            return self
        version = mention_of(old)
        heading = section.heading
        written = heading.with_title(version.sub(new, heading.title))
        text = self._splice(heading.start, heading.end, f"{written}\n", pad=False)._file.text
        target = rf"(?<=[\r\n])\[(?:v?{re.escape(old)}|unreleased[^\]]*)\]: \S+"
        return self._with_text(re.sub(target, lambda line: version.sub(new, line[0]), text, flags=re.I))

    def _heading(self, version: str, day: datetime.date, code_name: str = "") -> str:
        """A version's heading, with the line for its date if its neighbour has one."""
        model = self.model(version)
        others = [section.heading.title for section in self.neighbours(version)]
        heading = model.heading.with_title(titles.title_like(others, version, day) + code_name)
        if not titles.find_date(model.dateline):
            return heading
        gap = self.lines[model.heading.end : model.start - 1]
        datelines = [section.dateline for section in self.neighbours(version)]
        return "\n".join([heading, *gap, titles.with_date(model.dateline, day, datelines)])

    def _gap(self, version: str) -> str:
        """An empty line, unless the neighbours start their lists right below their headings."""
        first_lines = ["".join(self.lines[each.start : each.start + 1]) for each in self.neighbours(version)]
        is_tight = all(line.lstrip().startswith(("- ", "* ", "### ")) for line in first_lines)
        return "" if first_lines and is_tight else "\n"

    def _place_for(self, version: str) -> int:
        """Above the first release that must come below it, with its anchor, or else after the last."""
        ranks = [section.version.rank for section in self.releases if section.version]
        is_oldest_first = 2 * sum(above < below for above, below in pairwise(ranks)) >= len(ranks) > 1
        for section in self.releases:
            if _is_older(section, version) != is_oldest_first:
                return self.start_of(section)
        return self.releases[-1].end if self.releases else len(self.lines)

    def _with_link_target(self, version: str) -> "Changelog":
        """Where headings are links, as `[1.2.0]` is, add the new one's target above that of its neighbour."""
        model = self.model(version)
        if not _is_older(model, version):
            return self
        return self._with_text(titles.with_link_target(self._file.text, model.heading.title, version))

    def _splice(self, start: int, end: int, text: str, *, pad: bool = True) -> "Changelog":
        """With these lines replaced. With `pad`, an empty line separates the text from what follows."""
        before = "".join(self._lines[:start])
        if before and not before.endswith(("\n", "\r")):
            text = "\n" + text
        if pad and "".join(self.lines[end : end + 1]).strip():
            text += "\n"
        newline = _usual_line_end(self._lines)
        return self._with_text(before + text.replace("\n", newline) + "".join(self._lines[end:]))

    def _with_text(self, text: str) -> "Changelog":
        return Changelog(self._file.encode(text), self.name)


def _is_dateline(line: str) -> bool:
    statement = titles.find_date(line) or UNRELEASED.search(line)
    return bool(
        statement and not BULLET.match(line) and _AROUND_DATE.fullmatch(line.replace(statement[0], ""))
    )


def _is_older(section: Section, version: str) -> bool:
    """Every release is older than a code name."""
    wanted = parse_version(version)
    return not section.version or not wanted or section.version.rank < wanted.rank


def _usual_line_end(lines: Sequence[str]) -> str:
    ends = [line[len(line.rstrip("\r\n")) :] for line in lines]
    return max(("\n", "\r\n", "\r"), key=ends.count)
