"""Escapes outside text for the other formats of release notes: reStructuredText, CSV and HTML."""

import html
import re

from backport.views.text import terminal

# Inline markup, a bullet at the start, or the `.` or `)` that would start a numbered list.
_RST_MARKUP = re.compile(r"[\\`*_|\[\]<>:@]|^\W|(?<=^\w)[.)]|(?<=^\w\w)[.)]")


def rst_text(value: str) -> str:
    return _RST_MARKUP.sub(r"\\\g<0>", terminal.text(value).strip())


def csv_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = terminal.text(value)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def html_text(value: str) -> str:
    return html.escape(terminal.text(value))
