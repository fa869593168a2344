"""Reads the lines of a Markdown table, also after GitHub has wrapped them in a squash commit's message."""

import re
from collections.abc import Callable, Sequence

_PIPE = re.compile(r"(?<!\\)\|")  # one that is not escaped


def cells(line: str) -> list[str]:
    """The cells of a row, without padding. The pipes at both ends are optional."""
    parts = [part.strip() for part in _PIPE.split(line)]
    if not parts[0]:
        parts = parts[1:]
    if parts and not parts[-1]:
        parts = parts[:-1]
    return parts


def join(row: Sequence[str]) -> str:
    """The line for these cells, whose pipes are already escaped."""
    return "| " + " | ".join(row) + " |"


def is_rule(line: str) -> bool:
    """Whether a line is the one below a header, such as `|---|:-:|`, or a part of it."""
    return "-" in line and "|" in line and has_no_text(line)


def has_no_text(line: str) -> bool:
    """Whether a line has only the characters of a rule."""
    return not line.strip("|-: \t\r")


def unwrap(lines: Sequence[str], width: int, starts_row: Callable[[str], bool]) -> list[str]:
    """Join the lines of each wrapped row. A complete row has `width` cells, with a pipe at both ends."""
    rows: list[list[str]] = []
    missing_pipes = 0
    for line in lines:
        pipes = len(_PIPE.findall(line))
        continues = missing_pipes > 0 and pipes <= missing_pipes
        if continues and line.startswith("|") and rows[-1][-1].rstrip().endswith("|"):
            continues = not starts_row(line)  # the row above may just have too few cells
        if continues:
            rows[-1].append(line)
            missing_pipes -= pipes
        else:
            rows.append([line])
            is_row = line.startswith("|") and not is_rule(line)
            missing_pipes = width + 1 - pipes if is_row else 0
    return [" ".join(parts) for parts in rows]
