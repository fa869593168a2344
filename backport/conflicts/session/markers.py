"""Finds conflict markers that a person left in their files."""

import re

from backport.git import Repository
from backport.model import TreeId

_START = re.compile(rb"^<{7}[ \r\n]", re.M)
_MARKERS = [_START, *(re.compile(rb"^%b{7}[ \r\n]" % sign, re.M) for sign in (rb"\|", b"=", b">"))]


def has_markers(data: bytes) -> bool:
    return bool(_START.search(data))


def paths_with_new_markers(repo: Repository, before: TreeId, after: TreeId, picked: TreeId) -> list[str]:
    """The files of `after` with more marker lines than `before` and the picked commit had together.

    A file may have such lines for good reasons, as the headings of reStructuredText do.
    """
    paths = []
    for change in repo.changes_between(before, after):
        resolved, ours, theirs = (
            repo.objects.file(tree, change.path) or b"" for tree in (after, before, picked)
        )
        for marker in _MARKERS:
            if len(marker.findall(resolved)) > len(marker.findall(ours)) + len(marker.findall(theirs)):
                paths.append(change.path)
                break
    return paths
