"""Learns how a changelog writes its sections, and writes notes in the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from rich.cells import cell_len

from backport.changelog.entries import BULLET, Body, Group
from backport.changelog.headings import Markup
from backport.changelog.sections import Changelog
from backport.shipping.notes.entry import MAINTENANCE, OTHER, Entry, section_named
from backport.shipping.notes.formats import CONTRIBUTORS, Notes, remark
from backport.text import markdown, other_formats, terminal

_KIND_TAG = re.compile(r"\[([A-Z][A-Z ]{2,20})\] ")  # [BUGFIX]
_BARE_REFERENCE = re.compile(r"(?<!,) #\d+$")
_RST_RULES = "-~^+*"
_ESCAPES = {Markup.MARKDOWN: markdown.text, Markup.RST: other_formats.rst_text, Markup.PLAIN: terminal.text}
_ABOUT_PEOPLE = re.compile(r"contributors|authors|thanks|credits", re.I)


@dataclass(frozen=True)
class SectionStyle:
    """How the text under a version's heading is written. The defaults are for a new file."""

    level: int = 2  # of a sub-heading
    rule: str = "-"  # under a sub-heading in reStructuredText
    markup: Markup = Markup.MARKDOWN
    bullet: str = "- "
    bare_references: bool = False  # `#12`, and not `(#12)`
    grouped: bool = True  # whether there are sub-headings
    heading: tuple[str, str] | None = None  # the text around a sub-heading's title, if it is unusual
    gap: bool = True  # whether an empty line follows a sub-heading
    titles: Mapping[str, str] = field(default_factory=dict)  # the file's name for each of our sections
    kind_tags: Mapping[str, str] = field(default_factory=dict)  # or its tag for each, such as `BUGFIX`
    contributors: str | None = CONTRIBUTORS  # the title of that list, if the file has one

    def render(self, notes: Notes) -> str:
        """The notes in this style. Each entry is one line. Empty if there are none."""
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
        elif self.markup is not Markup.MARKDOWN:
            text = f"{title}\n{self.rule * max(cell_len(title), 4)}"
        else:
            text = f"{'#' * self.level} {title}"
        return text + ("\n\n" if self.gap else "\n")

    def _escape(self, text: str) -> str:
        return _ESCAPES[self.markup](text)


def learn_style(changelog: Changelog, version: str) -> SectionStyle:
    """How the sections near a version are written. Its own section does not count."""
    model = (changelog.find(version) or changelog.model(version)).heading
    inner = [
        each.rule for each in changelog.headings if each.level == model.level + 1 and len(each.rule) == 1
    ]
    unused = [rule for rule in _RST_RULES if all(each.rule != rule for each in (*changelog.headings, model))]
    is_plain = changelog.markup is Markup.PLAIN
    style = SectionStyle(model.level + 1, [*inner, *unused, "'"][0], changelog.markup, grouped=not is_plain)
    bodies = [changelog.body(section) for section in changelog.neighbours(version)]
    listed = [body for body in bodies if any(group.bullets for group in body.groups)]
    bullets = [match for body in listed for _, entry in body.items() if (match := BULLET.match(entry.text))]
    if not bullets:
        return style
    items = [match.string[match.end() :].partition("\n")[0] for match in bullets]
    bare = sum(bool(_BARE_REFERENCE.search(item)) for item in items)
    style = replace(
        style, bullet=bullets[0][0], bare_references=bare * 2 > len(items), kind_tags=_kind_tags(items)
    )
    return _with_sub_headings(style, listed)


def _kind_tags(items: Sequence[str]) -> dict[str, str]:
    """The most used tag for each section, if most entries start with one."""
    tags = Counter(match[1] for match in map(_KIND_TAG.match, items) if match)
    if tags.total() * 2 <= len(items):
        return {}
    return _by_section(tag for tag, _ in tags.most_common())


def _with_sub_headings(style: SectionStyle, bodies: Sequence[Body]) -> SectionStyle:
    """The style with the form and the titles of the sub-headings, if most sections have some."""
    found = [[group for group in body.groups[1:] if _is_category(group)] for body in bodies]
    groups = list(chain.from_iterable(found))
    if sum(map(bool, found)) * 2 < len(bodies):
        return replace(style, grouped=False)
    model = next(filter(None, found))[-1]
    before, _, after = model.heading.strip("\n").partition(model.title)
    titles = [group.title for group in groups]
    own_titles = _by_section(title for title, _ in Counter(titles).most_common())
    if OTHER in own_titles:
        own_titles.setdefault(MAINTENANCE, own_titles[OTHER])
    is_underlined = "\n" in after
    return replace(
        style,
        grouped=True,
        rule=after[-1] if is_underlined else style.rule,
        heading=None if is_underlined else (before, after),
        gap=model.heading.endswith("\n\n"),
        titles=own_titles,
        contributors=next(filter(_ABOUT_PEOPLE.search, titles), None),
    )


def _is_category(group: Group) -> bool:
    """A line that ends with a colon may only introduce a list."""
    return not group.heading.rstrip().endswith(":") or bool(section_named(group.title))


def _by_section(names: Iterable[str]) -> dict[str, str]:
    """The first of these names that means each of our sections."""
    by_section: dict[str, str] = {}
    for name in names:
        section = section_named(name)
        if section:
            by_section.setdefault(section, name)
    return by_section
