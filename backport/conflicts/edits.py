"""Lines and tokens, and diffs between them. The diffs run without git, since one search needs hundreds."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from backport.git import Repository
from backport.model import Entry

Lines = list[bytes]
_MAX_PAIRS = 250_000  # difflib is quadratic, so a larger stretch without an anchor counts as one edit
# A version number, a word, a run of spaces, or any other single character.
_TOKEN = rb"(?s)\d+(?:\.\d+)+[\w.+-]*|[\w\x80-\xff]+|[ \t]+|."


class Span(NamedTuple):
    """The lines `[start:end]` of a file. An empty span is the place between two lines."""

    start: int
    end: int


class Edit(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def span(self) -> Span:
        """The lines of the old side that it replaces."""
        return Span(self.start, self.end)

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end

    def touches(self, span: Span) -> bool:
        """Whether it overlaps a span. As for git, neighbours touch too."""
        return self.start <= span.end and span.start <= self.end


def split_lines(data: bytes) -> Lines:
    """The lines, with their ends. As for git, a lone carriage return does not end a line."""
    *whole_lines, rest = data.split(b"\n")
    lines = [line + b"\n" for line in whole_lines]
    if rest:
        lines.append(rest)
    return lines


def diff(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """The edits that turn `old` into `new`, in order.

    This is a patience diff: lines that occur once on each side, the anchors, are matched first.
    """
    edits = []
    stretches = [Edit(0, len(old), 0, len(new))]
    while stretches:
        stretch = _without_equal_ends(stretches.pop(), old, new)
        old_part = old[stretch.start : stretch.end]
        new_part = new[stretch.new_start : stretch.new_end]
        if not old_part and not new_part:
            continue
        gaps = _gaps_between_anchors(old_part, new_part)
        if gaps:
            stretches += [_inside(stretch, gap) for gap in gaps]
        elif 0 < len(old_part) * len(new_part) <= _MAX_PAIRS:
            edits += [_inside(stretch, edit) for edit in _difflib_edits(old_part, new_part)]
        else:
            edits.append(stretch)
    return sorted(edits)


def map_span(span: Span, edits: Sequence[Edit]) -> Span:
    """Where a span of the old side lies on the new side. It grows to cover the edits that it cuts into."""
    start, end = span
    for edit in edits:
        if edit.start > span.end:
            break
        if edit.start == span.start or edit.start < span.start < edit.end:
            start = edit.new_start
        elif edit.start < span.start:
            start = edit.new_end + span.start - edit.end
        if edit.start == span.end < edit.end:  # the edit begins right after the span
            end = edit.new_start
        else:
            end = edit.new_end + max(span.end - edit.end, 0)
    return Span(start, max(start, end))


def tokens_of(lines: Iterable[bytes]) -> list[bytes]:
    """The tokens, with the spaces and line ends between them. Joined, they give the text again."""
    return re.findall(_TOKEN, b"".join(lines))


def visible_tokens(lines: Iterable[bytes]) -> list[bytes]:
    return [token for token in tokens_of(lines) if not token.isspace()]


def without_spaces(line: bytes) -> bytes:
    return b"".join(line.split())


def read_lines(repo: Repository, entry: Entry | None) -> Lines | None:
    """A file's lines, or none if there is no file. None unless it is text, not huge, and in this clone.

    A byte order mark belongs to the file and not to its first line, so it is left out.
    """
    if not entry:
        return []
    data = repo.objects.read_text(entry.oid) if is_regular_file(entry.mode) else None
    return None if data is None else split_lines(data.removeprefix(BOM_UTF8))


def is_regular_file(mode: str) -> bool:
    """False for a symlink, a directory, a submodule or nothing."""
    return mode.startswith("100")


def _without_equal_ends(stretch: Edit, old: Sequence[bytes], new: Sequence[bytes]) -> Edit:
    """Shrink a stretch by the lines that both sides share at its start and its end."""
    start, end, new_start, new_end = stretch
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start += 1
        new_start += 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end -= 1
        new_end -= 1
    return Edit(start, end, new_start, new_end)


def _inside(stretch: Edit, edit: Edit) -> Edit:
    """Turn positions within a stretch into positions within the whole."""
    return Edit(
        stretch.start + edit.start,
        stretch.start + edit.end,
        stretch.new_start + edit.new_start,
        stretch.new_start + edit.new_end,
    )


def _difflib_edits(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Edit(*positions) for tag, *positions in opcodes if tag != "equal"]


def _gaps_between_anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """The stretches before, between and after the anchors. Empty if there is no anchor."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    new_positions = {line: position for position, line in enumerate(new)}
    old_position_of = {}  # of each unique line, by its new position, in the old order
    for position, line in enumerate(old):
        if old_counts[line] == 1 and new_counts.get(line) == 1:
            old_position_of[new_positions[line]] = position
    if not old_position_of:
        return []

    anchors = _longest_increasing(list(old_position_of))
    old_position_of[len(new)] = len(old)  # a last anchor, just past the end of both sides
    gaps = []
    start = new_start = 0
    for new_end in [*anchors, len(new)]:
        end = old_position_of[new_end]
        if start < end or new_start < new_end:
            gaps.append(Edit(start, end, new_start, new_end))
        start = end + 1
        new_start = new_end + 1
    return gaps


def _longest_increasing(numbers: Sequence[int]) -> list[int]:
    """A longest increasing subsequence of distinct numbers. There must be at least one."""
    tails: list[int] = []  # for each length, the smallest number that ends a subsequence so long
    previous: dict[int, int] = {}
    for number in numbers:
        index = bisect_left(tails, number)
        if index:
            previous[number] = tails[index - 1]
        if index == len(tails):
            tails.append(number)
        else:
            tails[index] = number
    backwards = [tails[-1]]
    while backwards[-1] in previous:
        backwards.append(previous[backwards[-1]])
    return backwards[::-1]
