"""Text for GitHub's Markdown. Whatever came from outside goes through `text` or `code`."""

import re
from collections.abc import Sequence

from backport.views.text import terminal

_JOINER = "\u2060"  # invisible
_ACTIVE = re.compile(r"[\\`*_~\[\]<>&|@#$]|://|www\.|\bGH-\d|:[\w+-]{1,40}:|^[-+=/]|^\d{1,9}[.)] ", re.I)
_SKIP_CI = re.compile(r"(\[|\*\*\*)(?=(?:skip[ -]\w{1,20}|\w{1,20}[ -]skip|no[ -]ci)\]|NO_CI\*\*\*)", re.I)
_SKIP_CHECKS = re.compile(r"^skip-checks: ?true", re.I | re.M)


def skips_ci(message: str) -> bool:
    """Whether CI passes over a branch whose tip has this commit message."""
    return bool(_SKIP_CI.search(message) or _SKIP_CHECKS.search(message))


def inert(value: str, width: int | None = None) -> str:
    """One line that does nothing in a commit message, where titles and bodies end up after a squash."""
    line = _SKIP_CI.sub(rf"\1{_JOINER}", terminal.text(value, width))
    return line.replace("<!--", f"<{_JOINER}!--").strip()


def code(value: str, width: int | None = None) -> str:
    """A code span: GitHub links, pings and closes nothing from inside one."""
    line = inert(value, width)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    pad = " " if "`" in line or line.endswith("\\") else ""
    return f"{fence}{pad}{line}{pad}{fence}" if line else ""


def text(value: str, width: int | None = None) -> str:
    """The value as it is when that is harmless, else as a code span."""
    line = inert(value, width)
    return code(line) if _ACTIVE.search(line) else line


def row(cells: Sequence[str]) -> str:
    """A table row, of cells that are already safe. A pipe would end its cell even inside a code span."""
    escaped = (cell.replace("\\|", f"\\{_JOINER}|").replace("|", "\\|") for cell in cells)
    return "| " + " | ".join(escaped) + " |"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Unpadded, since a body's size is limited."""
    return "\n".join([row(headers), "|" + "---|" * len(headers), *map(row, rows)])
