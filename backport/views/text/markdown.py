"""Text for GitHub's Markdown. Untrusted text, such as a title, must go through `text` or `code`."""

import re
from collections.abc import Sequence

from backport.views.text import terminal

_JOINER = "\u2060"  # an invisible character, which breaks up a keyword without changing its look
_MARKUP = re.compile(
    r"""
      [\\`*_~\[\]<>&|@\#$]      # formatting, HTML, a mention, a reference or math
    | :// | www\.               # a link
    | \bGH-\d                   # a reference
    | :[\w+-]{1,40}:            # an emoji
    | ^[-+=/] | ^\d{1,9}[.)][ ] # a list item, an underline or a command to a bot
    """,
    re.I | re.X,
)
# The opening bracket of `[skip ci]`, `[ci skip]`, `[no ci]` and the like, or the start of `***NO_CI***`.
_SKIP_CI = re.compile(r"(\[|\*\*\*)(?=(?:skip[ -]\w{1,20}|\w{1,20}[ -]skip|no[ -]ci)\]|NO_CI\*\*\*)", re.I)
# The first part of what means something to GitHub, a CI bot or `backport`.
_MEANINGFUL = re.compile(
    r"""
      \#(?=\d) | GH(?=-\d) | @(?=\w) | :(?=//)      # a reference, a mention or a link
    | [0-9a-f]{6}(?=[0-9a-f])                      # a SHA
    | cherry(?=.?pick) | back(?=.?port) | Commit(?=\ ID) | reverts(?=\ )
    | \w-by(?=:) | checks(?=:)                     # a trailer
    | <(?=!--) | ~(?=~~)                           # a mark, or the end of the fence
    """,
    re.I | re.X,
)
_SKIP_CHECKS_TRAILER = re.compile(r"^skip-checks: ?true", re.I | re.M)


def skips_ci(message: str) -> bool:
    """Whether CI skips a branch whose tip has this commit message."""
    return bool(_SKIP_CI.search(message) or _SKIP_CHECKS_TRAILER.search(message))


def inert(value: str, width: int | None = None) -> str:
    """One line that neither skips CI nor opens an HTML comment.

    That matters because a squash merge copies titles and bodies into a commit message.
    """
    line = terminal.text(value, width)
    line = _SKIP_CI.sub(rf"\1{_JOINER}", line)
    return line.replace("<!--", f"<{_JOINER}!--").strip()


def unlinked(value: str, width: int | None = None) -> str:
    """One line for a fenced block, with its indentation. It names no commit, PR or person.

    In a description the fence sees to that. But a squash merge copies the line into a commit message.
    """
    line = terminal.text(value.expandtabs(4), width).rstrip()
    line = _SKIP_CI.sub(rf"\1{_JOINER}", line)
    return _MEANINGFUL.sub(rf"\g<0>{_JOINER}", line)


def code(value: str, width: int | None = None) -> str:
    """A code span. Inside one, GitHub makes no links, notifies nobody and closes no issues."""
    line = inert(value, width)
    if not line:
        return ""
    longest_run = max(map(len, re.findall("`+", line)), default=0)
    fence = "`" * (longest_run + 1)
    if longest_run or line.endswith("\\"):
        line = f" {line} "
    return f"{fence}{line}{fence}"


def text(value: str, width: int | None = None) -> str:
    """The value as plain text if it has no markup, and else as a code span."""
    line = inert(value, width)
    return code(line) if _MARKUP.search(line) else line


def row(cells: Sequence[str]) -> str:
    """A table row. The cells must already be escaped, apart from their pipes."""
    return "| " + " | ".join(map(escape_pipes, cells)) + " |"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table in the format of our PR bodies, which are stored and extended row by row.

    It has no padding, since the size of a body is limited. For an aligned table, see `terminal.table`.
    """
    rule = "|" + "---|" * len(headers)
    return "\n".join([row(headers), rule, *map(row, rows)])


def escape_pipes(cell: str) -> str:
    """A pipe would end its cell even inside a code span."""
    cell = cell.replace("\\|", f"\\{_JOINER}|")  # or that backslash would escape the one that we add
    return cell.replace("|", "\\|")
