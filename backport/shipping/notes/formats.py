"""Renders release notes: in the built-in formats, or with a project's own template."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backport.errors import UsageError
from backport.model import Json
from backport.shipping.notes.entry import Entry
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
            "title": escape(entry.title) + remark(entry),
            "author": escape(entry.author),
            "labels": escape(", ".join(entry.labels)),
            "date": entry.date,
            "release-commit": entry.release_commit[:10],
            "backport-pr": f"#{entry.backport_pr}" if entry.backport_pr else "",
            "section": escape(entry.section),
        }
        rows.append([cells[name] for name in columns])
    return rows


def remark(entry: Entry) -> str:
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
