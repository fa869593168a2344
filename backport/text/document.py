"""A text that both we and people edit: a description, a comment, a draft release or the dashboard.

Each line is ours or foreign. A line is foreign unless the caller claims it, because it is one of our marks,
a row of our table, or a line in a marked block that has our shape or checksum.

An update puts our new lines where the first old one was, and keeps every foreign line, in order. If our
lines already say the same, the text stays as it is, so that an idle run writes nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from backport.errors import NeedsPerson
from backport.text import marks

BODY_LIMIT = 65_536  # GitHub's, for a description or a comment
_SPARE = 1_500  # stays free, so that a person can still add a few lines


class NoRoom(NeedsPerson):
    """People's text leaves too little room for ours."""


@dataclass(frozen=True)
class Document:
    """A text, and the positions of our lines in it. `name` is for messages."""

    text: str
    name: str
    limit: int
    claimed: frozenset[int] = frozenset()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")

    def blocks(self, kind: str) -> list[range]:
        """The positions of each block that starts with a mark of this kind."""
        return marks.blocks(self.lines, kind)

    def claim(self, positions: Iterable[int]) -> "Document":
        """The same text, with these lines as ours too."""
        return replace(self, claimed=self.claimed.union(positions))

    @property
    def ours(self) -> list[str]:
        return _without_blanks(self.lines[position] for position in sorted(self.claimed))

    @property
    def foreign(self) -> list[str]:
        """Each run of people's lines."""
        above, below = self._foreign_above_and_below
        return [*above, *below]

    @property
    def room(self) -> int:
        """The size that our lines should keep within."""
        return self.limit - _SPARE - size_of(self.foreign)

    def update(self, paragraphs: Iterable[Sequence[str]]) -> str:
        """The text with these paragraphs in place of our lines. Raises if that is over the limit."""
        new = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
        if _without_blanks(new.split("\n")) == self.ours:
            return self.text
        above, below = self._foreign_above_and_below
        text = "\n\n".join(filter(None, [*above, new, *below]))
        if _length(text) > self.limit:
            raise NoRoom(f"{self.name} has no room beside people's text.", "Shorten that text.")
        return text

    @cached_property
    def _foreign_above_and_below(self) -> tuple[list[str], list[str]]:
        above: list[str] = []
        below: list[str] = []
        side = above
        for is_ours, positions in groupby(range(len(self.lines)), self.claimed.__contains__):
            if is_ours:
                side = below
            elif filled := [position for position in positions if self.lines[position].strip()]:
                side.append("\n".join(self.lines[filled[0] : filled[-1] + 1]))
        return above, below


def size_of(lines: Iterable[str]) -> int:
    """The size of some lines once GitHub's editor has saved them, with CRLF."""
    return sum(_length(line) + line.count("\n") + len("\r\n") for line in lines)


def take_what_fits(lines: Sequence[str], room: int) -> tuple[list[str], list[str]]:
    """The first lines that fit in `room`, and the rest."""
    for index, line in enumerate(lines):
        room -= size_of([line])
        if room < 0:
            return list(lines[:index]), list(lines[index:])
    return list(lines), []


def _length(text: str) -> int:
    """As GitHub may count it, in UTF-16 units."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _without_blanks(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line.strip()]
