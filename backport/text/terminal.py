"""Text for terminals and workflow logs. Untrusted text, such as a title, must go through `text`."""

import re
import shlex
from collections.abc import Sequence

# Control characters, line separators, overrides of the text direction, and bytes that were not UTF-8.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.M)  # the first colon of a line like `::error::`
_STYLE_CODE = re.compile(r"\x1b\[\d+m")
_LINK_CODE = re.compile(r"\x1b\]8;;[^\x1b]*\x1b\\")
_PLAIN_URL = re.compile(r"https?://[!-~]+")
_BAR_WIDTH = 20  # columns, which leaves room for a message beside it in 80

# Every report and message is cut by these sizes.
MAX_LISTED = 20  # names in a message: more are not read
FEW = 3  # examples on a line that is read at a glance
SCREEN = 40  # lines of a diff or of a command's output
WIDTH = 200  # characters of a title, path or remark, so that no one of them can fill a page
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def text(value: object, width: int | None = None) -> str:
    """One line without control characters or workflow commands, cut to at most `width` characters."""
    line = _CONTROL.sub(_replace_control, str(value))
    line = line.replace("##[", "## [")
    if width is not None and len(line) > width:
        return line[: width - 1] + "…"
    return line


def _replace_control(match: re.Match[str]) -> str:
    return " " if match[0] in "\t\r\n" else "\ufffd"


def lines(value: str) -> str:
    """Like `text`, but keeps line ends and tabs."""
    safe_lines = []
    for line in value.split("\n"):
        safe_lines.append("\t".join(map(text, line.split("\t"))))
    return "\n".join(safe_lines)


def log_safe(output: str) -> str:
    """Break up anything that a workflow runner would take for a command."""
    return _WORKFLOW_COMMAND.sub(r"\1: ", output).replace("##[", "## [")


def style(value: str, name: str) -> str:
    """Colour a text. `cli.output.emit` removes the colour again unless it prints to a terminal."""
    return f"\x1b[{_STYLES[name]}m{value}\x1b[0m" if value else ""


def unstyled(value: str) -> str:
    """Remove what `style` and `link` added."""
    return _STYLE_CODE.sub("", without_links(value))


def link(value: str, url: str | None) -> str:
    """Make a text a hyperlink. `cli.output.emit` removes the link again unless it prints to a terminal."""
    if not value or not url or not _PLAIN_URL.fullmatch(url):
        return value
    return f"\x1b]8;;{url}\x1b\\{value}\x1b]8;;\x1b\\"


def without_links(value: str) -> str:
    return _LINK_CODE.sub("", value)


def command(*words: object) -> str:
    """A command line that is safe to paste. For our own commands, see `command_line.backport_command`."""
    return text(shlex.join(map(str, words)))


def count(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as `1 file` or `2 files`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {plural or noun + 's'}"


def progress_bar(done: int, total: int) -> str:
    """Such as `[#####---------------] 250/1000`."""
    filled = "#" * (_BAR_WIDTH * done // total)
    return f"[{filled:-<{_BAR_WIDTH}}] {done}/{total}"


def short_list(items: Sequence[str], limit: int = MAX_LISTED) -> str:
    """Paths or names for a message. A list that is cut says so. Nothing is escaped."""
    joined = ", ".join(items[:limit])
    if len(items) > limit:
        joined += f" and {len(items) - limit} more"
    return joined


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], layout: str = "simple") -> str:
    """Aligned columns of escaped cells, in one of tabulate's formats. See also `layout.fitted_table`."""
    from tabulate import tabulate  # slow to import, and `--json` needs no table

    return tabulate(rows, headers, tablefmt=layout, disable_numparse=True)
