"""Reads and replaces one version's section of a changelog, and keeps every other byte."""

import datetime
import re
from collections.abc import Sequence
from itertools import pairwise

from backport.shipping.notes import changelog_heading
from backport.shipping.notes.changelog_style import SectionStyle, learn_style
from backport.shipping.notes.formats import Notes
from backport.tags import parse_version
from backport.text.files import TextFile
from backport.text.headings import Heading, markdown_headings, plain_headings, rst_headings

NO_CHANGES = "No changes."

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_STARTS_WITH_VERSION = re.compile(r"(?:version |release )?\W{0,3}v?\d+\.\d", re.I)
# Empty lines and link targets at the end of a section, which are not part of it.
_TRAILING = re.compile(r"\s*$|\[[^\]]+\]: |\.\. _.+:|<a (?:name|id)=")
_UNRELEASED = re.compile(
    r"\b(?:unreleased|not (?:yet )?released|in development|tb[ad])\b|\b(?:yyyy|\d{4})-(?:mm|xx|\?\?)", re.I
)
_LINK_TARGET = re.compile(r"(\[[^\]]+\]): ")
_USUAL_LEVEL = 2  # of a release's heading, below the title of the file
_RST_RULES = "-~^+*"
_MAX_NEIGHBOURS = 6  # the sections that show the style; older ones may have another


def is_rst(name: str) -> bool:
    return name.lower().endswith(".rst")


class ChangelogFile:
    """The content of a changelog. `name` tells its format, and is used in errors."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self._file = TextFile.decode(data, name)
        self._newline = _usual_line_end(self._file.text)
        self._lines: list[str] = _LINE.findall(self._file.text)
        self._bare_lines = [line.rstrip("\r\n") for line in self._lines]
        self.is_rst = is_rst(name) or _looks_like_rst(name, self._bare_lines)
        self._headings = _find_headings(self._bare_lines, rst=self.is_rst)
        self._releases = self._release_headings()

    @property
    def has_releases(self) -> bool:
        """Whether any heading names a version."""
        return bool(self._releases)

    def section(self, version: str) -> str | None:
        """The text under a version's heading, without empty lines around it. None if it has no heading."""
        heading = self._heading_of(version)
        return "\n".join(self._body(heading)).strip("\n") if heading else None

    def link_targets(self, text: str) -> list[str]:
        """The lines such as `[#12]: URL` that a part of this file refers to, and does not have itself."""
        lowercase = text.lower()
        targets = []
        for line in self._bare_lines:
            label = _LINK_TARGET.match(line)
            if label and label[1].lower() in lowercase and line not in text:
                targets.append(line)
        return targets

    @property
    def unreleased(self) -> str:
        """The text under a heading such as "Unreleased", which names no version."""
        heading = self._unreleased_heading()
        return "\n".join(self._body(heading)).strip("\n") if heading else ""

    def with_unreleased(self, body: str) -> bytes:
        """The file with this text under its "Unreleased" heading."""
        heading = self._unreleased_heading()
        if not heading:
            return self.data
        section = f"\n{body}\n" if body else ""
        return self._file.encode(self._splice(heading.end, self._section_end(heading), section))

    def is_undated(self, version: str) -> bool:
        """Whether a version's heading has a word such as "unreleased", which its neighbour does not."""
        heading = self._heading_of(version)
        if not heading or not _UNRELEASED.search(heading.title):
            return False
        return not _UNRELEASED.search(self._model_heading(version).title)

    def dated(self, version: str, day: datetime.date) -> bytes:
        """The file with a version's heading written like those of its neighbours."""
        heading = self._heading_of(version)
        if not heading:
            return self.data
        text = self._with_title(heading, self._new_title(version, day))
        return self._file.encode(self._with_link_target(text, version))

    def renamed(self, old: str, new: str) -> bytes:
        """The file with another version in a section's heading, and in the targets of links to it."""
        heading = self._heading_of(old)
        if not heading:
            return self.data
        version = re.compile(rf"(?<![\d.]){re.escape(old)}(?![\w-]|\.\d)")
        text = self._with_title(heading, version.sub(new, heading.title))
        target = rf"(?<=[\r\n])\[(?:v?{re.escape(old)}|unreleased[^\]]*)\]: \S+"
        return self._file.encode(re.sub(target, lambda line: version.sub(new, line[0]), text, flags=re.I))

    def render(self, notes: Notes) -> str:
        """The text for these notes, in the style of the neighbouring sections. Each entry is one line."""
        return self.style(notes.version).render(notes) or NO_CHANGES

    def style(self, version: str) -> SectionStyle:
        """How the sections near a version are written. Its own section does not count."""
        model = self._heading_of(version) or self._model_heading(version)
        neighbours = [self._body(heading) for heading in self._neighbours(version)]
        return learn_style(neighbours, model.level + 1, self._inner_rule(model), rst=self.is_rst)

    def with_section(self, version: str, body: str, day: datetime.date) -> bytes:
        """The file with this text under a version's heading. A new heading copies its neighbours."""
        body = body.strip("\n") or NO_CHANGES
        existing = self._heading_of(version)
        gap = self._gap_below_heading(version)
        if existing:
            text = self._splice(existing.end, self._section_end(existing), f"{gap}{body}\n")
        else:
            start = self._place_for_new_section(version)
            section = f"{self._new_heading(version, day)}\n{gap}{body}\n"
            if start and self._lines[start - 1].strip():
                section = "\n" + section
            text = self._with_link_target(self._splice(start, start, section), version)
        return self._file.encode(text)

    def _with_title(self, heading: Heading, title: str) -> str:
        """The text with another title in a heading."""
        new = f"{_as_heading(title, heading)}\n".replace("\n", self._newline)
        return "".join([*self._lines[: heading.start], new, *self._lines[heading.end :]])

    def _unreleased_heading(self) -> Heading | None:
        level = max((heading.level for heading in self._releases), default=_USUAL_LEVEL)
        for heading in self._headings:
            if heading.level <= level and not heading.version and _UNRELEASED.search(heading.title):
                return heading
        return None

    def _splice(self, start: int, end: int, section: str) -> str:
        """The text with these lines replaced."""
        before = "".join(self._lines[:start])
        after = "".join(self._lines[end:])
        if before and not before.endswith(("\n", "\r")):
            section = "\n" + section
        if after and self._lines[end].strip():
            section += "\n"
        return before + section.replace("\n", self._newline) + after

    def _with_link_target(self, text: str, version: str) -> str:
        """Where headings are links, as `[1.2.0]` is, add the new one's target above that of its neighbour."""
        neighbour = self._model_heading(version)
        label = re.match(r"\[(v?)(\d[^\]]*)\]", neighbour.title)
        if not label or f"[{label[1]}{version}]:" in text or not _is_older(neighbour, version):
            return text
        target = re.search(rf"(?<=[\r\n]){re.escape(label[0])}: +(\S+)", text)
        if not target or label[2] not in target[1]:
            return text
        address = changelog_heading.moved_link(target[1], label[2], version)
        line = f"[{label[1]}{version}]: {address}{self._newline}"
        text = text[: target.start()] + line + text[target.start() :]
        since_neighbour = rf"(?<=[\r\n])(\[unreleased[^\]]*\]: \S*?){re.escape(label[2])}(?=\.\.\.)"
        return re.sub(since_neighbour, lambda match: match[1] + version, text, flags=re.I)

    def _release_headings(self) -> list[Heading]:
        """The headings of releases. One that only mentions a number, like `Python 3.12`, ranks below them."""
        numbered = [heading for heading in self._headings if heading.version]
        certain = [heading for heading in numbered if _STARTS_WITH_VERSION.match(heading.title)]
        level = min((heading.level for heading in certain or numbered), default=0)
        return [heading for heading in numbered if heading.level == level or heading in certain]

    def _heading_of(self, version: str) -> Heading | None:
        wanted = parse_version(version)
        for heading in self._releases:
            if wanted and heading.version and heading.version.rank == wanted.rank:
                return heading
        return next((heading for heading in self._headings if heading.title == version), None)  # a code name

    def _neighbours(self, version: str) -> list[Heading]:
        """The headings of the nearest other releases: the older ones first, and then the newer."""
        own = self._heading_of(version)
        others = [heading for heading in self._releases if heading != own]
        others.sort(key=lambda heading: heading.version or (), reverse=True)
        older = [heading for heading in others if _is_older(heading, version)]
        newer = others[: len(others) - len(older)]
        return [*older, *reversed(newer)][:_MAX_NEIGHBOURS]

    def _model_heading(self, version: str) -> Heading:
        """The heading whose level and rule a new one copies."""
        neighbours = self._neighbours(version)
        return neighbours[0] if neighbours else Heading(0, 0, _USUAL_LEVEL, "-" if self.is_rst else "", "")

    def _inner_rule(self, model: Heading) -> str:
        """The rule that the file already uses one level down, or else one that it does not use at all."""
        for heading in self._headings:
            if heading.level == model.level + 1 and len(heading.rule) == 1:
                return heading.rule
        used = {heading.rule for heading in (*self._headings, model)}
        return next((rule for rule in _RST_RULES if rule not in used), "'")

    def _gap_below_heading(self, version: str) -> str:
        """An empty line, unless the neighbours start their lists right below their headings."""
        bodies = [self._body(heading) for heading in self._neighbours(version)]
        first_lines = [body[0] if body else "" for body in bodies]
        is_tight = all(line.lstrip().startswith(("- ", "* ", "### ")) for line in first_lines)
        return "" if first_lines and is_tight else "\n"

    def _new_heading(self, version: str, day: datetime.date) -> str:
        return _as_heading(self._new_title(version, day), self._model_heading(version))

    def _new_title(self, version: str, day: datetime.date) -> str:
        titles = [heading.title for heading in self._neighbours(version)]
        return changelog_heading.title_like(titles, version, day)

    def _place_for_new_section(self, version: str) -> int:
        """The line above the first release that must come below it, or else after the last release."""
        is_oldest_first = self._is_oldest_first()
        for heading in self._releases:
            if _is_older(heading, version) != is_oldest_first:
                return self._start_with_anchor(heading)
        if self._releases:
            return self._section_end(self._releases[-1])
        return len(self._lines)

    def _is_oldest_first(self) -> bool:
        ranks = [heading.version.rank for heading in self._releases if heading.version]
        rising = sum(above < below for above, below in pairwise(ranks))
        return rising * 2 >= len(ranks) > 1

    def _start_with_anchor(self, heading: Heading) -> int:
        """An anchor just above a heading belongs to it."""
        for index in range(max(heading.start - 2, 0), heading.start):
            if self._lines[index].startswith((".. _", "<a ")):
                return index
        return heading.start

    def _body(self, heading: Heading) -> list[str]:
        return self._bare_lines[heading.end : self._section_end(heading)]

    def _section_end(self, own: Heading) -> int:
        """Another release's heading ends it at any level: some changelogs nest patch releases."""
        end = len(self._lines)
        for heading in self._headings:
            if heading.start > own.start and (heading.level <= own.level or heading in self._releases):
                end = heading.start
                break
        while end > own.end and _TRAILING.match(self._lines[end - 1]):
            end -= 1
        return end


def _looks_like_rst(name: str, lines: Sequence[str]) -> bool:
    """Whether a file such as `CHANGES.txt` has a release's heading in a form that Markdown lacks."""
    if name.lower().endswith((".md", ".markdown")):
        return False
    return any(heading.version and heading.rule not in ("=", "-") for heading in rst_headings(lines))


def _find_headings(lines: Sequence[str], *, rst: bool) -> list[Heading]:
    headings = rst_headings(lines) if rst else markdown_headings(lines)
    if any(heading.version for heading in headings):
        return headings
    return plain_headings(lines) or headings


def _as_heading(title: str, model: Heading) -> str:
    """A title with the markup of another heading."""
    if not model.rule:
        return f"{'#' * model.level} {title}".lstrip()
    rule = model.rule[0] * max(len(title), 4)
    has_overline = len(model.rule) > 1
    return f"{rule}\n{title}\n{rule}" if has_overline else f"{title}\n{rule}"


def _is_older(heading: Heading, version: str) -> bool:
    """Whether a heading is for an older release. Every release is older than a code name."""
    wanted = parse_version(version)
    return not heading.version or not wanted or heading.version.rank < wanted.rank


def _usual_line_end(text: str) -> str:
    if "\r" in text and "\n" not in text:
        return "\r"
    windows = text.count("\r\n")
    return "\r\n" if windows > text.count("\n") - windows else "\n"
