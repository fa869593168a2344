"""Resolves one text file: git merges what it can, and a rule resolves each region that is left."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from backport.conflicts.edits import diff, split_lines
from backport.conflicts.identifiers import words
from backport.conflicts.regions import Region, merge_into_regions
from backport.conflicts.resolvers import line_rules, list_rules, pin_rules
from backport.conflicts.resolvers.protocol import RegionResolution, RegionRule
from backport.git import Repository

T = TypeVar("T")
MAX_BYTES = 2 << 20
_BINARY_TEST_BYTES = 8000  # like git, look for a zero byte only this far
_LF = b"\n"
_CRLF = b"\r\n"

REGION_RULES: Sequence[RegionRule] = (  # the first that gives a resolution is used
    line_rules.trailing_space,
    pin_rules.go_checksums,
    list_rules.changelog_entries,
    line_rules.distinct_lines,
    line_rules.distinct_words,
    pin_rules.version_pins,
    list_rules.import_list,
    line_rules.overlapping_lines,
)


class ResolvedText(NamedTuple):
    """The content of a resolved file, and the names of the rules that made it."""

    data: bytes
    rules: list[str]
    confident: bool


def three_way(base: T, ours: T, theirs: T) -> T:
    """Merge a single value: the release's if it differs from the base, and else the pick's."""
    return theirs if ours == base else ours


def resolve_text(repo: Repository, path: str, base: bytes, ours: bytes, theirs: bytes) -> ResolvedText | None:
    """Merge three versions of a file. None if it is binary or huge, or no rule fits one of its regions."""
    if not all(map(_is_mergeable, (base, ours, theirs))):
        return None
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
    data = b""
    resolutions = []
    for part in parts:
        if isinstance(part, bytes):
            data += part
            continue
        resolution = _resolve_region(path, part)
        if not resolution:
            return None
        data += b"".join(resolution.lines)
        resolutions.append(resolution)
    if drop_last_line_end:
        data = data.removesuffix(_LF)
    if line_end:
        data = data.replace(_LF, line_end)

    rules += dict.fromkeys(resolution.rule for resolution in resolutions)
    only_on_source = words(base) - words(ours)
    confident = _is_simple(resolutions, base, theirs) and only_on_source.isdisjoint(words(data))
    return ResolvedText(data, rules or ["lines aligned otherwise"], confident)


def _resolve_region(path: str, region: Region) -> RegionResolution | None:
    for rule in REGION_RULES:
        resolution = rule(path, region)
        if resolution:
            return resolution
    return None


def _is_simple(resolutions: Sequence[RegionResolution], base: bytes, theirs: bytes) -> bool:
    """Whether no region conflicted, or else only the pick's one edit did and its rule is confident.

    The more of a file a pick changes, the more likely it is that a person has to adapt some of it.
    """
    if not resolutions:
        return True
    if len(resolutions) > 1 or not resolutions[0].confident:
        return False
    return len(diff(split_lines(base), split_lines(theirs))) == 1


def _is_mergeable(data: bytes) -> bool:
    return len(data) <= MAX_BYTES and b"\0" not in data[:_BINARY_TEST_BYTES]


def _merge_line_ends(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The line end for the result, if the sides disagree. None if they agree, or one has mixed ends."""
    ends = [_line_end(side) for side in (base, ours, theirs)]
    if None in ends or len(set(ends)) == 1:
        return None
    return three_way(*ends)


def _line_end(data: bytes) -> bytes | None:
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
