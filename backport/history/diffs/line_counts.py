"""Counts the lines that differ between two versions of a text, without a diff."""

from collections import Counter
from collections.abc import Callable


def net_counts(old: bytes, new: bytes) -> dict[bytes, int]:
    """How many more of each line the new text has. A line with no difference is left out."""
    old, new = _without_common_ends(old, new)
    before = Counter(old.splitlines())
    after = Counter(new.splitlines())
    changed = {line for line, _ in before.items() ^ after.items()}
    return {line: after.get(line, 0) - before.get(line, 0) for line in changed}


def _without_common_ends(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Drop the whole lines with which both start or end. Comparing bytes is far faster than counting."""
    same = _longest(min(len(old), len(new)), lambda start, end: old[start:end] == new[start:end])
    head = old.rfind(b"\n", 0, same) + 1
    old, new = old[head:], new[head:]
    same = _longest(
        min(len(old), len(new)), lambda start, end: _tail(old, start, end) == _tail(new, start, end)
    )
    line_end = old.find(b"\n", len(old) - same)
    tail = len(old) - line_end - 1 if line_end >= 0 else 0
    return old[: len(old) - tail], new[: len(new) - tail]


def _tail(data: bytes, start: int, end: int) -> bytes:
    """A slice whose positions count from the end."""
    return data[len(data) - end : len(data) - start]


def _longest(limit: int, is_same: Callable[[int, int], bool]) -> int:
    """The length of the run from position 0 in which two texts are the same, by bisection."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        if is_same(low, middle):
            low = middle
        else:
            high = middle - 1
    return low
