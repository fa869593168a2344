"""Escapes outside text for the other formats: the JSON of `--json`, reStructuredText, CSV and HTML."""

import html
import json
import re

from backport.model import Json
from backport.text import terminal
from backport.text.markdown import split_code

SCHEMA = 1  # of the JSON. It changes only if a key goes, or gets another meaning.
_SURROGATE = re.compile("[\ud800-\udfff]")  # how Python keeps a byte that was not UTF-8

# Inline markup, a link, or the `::` that would start a literal block.
_RST_INLINE = re.compile(r"[\\`*|<>@]|_(?![^\W_])|:(?=//|:$)")
# A bullet, a field or the like at the start, or the `.` or `)` that would start a numbered list.
_RST_BLOCK_START = re.compile(r"^(?:(?=[^\w\\`\[])|\w{1,9}(?=[.)] ))")


def valid(text: str) -> str:
    """The text with U+FFFD for each byte that was not UTF-8."""
    return _SURROGATE.sub("\ufffd", text)


def document(content: Json, indent: int | None = 2) -> str:
    """A report as JSON. It is ASCII, and has nothing that a workflow runner would take for a command."""
    text = json.dumps(_with_valid_text({"schema": SCHEMA, **content}), indent=indent)
    return text.replace("##[", "#\\u0023[")


def _with_valid_text(value: object) -> object:
    """A copy of a JSON value, with `valid` applied to every string in it."""
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {_with_valid_text(key): _with_valid_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_valid_text(inner) for inner in value]
    return value


def rst_text(value: str) -> str:
    """One line that shows as it was typed. The author's inline code stays code."""
    pieces = split_code(terminal.text(value).strip())
    line = ""
    for index, piece in enumerate(pieces):
        if not piece.fence or "`" in piece.text or not piece.text.strip():
            line += _RST_INLINE.sub(r"\\\g<0>", piece.fence + piece.text + piece.fence)
            continue
        # Inline markup must stand apart. An escaped space does that, and is not shown.
        if line and line[-1] not in " /":
            line += "\\ "
        line += f"``{piece.text.strip()}``"
        if index + 1 < len(pieces) and pieces[index + 1].text[0] not in " /.,;)":
            line += "\\ "
    return _RST_BLOCK_START.sub(r"\g<0>\\", line) if line else ""


def csv_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = terminal.text(value)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def html_text(value: str) -> str:
    return html.escape(terminal.text(value))
