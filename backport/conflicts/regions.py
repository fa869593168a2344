"""Git's merge of one file, as the text that merged and the regions that did not."""

import re
from typing import NamedTuple

from backport.conflicts.edits import split_lines
from backport.git import Repository
from backport.git.merge import merge_texts

_WIDTH = 47  # no real file has markers this wide, unlike a heading's underline of seven `=`
_MARKERS = re.compile(rb"^(?:<{%d}|\|{%d}|={%d}|>{%d})(?: x)?\r?\n" % ((_WIDTH,) * 4), re.M)

Lines = list[bytes]


class Region(NamedTuple):
    """`ours` is the release's side, `theirs` the pick's, and `base` that of the pick's parent."""

    base: Lines
    ours: Lines
    theirs: Lines


def split(repo: Repository, base: bytes, ours: bytes, theirs: bytes) -> list[bytes | Region] | None:
    """None when git cannot merge them as text."""
    merged = merge_texts(repo, base, ours, theirs, _WIDTH)
    pieces = _MARKERS.split(merged.text) if merged else []
    if len(pieces) % 4 != 1:
        return None
    parts: list[bytes | Region] = [pieces[0]]
    for at in range(1, len(pieces), 4):
        left, middle, right = map(split_lines, pieces[at : at + 3])
        parts += [Region(middle, left, right), pieces[at + 3]]
    return parts
