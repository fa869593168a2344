"""Differences between sequences of lines or tokens. It runs in process: a search needs hundreds."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

Span = tuple[int, int]
_MAX_PAIRS = 250_000  # difflib is quadratic, so a larger stretch with no landmark counts as one edit


class Edit(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    def touches(self, span: Span, margin: int = 0) -> bool:
        """As in git's merge, neighbours touch."""
        return self.start <= span[1] + margin and span[0] <= self.end + margin


def split_lines(data: bytes) -> list[bytes]:
    """Lines with their ends. As for git, a lone carriage return ends none."""
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + [rest] * bool(rest)


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:8000]


def diff(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """A patience diff: what occurs once on each side is matched first."""
    edits, todo = [], [Edit(0, len(old), 0, len(new))]
    while todo:
        a, end, b, new_end = todo.pop()
        while a < end and b < new_end and old[a] == new[b]:
            a, b = a + 1, b + 1
        while a < end and b < new_end and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
        if a == end and b == new_end:
            continue
        left, right = old[a:end], new[b:new_end]
        if gaps := list(_between_landmarks(left, right)):
            todo += [Edit(a + i, a + j, b + k, b + m) for i, j, k, m in gaps]
        elif 0 < len(left) * len(right) <= _MAX_PAIRS:
            codes = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
            edits += [Edit(a + i, a + j, b + k, b + m) for tag, i, j, k, m in codes if tag != "equal"]
        else:
            edits.append(Edit(a, end, b, new_end))
    return sorted(edits)


def _between_landmarks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Edit]:
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new)}
    pairs = [(at, places[line]) for at, line in enumerate(old) if in_old[line] == 1 == in_new.get(line)]
    tails: list[int] = []  # of the longest runs that rise on both sides
    before: dict[int, int] = {}
    for _, place in pairs:
        length = bisect_left(tails, place)
        before[place] = tails[length - 1] if length else -1
        tails[length : length + 1] = [place]
    origin = {place: at for at, place in pairs} | {-1: -1}
    end, new_end, place = len(old), len(new), tails[-1] if tails else -2
    while place > -2:
        if origin[place] + 1 < end or place + 1 < new_end:
            yield Edit(origin[place] + 1, end, place + 1, new_end)
        end, new_end, place = origin[place], place, before.get(place, -2)


def carry(span: Span, edits: Sequence[Edit]) -> Span:
    """Where a span of the old side lies on the new side. It grows to cover the edits that it cuts."""
    start, end = span
    for edit in edits:
        if edit.start > span[1]:
            break
        if edit.start <= span[0]:
            start = (
                edit.new_start
                if span[0] < edit.end or span[0] == edit.start
                else edit.new_end + span[0] - edit.end
            )
        end = edit.new_end + max(span[1] - edit.end, 0)
        if edit.start == span[1] < edit.end:
            end = edit.new_start
    return start, max(start, end)
