"""Renders release notes: in the built-in formats, with a template, or in the style of a changelog."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from rich.cells import cell_len

from backport.changelog.entries import BULLET, Body, Group
from backport.changelog.headings import Markup
from backport.changelog.sections import Changelog
from backport.errors import UsageError
from backport.kinds import Kind
from backport.model import Json
from backport.shipping.notes.entry import SECTIONS, Entry, section_named
from backport.text import files as textfile
from backport.text import markdown, marks, other_formats, terminal

Escape = Callable[[str], str]
CONTRIBUTORS = "Contributors"
FORMATS = ("table", "markdown", "rst", "csv", "json")
_USUAL_COLUMNS = ("commit", "pr", "title")
# The heading of each column, by its name in --columns.
COLUMNS = {
    **dict(zip(_USUAL_COLUMNS, marks.TABLE_COLUMNS, strict=True)),
    "author": "Author",
    "labels": "Labels",
    "date": "Date",
    "release-commit": "Release Commit",
    "backport-pr": "Backport PR",
    "section": "Section",
}

_ESCAPES: dict[str, Escape] = {
    ".md": markdown.text,
    ".rst": other_formats.rst_text,
    ".csv": other_formats.csv_text,
    ".html": other_formats.html_text,
    ".htm": other_formats.html_text,
    ".xml": other_formats.html_text,
}

_KIND_TAG = re.compile(r"\[([A-Z][A-Z ]{2,20})\] ")  # [BUGFIX]
_BARE_REFERENCE = re.compile(r"(?<!,) #\d+$")
_RST_RULES = "-~^+*"
_MARKUP_ESCAPES = {
    Markup.MARKDOWN: markdown.text,
    Markup.RST: other_formats.rst_text,
    Markup.PLAIN: terminal.text,
}
_ABOUT_PEOPLE = re.compile(r"contributors|authors|thanks|credits", re.I)


@dataclass(frozen=True)
class Notes:
    """The release notes of one version, before they are rendered."""

    version: str
    entries: list[Entry]
    sections: list[str]
    contributors: list[str]
    upstream: str = ""  # the repository of the source's PRs, if that is another

    def pr(self, entry: Entry) -> str:
        """How to refer to an entry's pull request, or nothing if it has none."""
        if not entry.pr:
            return ""
        repository = self.upstream if entry.evidence else ""
        return f"{repository}#{entry.pr}"

    def grouped(self) -> list[tuple[str, list[Entry]]]:
        """Each section's title and entries."""
        groups: dict[str, list[Entry]] = {title: [] for title in self.sections}
        for entry in self.entries:
            if entry.section in groups:
                groups[entry.section].append(entry)
        return list(groups.items())


def choose_columns(given: Sequence[str]) -> list[str]:
    """The three usual columns, and then those of --columns."""
    columns = list(_USUAL_COLUMNS)
    for word in ",".join(given).split(","):
        name = re.sub("[_ ]", "-", word.strip().lower())
        if name and name not in COLUMNS:
            raise UsageError(
                f"--columns {name}: there is no such column.", f"Choose from {', '.join(COLUMNS)}."
            )
        if name and name not in columns:
            columns.append(name)
    return columns


def as_table(notes: Notes, columns: Sequence[str]) -> str:
    rows = _rows(notes, columns, lambda value: markdown.escape_pipes(markdown.text(value)))
    return terminal.table([COLUMNS[name] for name in columns], rows, "github")


def as_csv(notes: Notes, columns: Sequence[str]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(COLUMNS[name] for name in columns)
    writer.writerows(_rows(notes, columns, other_formats.csv_text))
    return output.getvalue().removesuffix("\n")


def _rows(notes: Notes, columns: Sequence[str], escape: Escape) -> list[list[str]]:
    rows = []
    for entry in notes.entries:
        cells = {
            "commit": entry.commit[:10],
            "pr": notes.pr(entry),
            "title": escape(entry.title) + _remark(entry),
            "author": escape(entry.author),
            "labels": escape(", ".join(entry.labels)),
            "date": entry.date,
            "release-commit": entry.release_commit[:10],
            "backport-pr": f"#{entry.backport_pr}" if entry.backport_pr else "",
            "section": escape(entry.section),
        }
        rows.append([cells[name] for name in columns])
    return rows


def _remark(entry: Entry) -> str:
    """What follows an entry that is not complete, or not merged yet."""
    text = ""
    # A change that was found by most of its lines was adapted. To a reader, that is all of it.
    if entry.partial and entry.evidence != "content":
        text += " (in part)"
    if entry.pending:
        text += " (pending)"
    return text


def from_template(notes: Notes, path: Path) -> str:
    """Values are escaped for the kind of file that the template's name shows, as in `notes.html.j2`."""
    from jinja2 import StrictUndefined, TemplateError  # slow to import, and only --template needs it
    from jinja2.sandbox import SandboxedEnvironment

    values = _values(notes, _escape_for(path))
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        return environment.from_string(textfile.read_text(path)).render(values).rstrip("\n")
    except (TemplateError, ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        hint = f"It is a Jinja template, and gets {', '.join(values)}."
        raise UsageError(f"The template {path}{line} failed: {error}", hint) from None


def _escape_for(path: Path) -> Escape:
    for suffix in path.suffixes:
        if suffix.lower() in _ESCAPES:
            return _ESCAPES[suffix.lower()]
    return terminal.text


def _values(notes: Notes, escape: Escape) -> Json:
    def escaped(entry: Entry) -> Json:
        return {
            **entry.to_json(),
            "title": escape(entry.title),
            "author": escape(entry.author),
            "section": escape(entry.section),
            "labels": list(map(escape, entry.labels)),
        }

    sections = [
        {"title": escape(title), "entries": list(map(escaped, own))} for title, own in notes.grouped()
    ]
    return {
        "version": escape(notes.version),
        "entries": list(map(escaped, notes.entries)),
        "sections": sections,
        "contributors": list(map(escape, notes.contributors)),
    }


# Sections, in the style of a changelog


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
        return f"{self.bullet}{tag}{self._escape(title)} {reference}{_remark(entry)}"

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
        return _MARKUP_ESCAPES[self.markup](text)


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
    if other := own_titles.get(SECTIONS[Kind.UNKNOWN]):
        own_titles.setdefault(SECTIONS[Kind.CHORE], other)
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
