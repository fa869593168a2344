"""Resolves one text file: git merges what it can, and a rule resolves each region that is left."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from backport.conflicts.edits import Lines, diff, split_lines
from backport.conflicts.formats.blocks import misplaced_lines
from backport.conflicts.formats.imports import doubled_import_lines, import_key
from backport.conflicts.regions import Region, merge_into_regions, split_region
from backport.conflicts.resolvers import line_rules, list_rules, pin_rules
from backport.conflicts.resolvers.protocol import RegionResolution, RegionRule
from backport.git import Repository

T = TypeVar("T")
_LF = b"\n"
_CRLF = b"\r\n"

# In each list, the first rule that gives a resolution is used.
REGION_RULES: Sequence[RegionRule] = (
    line_rules.trailing_space,
    pin_rules.release_version,
    pin_rules.go_checksums,
    list_rules.changelog_entries,
    list_rules.import_list,
    line_rules.distinct_lines,
    pin_rules.version_pins,
)
PIECE_RULES: Sequence[RegionRule] = (*REGION_RULES, line_rules.distinct_words, line_rules.overlapping_lines)
LAST_RULES: Sequence[RegionRule] = (line_rules.distinct_words, line_rules.overlapping_lines)


class ResolvedText(NamedTuple):
    """The content of a resolved file, and the names of the rules that made it."""

    data: bytes
    rules: list[str]


def three_way(base: T, ours: T, theirs: T) -> T:
    """Merge a single value: the release's if it differs from the base, and else the pick's."""
    return theirs if ours == base else ours


def resolve_text(repo: Repository, path: str, base: bytes, ours: bytes, theirs: bytes) -> ResolvedText | None:
    """Merge three versions of a file. None if no rule fits one of its regions."""
    rules = []
    line_end = _merge_line_ends(base, ours, theirs)
    if line_end:
        rules.append("line ends")
        base, ours, theirs = (side.replace(_CRLF, _LF) for side in (base, ours, theirs))

    # Git ends each side of a region with a line end, so a missing last one is merged separately.
    drop_last_line_end = three_way(*map(_lacks_last_line_end, (base, ours, theirs)))
    parts = merge_into_regions(repo, *map(_with_last_line_end, (base, ours, theirs)))
    if parts is None:
        return None
    lines: Lines = []
    for part in parts:
        if isinstance(part, bytes):
            lines += split_lines(part)
            continue
        resolutions = _resolve_region(path, part)
        if resolutions is None:
            return None
        for resolution in resolutions:
            lines += resolution.lines
            rules.append(resolution.rule)

    base_lines, our_lines, their_lines = map(split_lines, (base, ours, theirs))
    lines = without_doubled_imports(path, lines, our_lines, their_lines)
    if any(line.is_branch for line in misplaced_lines(base_lines, their_lines, our_lines, lines)):
        return None
    data = b"".join(lines)
    if drop_last_line_end:
        data = data.removesuffix(_LF)
    if line_end:
        data = data.replace(_LF, line_end)
    return ResolvedText(data, list(dict.fromkeys(filter(None, rules))) or ["lines aligned otherwise"])


def without_doubled_imports(path: str, merged: Lines, ours: Lines, theirs: Lines) -> Lines:
    """Take out the imports that the pick adds, and that the release has already."""
    doubled = set(doubled_import_lines(path, merged, ours, theirs))
    result = list(merged)
    for edit in reversed(diff(ours, merged)) if doubled else ():
        for index in reversed(range(edit.new_start, edit.new_end)):
            key = import_key(merged[index])
            if key in doubled and not key.startswith(b"#"):  # the other `#include` may be under an `#if`
                doubled.remove(key)
                del result[index]
    return result


def _resolve_region(path: str, region: Region) -> list[RegionResolution] | None:
    """A rule for the whole region if one fits, and else one for each of its pieces."""
    whole = _first_resolution(REGION_RULES, path, region)
    if whole:
        return [whole]
    resolutions = []
    for piece in split_region(region):
        if piece.theirs in (piece.base, piece.ours):
            resolution: RegionResolution | None = RegionResolution(piece.ours, "")
        elif piece.ours == piece.base:
            resolution = RegionResolution(piece.theirs, "adjacent lines")
        else:
            resolution = _first_resolution(PIECE_RULES, path, piece)
        if not resolution:
            whole = _first_resolution(LAST_RULES, path, region)
            return [whole] if whole else None
        resolutions.append(resolution)
    return resolutions


def _first_resolution(rules: Sequence[RegionRule], path: str, region: Region) -> RegionResolution | None:
    for rule in rules:
        resolution = rule(path, region)
        if resolution:
            return resolution
    return None


def _merge_line_ends(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The line end for the result, if the sides disagree. None if they agree, or one has mixed ends."""
    ends = [line_end_of(side) for side in (base, ours, theirs)]
    if None in ends or len(set(ends)) == 1:
        return None
    return three_way(*ends)


def line_end_of(data: bytes) -> bytes | None:
    """The line end that a file uses. None if it uses both."""
    crlf_count = data.count(_CRLF)
    if not crlf_count:
        return _LF
    if crlf_count == data.count(_LF):
        return _CRLF
    return None


def _lacks_last_line_end(data: bytes) -> bool:
    return bool(data) and not data.endswith(_LF)


def _with_last_line_end(data: bytes) -> bytes:
    return data + _LF if _lacks_last_line_end(data) else data
