"""Splits git's merge of one file into the text that merged and the regions that conflict."""

import re
from typing import NamedTuple

from backport.conflicts.edits import Lines, split_lines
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
