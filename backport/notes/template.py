"""Release notes from the user's own Jinja template."""

from pathlib import Path

from backport import textfile
from backport.errors import UsageError
from backport.model import Json
from backport.notes.entry import Entry
from backport.notes.formats import Escape, Notes
from backport.views.text import markdown, other_formats, terminal

_ESCAPES: dict[str, Escape] = {
    ".md": markdown.text,
    ".rst": other_formats.rst_text,
    ".csv": other_formats.csv_text,
    ".html": other_formats.html_text,
    ".htm": other_formats.html_text,
    ".xml": other_formats.html_text,
}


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
