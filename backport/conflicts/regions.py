"""Splits git's merge of one file into the text that merged and the regions that conflict."""

import re
from typing import NamedTuple

from backport.conflicts.alignment import aligned_diff
from backport.conflicts.edits import Edit, Lines, Span, diff, split_lines
from backport.git import Repository
from backport.git.merge import merge_texts

_MARKER_SIZE = 47  # no real file has a line like that, while a heading may be underlined with seven `=`
# A line with one of the four conflict markers. `merge_texts` labels them `x`.
_MARKER_LINE = rb"(?m)^(?:<{%d}|\|{%d}|={%d}|>{%d})(?: x)?\r?\n" % ((_MARKER_SIZE,) * 4)


class Region(NamedTuple):
    """A conflict in a text. `ours` is the release's side, `theirs` the pick's, and `base` its parent's."""

    base: Lines
    ours: Lines
    theirs: Lines


def merge_into_regions(
    repo: Repository, base: bytes, ours: bytes, theirs: bytes
) -> list[bytes | Region] | None:
    """Merged text and regions in turn, with text first and last. None if git cannot merge them as text."""
    merged = merge_texts(repo, base, ours, theirs, _MARKER_SIZE)
    if not merged:
        return None
    first_text, *pieces = re.split(_MARKER_LINE, merged.text)
    if len(pieces) % 4:
        return None
    parts: list[bytes | Region] = [first_text]
    for index in range(0, len(pieces), 4):
        our_text, base_text, their_text, text_after = pieces[index : index + 4]
        parts.append(Region(split_lines(base_text), split_lines(our_text), split_lines(their_text)))
        parts.append(text_after)
    return parts


def split_region(region: Region) -> list[Region]:
    """Cut a region into the smallest pieces that no edit of either side crosses."""
    our_edits = aligned_diff(region.base, region.ours)
    their_edits = diff(region.base, region.theirs)
    pieces = []
    position = 0
    for span in _joined_spans([*our_edits, *their_edits]):
        unchanged = region.base[position : span.start]
        pieces.append(Region(unchanged, unchanged, unchanged))
        ours = _side_of(span, region.base, our_edits, region.ours)
        theirs = _side_of(span, region.base, their_edits, region.theirs)
        pieces.append(Region(region.base[span.start : span.end], ours, theirs))
        position = span.end
    rest = region.base[position:]
    return [*pieces, Region(rest, rest, rest)]


def _joined_spans(edits: list[Edit]) -> list[Span]:
    """The lines of the base that these edits replace. Those that overlap become one span."""
    spans: list[Span] = []
    for span in sorted({edit.span for edit in edits}):
        if spans and span.start < spans[-1].end:
            spans[-1] = Span(spans[-1].start, max(span.end, spans[-1].end))
        else:
            spans.append(span)
    return spans


def _side_of(span: Span, base: Lines, edits: list[Edit], new: Lines) -> Lines:
    """What one side has in place of a span of the base."""
    lines: Lines = []
    position = span.start
    for edit in edits:
        is_inside = edit.start < span.end and span.start < edit.end
        if is_inside or edit.span == span:
            lines += base[position : edit.start] + new[edit.new_start : edit.new_end]
            position = edit.end
    return lines + base[position : span.end]
