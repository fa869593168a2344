"""Counts lines in a text, and the lines that differ between two versions of it, without a diff."""

from collections import Counter
from collections.abc import Callable, Iterable

_EMPTY_LINE = b"\n\n"
_FEW_BYTES = 256  # counting their lines is faster than finding out that they can be skipped


def net_counts(old: bytes, new: bytes) -> dict[bytes, int]:
    """How many more of each line the new text has. Empty lines and those with no difference are left out."""
    old, new = _without_common_ends(old, new)
    if min(len(old), len(new)) > _FEW_BYTES:
        old, new = _without_common_paragraphs(old, new)
    counts = _difference(old.splitlines(), new.splitlines())
    counts.pop(b"", None)
    return counts


def search_counts(text: bytes, lines: Iterable[bytes]) -> dict[bytes, int]:
    """How often a text has each of these lines, none of them empty. For a few, this beats counting all."""
    if b"\r" in text:
        text = text.replace(b"\r", b"\n")
    text = b"\n" + text + b"\n"
    counts = {}
    for line in lines:
        whole_line = b"\n" + line + b"\n"
        counts[line] = 0
        start = text.find(whole_line)
        while start >= 0:
            counts[line] += 1
            start = text.find(whole_line, start + 1)
    return counts


def _difference(old: list[bytes], new: list[bytes]) -> dict[bytes, int]:
    """How many more of each item the new list has, unless both have as many."""
    before = Counter(old)
    after = Counter(new)
    return {item: after.get(item, 0) - before.get(item, 0) for item, _ in before.items() ^ after.items()}


def _without_common_paragraphs(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Drop the paragraphs that both texts have. There are far fewer of those than lines."""
    if _EMPTY_LINE not in old:
        return old, new
    removed = []
    added = []
    for paragraph, count in _difference(old.split(_EMPTY_LINE), new.split(_EMPTY_LINE)).items():
        if count > 0:
            added += [paragraph] * count
        else:
            removed += [paragraph] * -count
    return b"\n".join(removed), b"\n".join(added)


def _without_common_ends(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Drop most of the lines with which both start or end. Comparing bytes is far faster than counting."""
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
    """The length for which two texts are the same, by bisection. It may be up to `_FEW_BYTES` short."""
    low, high = 0, limit
    while high - low > _FEW_BYTES:
        middle = (low + high + 1) // 2
        if is_same(low, middle):
            low = middle
        else:
            high = middle - 1
    return low
