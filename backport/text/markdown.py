"""Text for GitHub's Markdown. Untrusted text, such as a title, must go through `text` or `code`."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backport.text import terminal
from backport.text.terminal import WIDTH

_JOINER = "\u2060"  # an invisible character, which breaks up a keyword without changing its look
# What GitHub or a bot acts on even after a backslash. Only a code span stops it.
_ACTIVE = re.compile(
    r"""
      @\S | \#\d | \bGH-\d            # a mention or a reference
    | :// | www\.                     # a link
    | (?<!:):[\w+-]{1,40}:(?!:)       # an emoji
    """,
    re.I | re.X,
)
# What a backslash turns into plain text.
_FORMATTING = re.compile(
    r"""
      [\\`*~]
    | (?<![^\W_])_ | _(?![^\W_])      # but not inside a word, as in max_size
    | <(?=.) | &(?=\#?\w{1,40};)      # HTML
    | \](?=\() | \[(?=[\^!])          # a link, an image, a footnote or an alert
    """,
    re.X,
)
# The character that would make a line a heading, quote, list item, rule, task or link definition.
_BLOCK_START = re.compile(
    r"^(?:(?=[#>]|[-+](?: |$)|[-=|: ]+$|\[[ xX]\]|\[[^\]]{0,999}\]:)|\d{1,9}(?=[.)](?: |$)))"
)
_ESCAPE_OR_BACKTICK = re.compile(r"\\([!-/:-@\[-`{-~])|(`+)(?!`)(.{1,1000}?)(?<!`)\2(?!`)")
_OPENING_PUNCTUATION = "(\"'"
_CLOSING_PUNCTUATION = ")\"'.,;!?"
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
_BACKTICKS = re.compile("(`+)")


class Piece(NamedTuple):
    """A part of a line: plain text, or the code between two fences."""

    text: str
    fence: str = ""


def split_code(line: str) -> list[Piece]:
    """The pieces of a line. A run of backticks that no equal run closes is plain text."""
    parts = _BACKTICKS.split(line)  # text, run, text, ..., text
    last_use = {parts[index]: index for index in range(1, len(parts), 2)}
    pieces = []
    plain = [parts[0]]
    index = 1
    while index < len(parts):
        run = parts[index]
        if run in ("`", "``", "```") and last_use[run] > index:  # a longer run is not meant as code
            closing = parts.index(run, index + 1)
            pieces += [Piece("".join(plain)), Piece("".join(parts[index + 1 : closing]), run)]
            plain = []
            index = closing
        else:
            plain.append(run)
        plain.append(parts[index + 1])
        index += 2
    pieces.append(Piece("".join(plain)))
    return [piece for piece in pieces if piece.text]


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


def fenced(value: str, width: int | None = None) -> str:
    """Like `unlinked`, for a block that bots read: it cannot end a fence of backticks, or be a command."""
    line = re.sub("`(?=``)", f"`{_JOINER}", unlinked(value, width))
    return re.sub(r"^(\s*)/", rf"\1{_JOINER}/", line)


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


def code_list(values: Iterable[str]) -> str:
    """Paths or other names, each as code. A list that is cut says so."""
    return terminal.short_list([code(value, WIDTH) for value in values])


def text(value: str, width: int | None = None) -> str:
    """One line that shows as it was typed. The author's inline code stays code.

    Formatting gets a backslash. A word that would mention, link or close something becomes a code span.
    """
    line = inert(value, width)
    has_math = line.count("$") > 1
    parts: list[str] = []
    for piece in split_code(line):
        if piece.fence:
            part = piece.fence + piece.text + piece.fence
        else:
            words = piece.text.split(" ")
            escaped = [_word(word, has_math=has_math) for word in words]
            if not parts and words[0].startswith("/"):  # a command to a bot
                escaped[0] = code(words[0])
            part = " ".join(escaped)
        if parts and parts[-1].endswith("`") and part.startswith("`"):
            parts.append(_JOINER)  # or the two fences would be read as one
        parts.append(part)
    return _BLOCK_START.sub(r"\g<0>\\", "".join(parts)) if parts else ""


def unescaped(line: str) -> str:
    """The value that `text` made this line of."""
    whole = split_code(line)
    if len(whole) == 1 and whole[0].fence:  # earlier releases put the whole value in a code span
        return whole[0].text.strip()
    return _ESCAPE_OR_BACKTICK.sub(_original, line).replace(f"`{_JOINER}", "`").replace(f"{_JOINER}`", "`")


def _original(match: re.Match[str]) -> str:
    if match[1]:
        return match[1]
    content = match[3].strip()
    is_ours = " " not in content and _ACTIVE.search(content)
    return content if is_ours else match[0]


def _word(word: str, *, has_math: bool) -> str:
    if not _ACTIVE.search(word) and not (has_math and "$" in word):
        return _FORMATTING.sub(r"\\\g<0>", word)
    start = len(word) - len(word.lstrip(_OPENING_PUNCTUATION))
    end = len(word.rstrip(_CLOSING_PUNCTUATION))
    if word.count("(", start, end) > word.count(")", start, end) and word[end:].startswith(")"):
        end += 1
    return word[:start] + code(word[start:end]) + word[end:]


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
