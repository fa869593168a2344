"""Finds conflict markers that are left in resolved files."""

import re

from backport.git import Repository
from backport.model import TreeId

_START = re.compile(rb"^<{7}[ \r\n]", re.M)
_MARKERS = [_START, *(re.compile(rb"^%b{7}[ \r\n]" % sign, re.M) for sign in (rb"\|", b"=", b">"))]


def has_markers(data: bytes) -> bool:
    return bool(_START.search(data))


def has_new_markers(resolved: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether a file has more marker lines than its two sides had together.

    A file may have such lines for good reasons, as the headings of reStructuredText do.
    """
    for marker in _MARKERS:
        if len(marker.findall(resolved)) > len(marker.findall(ours)) + len(marker.findall(theirs)):
            return True
    return False


def paths_with_new_markers(repo: Repository, before: TreeId, after: TreeId, picked: TreeId) -> list[str]:
    """The files of `after` with markers that neither `before` nor the picked commit had."""
    paths = []
    for change in repo.changes_between(before, after):
        versions = [repo.objects.file(tree, change.path) or b"" for tree in (after, before, picked)]
        if has_new_markers(*versions):
            paths.append(change.path)
    return paths
