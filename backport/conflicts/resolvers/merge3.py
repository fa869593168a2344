"""The three-way merge behind every proposal.

`merge3(base, ours, theirs, unit)` cuts the three versions into pieces, and each piece takes the side that
changed it. It gives up if both sides changed the same piece. The unit says what a piece is:

    LINES     a run of changed lines. Unlike for git, changes to neighbouring lines do not conflict
    TOKENS    a run of changed words, so that both sides may change one line
    Entries   a line in a set with keys, such as an import or a pin. Where it stands does not matter

`text_rules` tries these units in turn where git's own merge conflicts. `checks/proposal` decides whether a
result is discarded, `low` or `high`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from backport.conflicts.edits import Edit, Lines, Span, diff, split_lines, tokens_of

T = TypeVar("T")


class Sides(NamedTuple):
    """Three versions of a text: the release's is `ours`, the pick's `theirs`, its parent's `base`."""

    base: Lines
    ours: Lines
    theirs: Lines


class Entries(NamedTuple):
    """Lines as a set. `settle` chooses between our and their line for a key that both changed, if it can."""

    key: Callable[[bytes], bytes]
    settle: Callable[[bytes, bytes], bytes | None]


Unit = Callable[[Lines], list[bytes]] | Entries
LINES: Unit = list
TOKENS: Unit = tokens_of


def merge3(base: Lines, ours: Lines, theirs: Lines, unit: Unit) -> Lines | None:
    """The base with the changes of both sides. None if they changed the same piece in different ways."""
    if isinstance(unit, Entries):
        return _merge_entries(Sides(base, ours, theirs), unit)
    sides = Sides(unit(base), unit(ours), unit(theirs))
    merged: Lines = []
    for piece in _pieces(sides):
        if is_disputed(*piece):
            return None
        merged += three_way(*piece)
    return split_lines(b"".join(merged))


def three_way(base: T, ours: T, theirs: T) -> T:
    """Merge one value: the release's if it differs from the base, and else the pick's."""
    return theirs if ours == base else ours


def is_disputed(base: T, ours: T, theirs: T) -> bool:
    """Whether both sides changed a value, in different ways."""
    return base not in (ours, theirs) and ours != theirs


def _pieces(sides: Sides) -> Iterator[Sides]:
    """Cut the sides into the smallest pieces that no edit crosses."""
    our_edits = diff(sides.base, sides.ours)
    their_edits = diff(sides.base, sides.theirs)
    spans: list[Span] = []
    for span in sorted({edit.span for edit in (*our_edits, *their_edits)}):
        if spans and span.start < spans[-1].end:
            spans[-1] = Span(spans[-1].start, max(span.end, spans[-1].end))
        else:
            spans.append(span)

    def version_of(span: Span, edits: Sequence[Edit], side: Lines) -> Lines:
        units: Lines = []
        position = span.start
        for edit in edits:
            if edit.span == span or (edit.start < span.end and span.start < edit.end):
                units += sides.base[position : edit.start] + side[edit.new_start : edit.new_end]
                position = edit.end
        return units + sides.base[position : span.end]

    position = 0
    for span in spans:
        unchanged = sides.base[position : span.start]
        yield Sides(unchanged, unchanged, unchanged)
        ours = version_of(span, our_edits, sides.ours)
        theirs = version_of(span, their_edits, sides.theirs)
        yield Sides(sides.base[span.start : span.end], ours, theirs)
        position = span.end
    rest = sides.base[position:]
    yield Sides(rest, rest, rest)


def _merge_entries(sides: Sides, unit: Entries) -> Lines | None:
    """The release's list, in its own order, with the pick's additions, changes and removals."""
    entries = [[line for line in side if line.strip()] for side in sides]
    base, ours, theirs = ({unit.key(line): line for line in side} for side in entries)
    if [len(base), len(ours), len(theirs)] != list(map(len, entries)):
        return None  # two lines have the same key
    merged = []
    for line in sides.ours:
        old = base.get(unit.key(line))
        new = theirs.get(unit.key(line))
        if old and not new:
            continue
        chosen = unit.settle(line, new) if new and is_disputed(old, line, new) else three_way(old, line, new)
        if not chosen:
            return None
        merged.append(chosen)
    for key, line in theirs.items():
        if key not in base and key not in ours:
            merged.insert(_place_for(line, sides.theirs, merged, unit), line)
    return merged


def _place_for(line: bytes, theirs: Lines, merged: Lines, unit: Entries) -> int:
    """Where a new entry goes: between its nearest neighbours on the pick's side, and there in order."""

    def order(entry: bytes) -> bytes:
        return entry.partition(b'"')[2] or entry.strip()  # Go sorts by the path, and ignores an alias

    keys = [unit.key(entry) if entry.strip() else None for entry in merged]
    index = theirs.index(line)
    earlier = [key for key in map(unit.key, theirs[:index]) if key in keys]
    later = [key for key in map(unit.key, theirs[index + 1 :]) if key in keys]
    place = keys.index(earlier[-1]) + 1 if earlier else 0
    limit = keys.index(later[0]) if later else len(merged)
    while place < limit and merged[place].strip() and order(merged[place]) < order(line):
        place += 1
    return place
