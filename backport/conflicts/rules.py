"""Ways to settle one conflicting region of a text file."""

import re
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from backport.conflicts.edits import Edit, diff, split_lines
from backport.conflicts.regions import Lines, Region

_ALIKE = 0.8  # the share of tokens that two versions of the same lines have in common
_TOKEN = re.compile(rb"\d+(?:\.\d+)+[\w.+-]*|[\w\x80-\xff]+|[ \t]+|.", re.S)
_CHANGELOG = re.compile(
    r"(?i)(?:^|/)(?:change(?:log|s)|news|history|release.?notes|authors|contributors)[^/]*$"
)
_IMPORT = re.compile(
    rb"""\s*(?:import\ [^(]+ | from\ \S+\ import\ [^(]+ | \#\s*include\b.* | us(?:e|ing)\ [^(]+;
    | (?:[\w.]+\ )?"[\w./-]+" )?\s*""",
    re.X,
)


class Settled(NamedTuple):
    lines: Lines
    rule: str
    sure: bool


def spacing(_: str, region: Region) -> Settled | None:
    base, ours, theirs = ([line.rstrip() for line in side] for side in region)
    if theirs in (ours, base):
        return Settled(region.ours, "trailing space", theirs == ours)
    if ours == base:
        spelling = dict(zip(region.base, region.ours, strict=True))
        return Settled([spelling.get(line, line) for line in region.theirs], "trailing space", True)
    return None


def imports(_: str, region: Region) -> Settled | None:
    lines = [line for side in region for line in side]
    if not all(len(line) < 300 and _IMPORT.fullmatch(line) for line in lines):
        return None
    merged = merge_entries(region, lambda line: line.strip(), _import_order)
    return None if merged is None else Settled(merged, "import list", False)


def _import_order(line: bytes) -> bytes:
    return line.partition(b'"')[2] or line


def changelog(path: str, region: Region) -> Settled | None:
    """The pick's new entries go beside the release's, without the source's other entries."""
    edits = diff(region.base, region.theirs)
    if not _CHANGELOG.search(path) or any(edit.start != edit.end for edit in edits):
        return None
    added = [line for edit in edits for line in region.theirs[edit.new_start : edit.new_end]]
    on_top = bool(region.base) and edits[-1].start == 0
    return Settled(added + region.ours if on_top else region.ours + added, "changelog entries", False)


def distinct_lines(_: str, region: Region) -> Settled | None:
    ours, theirs = diff(region.base, region.ours), diff(region.base, region.theirs)
    merged = weave(region, ours, theirs)
    if merged is None:
        return None
    # New lines beside lines that differ often need adapting, or belong on the other side of them.
    in_place = all(edit.new_end - edit.new_start in (0, edit.end - edit.start) for edit in theirs)
    return Settled(merged, "lines changed in place" if in_place else "adjacent lines", in_place)


def distinct_words(_: str, region: Region) -> Settled | None:
    words = Region(*map(_tokens, region))
    merged = weave(words, diff(words.base, words.ours), diff(words.base, words.theirs))
    return None if merged is None else Settled(split_lines(b"".join(merged)), "distinct words", False)


def overlapping_lines(_: str, region: Region) -> Settled | None:
    """The plain shapes in which both sides claim one place."""
    base, ours, theirs = region
    if not base:
        for longer, shorter in ((ours, theirs), (theirs, ours)):
            if b"".join(shorter).strip() and all(edit.start == edit.end for edit in diff(shorter, longer)):
                return Settled(longer, "one addition holds the other", False)
        return Settled(ours + theirs, "both additions", False)
    if not ours:
        insertions = [edit for edit in diff(base, theirs) if edit.start == edit.end]
        added = [line for edit in insertions for line in theirs[edit.new_start : edit.new_end]]
        return Settled(added, "less the lines that the release lacks", False)
    if not theirs:
        return Settled([], "deleted by the pick", False)
    if SequenceMatcher(None, _tokens(base), _tokens(ours)).quick_ratio() > _ALIKE:
        return Settled(theirs, "the pick's lines, over a small difference", False)
    return None


def _tokens(lines: Lines) -> list[bytes]:
    return _TOKEN.findall(b"".join(lines))


def weave(region: Region, ours: Sequence[Edit], theirs: Sequence[Edit]) -> Lines | None:
    """Make the edits of both sides, unless two of them claim the same place."""
    made = {(e.start, e.end, tuple(region.ours[e.new_start : e.new_end])) for e in ours}
    made |= {(e.start, e.end, tuple(region.theirs[e.new_start : e.new_end])) for e in theirs}
    merged: Lines = []
    at, last = 0, None
    for start, end, new in sorted(made):
        if start < at or (start, end) == last:
            return None
        merged += [*region.base[at:start], *new]
        at, last = end, (start, end)
    return merged + region.base[at:]


def merge_entries(
    region: Region, key: Callable[[bytes], Hashable], order: Callable[[bytes], bytes]
) -> Lines | None:
    """Treat the lines as a set of entries: make the pick's additions, changes and removals to ours."""
    base, ours, theirs = ({key(line): line for line in side if line.strip()} for side in region)
    if any(
        len(side) != sum(bool(line.strip()) for line in lines)
        for side, lines in zip((base, ours, theirs), region, strict=True)
    ):
        return None
    changed = {name: line for name, line in theirs.items() if base.get(name) != line}
    merged = [
        changed.get(key(line), line) for line in region.ours if key(line) in theirs or key(line) not in base
    ]
    for name, line in changed.items():
        if name not in ours:
            place = region.theirs.index(line)
            keys = [key(other) if other.strip() else None for other in merged]
            before = [keys.index(k) + 1 for k in map(key, region.theirs[:place]) if k in keys]
            after = [keys.index(k) for k in map(key, region.theirs[place + 1 :]) if k in keys]
            at, end = before[-1] if before else 0, after[0] if after else len(merged)
            while at < end and merged[at].strip() and order(merged[at]) < order(line):
                at += 1
            merged.insert(at, line)
    return merged
