"""Region rules that fit any text: they look only at which lines and words each side changed."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from backport.conflicts.edits import Edit, Lines, Span, diff, split_lines
from backport.conflicts.regions import Region
from backport.conflicts.resolvers.protocol import RegionResolution
from backport.conflicts.tokens import tokens_of

LACKING_LINES_RULE = "less the lines that the release lacks"
_MIN_SIMILARITY = 0.8  # the share of tokens that two versions of the same lines have in common


def trailing_space(path: str, region: Region) -> RegionResolution | None:
    """Two of the three sides differ only in space at the end of lines."""
    base = _stripped(region.base)
    ours = _stripped(region.ours)
    theirs = _stripped(region.theirs)
    if theirs in (ours, base):
        return RegionResolution(region.ours, "trailing space")
    if ours == base:
        as_on_release = dict(zip(region.base, region.ours, strict=True))
        lines = [as_on_release.get(line, line) for line in region.theirs]
        return RegionResolution(lines, "trailing space")
    return None


def distinct_lines(path: str, region: Region) -> RegionResolution | None:
    """The two sides changed different lines, which conflict only because they are neighbours."""
    their_edits = diff(region.base, region.theirs)
    merged = _apply_both(region, diff(region.base, region.ours), their_edits)
    if merged is None:
        return None
    if all(map(_is_in_place, their_edits)):
        return RegionResolution(merged, "lines changed in place")
    return RegionResolution(merged, "adjacent lines")


def distinct_words(path: str, region: Region) -> RegionResolution | None:
    """The two sides changed different tokens of the same lines."""
    tokens = Region(*map(tokens_of, region))
    merged = _apply_both(tokens, diff(tokens.base, tokens.ours), diff(tokens.base, tokens.theirs))
    if merged is None:
        return None
    return RegionResolution(split_lines(b"".join(merged)), "distinct words")


def overlapping_lines(path: str, region: Region) -> RegionResolution | None:
    """Both sides changed the same place, in one of a few simple ways."""
    base, ours, theirs = region
    if not base:
        return _both_added(ours, theirs)
    if not ours:
        added = inserted_lines(diff(base, theirs), theirs)
        return RegionResolution(added, LACKING_LINES_RULE)
    if not theirs:
        return RegionResolution([], "deleted by the pick")
    if SequenceMatcher(None, tokens_of(base), tokens_of(ours)).quick_ratio() > _MIN_SIMILARITY:
        return RegionResolution(theirs, "the pick's lines, over a small difference")
    return None


def inserted_lines(edits: Sequence[Edit], new: Lines) -> Lines:
    """The lines of `new` that these edits insert without replacing any."""
    lines = []
    for edit in edits:
        if edit.is_insertion:
            lines += new[edit.new_start : edit.new_end]
    return lines


def _both_added(ours: Lines, theirs: Lines) -> RegionResolution:
    for longer, shorter in ((ours, theirs), (theirs, ours)):
        has_text = b"".join(shorter).strip()
        if has_text and all(edit.is_insertion for edit in diff(shorter, longer)):
            return RegionResolution(longer, "one addition holds the other")
    return RegionResolution(ours + theirs, "both additions")


class _Replacement(NamedTuple):
    """An edit with its new lines, so that the same edit by both sides compares equal."""

    span: Span
    lines: tuple[bytes, ...]


def _apply_both(region: Region, our_edits: Sequence[Edit], their_edits: Sequence[Edit]) -> Lines | None:
    """The base with the edits of both sides. None if two different edits claim the same place."""
    replacements = _replacements(our_edits, region.ours) | _replacements(their_edits, region.theirs)
    merged: Lines = []
    position = 0
    previous_span = None
    for span, lines in sorted(replacements):
        if span.start < position or span == previous_span:
            return None
        merged += region.base[position : span.start]
        merged += lines
        position = span.end
        previous_span = span
    return merged + region.base[position:]


def _replacements(edits: Sequence[Edit], new: Lines) -> set[_Replacement]:
    return {_Replacement(edit.span, tuple(new[edit.new_start : edit.new_end])) for edit in edits}


def _is_in_place(edit: Edit) -> bool:
    """Whether an edit deletes lines, or replaces them with as many."""
    new_length = edit.new_end - edit.new_start
    return new_length in (0, edit.end - edit.start)


def _stripped(lines: Lines) -> Lines:
    return [line.rstrip() for line in lines]
