"""Release notes as a table, Markdown, reStructuredText, CSV or the user's own template."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backport import marks, textfile
from backport.errors import UsageError
from backport.model import Json
from backport.notes.entry import Entry
from backport.views.text import markdown, terminal

Escape = Callable[[str], str]
FORMATS = ("table", "markdown", "rst", "csv", "json")
COLUMNS = {
    **dict(zip(("commit", "pr", "title"), marks.TABLE_COLUMNS, strict=True)),
    "author": "Author",
    "labels": "Labels",
    "date": "Date",
    "release-commit": "Release Commit",
    "backport-pr": "Backport PR",
    "section": "Section",
}
_RST_ACTIVE = re.compile(r"[\\`*_|\[\]<>:@]|^\W|(?<=^\w)[.)]|(?<=^\w\w)[.)]")


@dataclass(frozen=True)
class Notes:
    version: str
    entries: list[Entry]
    sections: list[str]
    contributors: list[str]
    upstream: str = ""  # the repository of the source's PRs, if that is another

    def pr(self, entry: Entry) -> str:
        return f"{self.upstream if entry.evidence else ''}#{entry.pr}" if entry.pr else ""

    def grouped(self) -> list[tuple[str, list[Entry]]]:
        return [(title, [e for e in self.entries if e.section == title]) for title in self.sections]


def choose_columns(given: Sequence[str]) -> list[str]:
    """The three usual columns, and then those asked for."""
    names = [re.sub("[_ ]", "-", name.strip().lower()) for value in given for name in value.split(",")]
    for name in filter(None, names):
        if name not in COLUMNS:
            raise UsageError(
                f"--columns {name}: there is no such column.", f"Choose from {', '.join(COLUMNS)}."
            )
    return list(dict.fromkeys(filter(None, ["commit", "pr", "title", *names])))


def rst_text(value: str) -> str:
    return _RST_ACTIVE.sub(r"\\\g<0>", terminal.text(value).strip())


def csv_text(value: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    line = terminal.text(value)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def _remark(entry: Entry) -> str:
    """A change that was found by most of its lines was adapted, and is no part for a reader."""
    return " (in part)" * (entry.partial and entry.evidence != "content") + " (pending)" * entry.pending


def _rows(notes: Notes, columns: Sequence[str], escape: Escape) -> list[list[str]]:
    def cells(entry: Entry) -> dict[str, str]:
        return {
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

    return [[row[name] for name in columns] for row in map(cells, notes.entries)]


def as_table(notes: Notes, columns: Sequence[str]) -> str:
    rows = _rows(notes, columns, lambda value: markdown.row([markdown.text(value)])[2:-2])
    return terminal.table([COLUMNS[name] for name in columns], rows, "github")


def as_csv(notes: Notes, columns: Sequence[str]) -> str:
    output = io.StringIO()
    header = [COLUMNS[name] for name in columns]
    csv.writer(output, lineterminator="\n").writerows([header, *_rows(notes, columns, csv_text)])
    return output.getvalue().removesuffix("\n")


def _in_sections(notes: Notes, heading: Escape, escape: Escape) -> str:
    def line(entry: Entry) -> str:
        return f"- {escape(entry.title)} ({notes.pr(entry) or entry.commit[:10]}){_remark(entry)}"

    blocks = [(title, list(map(line, entries))) for title, entries in notes.grouped()]
    blocks.append(("Contributors", [f"- {escape(name)}" for name in notes.contributors]))
    return "\n\n".join("\n".join([heading(escape(title)), "", *lines]) for title, lines in blocks if lines)


def as_markdown(notes: Notes, level: int = 2) -> str:
    return _in_sections(notes, lambda title: f"{'#' * level} {title}", markdown.text)


def as_rst(notes: Notes, rule: str = "-") -> str:
    from rich.cells import cell_len

    return _in_sections(notes, lambda title: f"{title}\n{rule * max(cell_len(title), 4)}", rst_text)


def from_template(notes: Notes, path: Path) -> str:
    """Values are escaped for the kind of file that the template's name tells, as in `notes.html.j2`."""
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    escapes: dict[str, Escape] = {".md": markdown.text, ".rst": rst_text, ".csv": csv_text}
    escapes |= dict.fromkeys((".html", ".htm", ".xml"), lambda value: html.escape(terminal.text(value)))
    escape = next(filter(None, map(escapes.get, map(str.lower, path.suffixes))), terminal.text)

    def shown(entry: Entry) -> Json:
        texts = {key: escape(getattr(entry, key)) for key in ("title", "author", "section")}
        return {**entry.to_json(), **texts, "labels": list(map(escape, entry.labels))}

    values = {
        "version": escape(notes.version),
        "entries": list(map(shown, notes.entries)),
        "sections": [
            {"title": escape(title), "entries": list(map(shown, own))} for title, own in notes.grouped()
        ],
        "contributors": list(map(escape, notes.contributors)),
    }
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        return environment.from_string(textfile.read_text(path)).render(values).rstrip("\n")
    except (TemplateError, ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        hint = f"It is a Jinja template, and gets {', '.join(values)}."
        raise UsageError(f"The template {path}{line} failed: {error}", hint) from None
