"""Applies the edits of a change wherever their lines are found, as `patch` does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backport.conflicts.edits import Edit, Lines, diff
from backport.conflicts.tokens import indentation, without_spaces

_CONTEXT = 3
# How many lines before and after an edit must match, in the order in which they are tried.
_CONTEXT_SIZES = ((3, 3), (2, 2), (1, 1), (3, 0), (0, 3), (2, 0), (0, 2), (1, 0), (0, 1), (0, 0))


class Hunk(NamedTuple):
    """An edit with its lines, and with the lines around it."""

    edit: Edit
    before: Lines
    removed: Lines
    added: Lines
    after: Lines


class Match(NamedTuple):
    """Where a hunk fits."""

    start: int  # of its removed lines
    letters: int  # how many letters and digits the matching lines have
    source_indentation: bytes
    indentation: bytes


class Target:
    """A text in which hunks are looked for. Spacing is ignored."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._text = _searchable(lines)

    def find(self, hunk: Hunk, min_letters: int) -> Match | None:
        """The one place that matches with the most context. None if there is none, or there are several."""
        for before_size, after_size in _CONTEXT_SIZES:
            before = hunk.before[max(0, len(hunk.before) - before_size) :]
            window = before + hunk.removed + hunk.after[:after_size]
            wanted = _searchable(window)
            offset = self._text.find(wanted)
            if offset < 0:
                continue
            letters = len(re.sub(rb"[^\w\x80-\xff]", b"", wanted))
            if letters < max(min_letters, 1):
                continue
            if self._text.find(wanted, offset + 1) >= 0:
                return None
            first = self._text.count(b"\n", 0, offset)
            index = next(index for index, line in enumerate(window) if line.strip())
            found_line = self._lines[first + index]
            return Match(first + len(before), letters, indentation(window[index]), indentation(found_line))
        return None

    def apply(self, hunks: Sequence[Hunk], min_letters: int) -> Lines | None:
        """The text with all of these hunks. None if one has no place of its own."""
        placed = []
        for hunk in hunks:
            match = self.find(hunk, min_letters)
            if not match:
                return None
            placed.append((match, hunk))
        result: Lines = []
        position = 0
        for match, hunk in sorted(placed):
            if match.start < position:
                return None
            result += self._lines[position : match.start]
            result += [_reindented(line, match) for line in hunk.added]
            position = match.start + len(hunk.removed)
        result += self._lines[position:]
        return [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]] + result[-1:]


def hunks_between(old: Lines, new: Lines) -> list[Hunk]:
    hunks = []
    for edit in diff(old, new):
        before = old[max(0, edit.start - _CONTEXT) : edit.start]
        after = old[edit.end : edit.end + _CONTEXT]
        hunks.append(
            Hunk(edit, before, old[edit.start : edit.end], new[edit.new_start : edit.new_end], after)
        )
    return hunks


def with_hunks(old: Lines, hunks: Sequence[Hunk]) -> Lines:
    """The text that some of the hunks from `hunks_between` make of its old side."""
    result = list(old)
    for hunk in sorted(hunks, reverse=True):
        result[hunk.edit.start : hunk.edit.end] = hunk.added
    return result


def _searchable(lines: Lines) -> bytes:
    return b"\n" + b"\n".join(map(without_spaces, lines)) + b"\n"


def _reindented(line: bytes, match: Match) -> bytes:
    """Shift a line as far as the lines around it are shifted."""
    if not line.strip():
        return line
    if match.indentation.startswith(match.source_indentation):
        return match.indentation.removeprefix(match.source_indentation) + line
    if match.source_indentation.startswith(match.indentation):
        return line.removeprefix(match.source_indentation.removeprefix(match.indentation))
    return line
