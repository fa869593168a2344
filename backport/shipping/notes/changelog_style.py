"""Learns how a changelog writes its sections, and writes notes in the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from rich.cells import cell_len

from backport.shipping.notes.entry import MAINTENANCE, OTHER, Entry, section_named
from backport.shipping.notes.formats import CONTRIBUTORS, Notes, remark
from backport.text import markdown, other_formats
from backport.text.headings import Heading, markdown_headings, rst_headings

_BULLET = re.compile(r"( {0,3}[-*+] {1,4})(?=\S)")
_KIND_TAG = re.compile(r"\[([A-Z][A-Z ]{2,20})\] ")  # [BUGFIX]
_BARE_REFERENCE = re.compile(r"(?<!,) #\d+$")
_CLOSING_HASHES = re.compile(r" #+$")
_BOLD_LABEL = re.compile(r"(\*\*)([A-Z][\w ]{2,30})(:?\*\*:?)|()([A-Z][\w ]{2,30})(:)")
_ABOUT_PEOPLE = re.compile(r"contributors|authors|thanks|credits", re.I)


@dataclass(frozen=True)
class SectionStyle:
    """How the text under a version's heading is written. The defaults are for a new file."""

    level: int  # of a sub-heading
    rule: str  # under a sub-heading in reStructuredText
    rst: bool = False
    bullet: str = "- "
    bare_references: bool = False  # `#12`, and not `(#12)`
    grouped: bool = True  # whether there are sub-headings
    heading: tuple[str, str] | None = None  # the text around a sub-heading's title, if it is unusual
    gap: bool = True  # whether an empty line follows a sub-heading
    titles: Mapping[str, str] = field(default_factory=dict)  # the file's name for each of our sections
    kind_tags: Mapping[str, str] = field(default_factory=dict)  # or its tag for each, such as `BUGFIX`
    contributors: str | None = CONTRIBUTORS  # the title of that list, if the file has one

    def render(self, notes: Notes) -> str:
        """The notes in this style. Empty if they have no entries."""
        groups: dict[str, list[str]] = {}
        for section, entries in notes.grouped():
            lines = groups.setdefault(self.titles.get(section, section), [])
            lines += [self._entry_line(notes, entry) for entry in entries]
        if not self.grouped:
            return "\n".join(chain.from_iterable(groups.values()))
        if self.contributors:
            groups[self.contributors] = [self.bullet + self._escape(name) for name in notes.contributors]
        blocks = [self._sub_heading(title) + "\n".join(lines) for title, lines in groups.items() if lines]
        return "\n\n".join(blocks)

    def _entry_line(self, notes: Notes, entry: Entry) -> str:
        title = entry.title
        tag = ""
        own_tag = _KIND_TAG.match(title)
        if self.kind_tags and own_tag:
            tag, title = own_tag[0], title[own_tag.end() :]
        elif entry.section in self.kind_tags:
            tag = f"[{self.kind_tags[entry.section]}] "
        reference = notes.pr(entry) or entry.commit[:10]
        if not self.bare_references:
            reference = f"({reference})"
        return f"{self.bullet}{tag}{self._escape(title)} {reference}{remark(entry)}"

    def _sub_heading(self, title: str) -> str:
        title = self._escape(title)
        if self.heading:
            text = title.join(self.heading)
        elif self.rst:
            text = f"{title}\n{self.rule * max(cell_len(title), 4)}"
        else:
            text = f"{'#' * self.level} {title}"
        return text + ("\n\n" if self.gap else "\n")

    def _escape(self, text: str) -> str:
        return other_formats.rst_text(text) if self.rst else markdown.text(text)


def learn_style(neighbours: Sequence[Sequence[str]], level: int, rule: str, *, rst: bool) -> SectionStyle:
    """The style of these sections, each given as its lines, nearest first."""
    style = SectionStyle(level, rule, rst)
    listed = [lines for lines in neighbours if any(map(_BULLET.match, lines))]
    if not listed:
        return style
    bullets = [match for match in map(_BULLET.match, listed[0]) if match]
    marker = min((bullet[1] for bullet in bullets), key=lambda text: len(text) - len(text.lstrip()))
    items: list[str] = []
    for lines in listed:
        items += [_BULLET.sub("", line, count=1) for line in lines if _BULLET.match(line)]
    bare = sum(bool(_BARE_REFERENCE.search(item)) for item in items)
    style = replace(style, bullet=marker, bare_references=bare * 2 > len(items), kind_tags=_kind_tags(items))
    return _with_sub_headings(style, listed)


def _kind_tags(items: Sequence[str]) -> dict[str, str]:
    """The most used tag for each section, if most entries start with one."""
    tags = Counter(match[1] for match in map(_KIND_TAG.match, items) if match)
    if tags.total() * 2 <= len(items):
        return {}
    return _by_section(tag for tag, _ in tags.most_common())


def _with_sub_headings(style: SectionStyle, sections: Sequence[Sequence[str]]) -> SectionStyle:
    """The style with the form and the titles of the sub-headings, if most sections have some."""
    found = [_sub_headings(lines, rst=style.rst) for lines in sections]
    if sum(map(bool, found)) * 2 < len(sections):
        return replace(style, grouped=False)
    lines, headings = next(pair for pair in zip(sections, found, strict=True) if pair[1])
    model = headings[-1]
    around = None
    if not model.rule:
        before, _, after = lines[model.start].partition(model.title)
        around = (before, after)
    titles = [heading.title for heading in chain.from_iterable(found)]
    own_titles = _by_section(title for title, _ in Counter(titles).most_common())
    if OTHER in own_titles:
        own_titles.setdefault(MAINTENANCE, own_titles[OTHER])
    return replace(
        style,
        heading=around,
        gap=not "".join(lines[model.end : model.end + 1]).strip(),
        titles=own_titles,
        contributors=next(filter(_ABOUT_PEOPLE.search, titles), None),
    )


def _sub_headings(lines: Sequence[str], *, rst: bool) -> list[Heading]:
    """Real headings, or else lines such as `**Fixes**` and `BUG FIXES:` that name a kind of change."""
    headings = rst_headings(lines) if rst else markdown_headings(lines)
    if headings:
        return [heading._replace(title=_CLOSING_HASHES.sub("", heading.title)) for heading in headings]
    for index, line in enumerate(lines):
        label = _BOLD_LABEL.fullmatch(line.rstrip())
        if label and section_named(label[2] or label[5]):
            headings.append(Heading(index, index + 1, 0, "", label[2] or label[5]))
    return headings


def _by_section(names: Iterable[str]) -> dict[str, str]:
    """The first of these names that means each of our sections."""
    by_section: dict[str, str] = {}
    for name in names:
        section = section_named(name)
        if section:
            by_section.setdefault(section, name)
    return by_section
