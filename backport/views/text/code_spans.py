"""Finds the inline code that an author wrote in a line."""

import re
from typing import NamedTuple

_BACKTICKS = re.compile("(`+)")
_LONGEST_FENCE = 3  # a longer run is not meant as inline code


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
        if len(run) <= _LONGEST_FENCE and last_use[run] > index:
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
