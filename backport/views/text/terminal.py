"""Text for terminals and workflow logs. Whatever came from outside goes through `text`."""

import re
import shlex
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.M)
_STYLED = re.compile(r"\x1b\[\d+m")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def text(value: object, width: int | None = None) -> str:
    """One line that moves no cursor and commands no workflow runner."""
    line = _CONTROL.sub(lambda found: " " if found[0] in "\t\r\n" else "\ufffd", str(value))
    line = line.replace("##[", "## [")
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def lines(value: str) -> str:
    """Like `text`, but keeps line ends and tabs."""
    return "\n".join("\t".join(map(text, line.split("\t"))) for line in value.split("\n"))


def log_safe(output: str) -> str:
    """Output in which no line is a workflow command."""
    return _LOG_COMMAND.sub(r"\1: ", output).replace("##[", "## [")


def style(value: str, name: str) -> str:
    """Colour. It is stripped again on the way out, unless that is a terminal."""
    return f"\x1b[{_STYLES[name]}m{value}\x1b[0m" if value else ""


def unstyled(value: str) -> str:
    return _STYLED.sub("", value)


def command(*words: object) -> str:
    """A command line that is safe to paste."""
    return text(shlex.join(map(str, words)))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], layout: str = "simple") -> str:
    """Aligned columns, of cells that are already safe."""
    bare = [list(map(unstyled, row)) for row in (headers, *rows)]
    if layout != "simple" or not all(cell.replace("…", "").isascii() for row in bare for cell in row):
        from tabulate import tabulate  # it knows wide characters, and takes a tenth of a second to load

        return tabulate(rows, headers, tablefmt=layout, disable_numparse=True)
    widths = [max(len(header) + 2, *map(len, column)) for header, *column in zip(*bare, bare[0], strict=True)]
    head, *body = (
        "  ".join(
            cell + " " * (width - len(plain)) for cell, plain, width in zip(row, plains, widths, strict=True)
        ).rstrip()
        for row, plains in zip((headers, *rows), bare, strict=True)
    )
    return "\n".join([head, "  ".join("-" * width for width in widths), *body])
