"""Finds conflict markers that are left in resolved files."""

import re
from collections import Counter

from backport.git import Repository
from backport.git.objects import SUBMODULE_MODE, TREE_MODE
from backport.model import Entry, TreeId

_START = re.compile(rb"^<{7}[ \r\n]", re.M)
_MARKER = re.compile(rb"^(<{7}|\|{7}|={7}|>{7})[ \r\n]", re.M)


def has_markers(data: bytes) -> bool:
    return bool(_START.search(data))


def blob_has_new_markers(
    repo: Repository, resolved: Entry | None, ours: Entry | None, theirs: Entry | None
) -> bool:
    """Whether a file has more marker lines than its two sides had together.

    A file may have such lines for good reasons, as the headings of reStructuredText do.
    """
    if resolved in (ours, theirs):
        return False
    found = count_markers(repo, resolved)
    return bool(found) and not found <= count_markers(repo, ours) + count_markers(repo, theirs)


def paths_with_new_markers(repo: Repository, before: TreeId, after: TreeId, picked: TreeId) -> list[str]:
    """The files of `after` with markers that neither `before` nor the picked commit had."""
    paths = []
    for change in repo.changes_between(before, after):
        versions = [repo.objects.entry(tree, change.path) for tree in (after, before, picked)]
        if blob_has_new_markers(repo, *versions):
            paths.append(change.path)
    return paths


def count_markers(repo: Repository, entry: Entry | None) -> Counter[bytes]:
    """How many lines a file has with each kind of marker."""
    if not entry or entry.mode in (TREE_MODE, SUBMODULE_MODE):
        return Counter()
    return Counter(_MARKER.findall(repo.objects.read(entry.oid) or b""))
