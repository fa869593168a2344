"""Finds the parts of a change that a pick never had, or lost when someone amended or rebased it."""

import re

from backport.git import FileChange
from backport.history.diffs import in_tree
from backport.history.diffs.paths import main_files
from backport.history.diffs.reader import DiffReader
from backport.model import CommitId

_WORD = re.compile(rb"\w+")


def traceless_share(diffs: DiffReader, change: CommitId, pick: CommitId) -> float:
    """The part of a change that is in files where the pick's tree has no trace of it, from 0 to 1.

    Unlike `in_tree.left_out_share`, this includes parts that would conflict.
    """
    files = main_files(diffs.files(change).values())
    total = sum(len(diffs.delta(file)) for file in files)
    if diffs.files(pick).keys() <= diffs.files(change).keys():
        # The commit has nothing else, so whatever it does to one of these files is its form of the change.
        files = [file for file in files if file.path not in diffs.files(pick)]
    traceless = sum(len(diffs.delta(file)) for file in files if _left_no_trace(diffs, file, pick))
    return traceless / total if total else 0.0


def _left_no_trace(diffs: DiffReader, file: FileChange, pick: CommitId) -> bool:
    """Even a rewritten pick has some of the words that the change introduced."""
    if in_tree.has_new_version(diffs, file, pick):
        return False
    objects = diffs.repo.objects
    current = objects.file(diffs.repo.tree_of(pick), file.path)
    if current is None:  # the branch has the code under another name, or not at all
        return False
    added = [line for line, count in diffs.delta(file).items() if count > 0]
    new_words = set(_WORD.findall(b"\n".join(added))) - set(_WORD.findall(objects.read(file.old) or b""))
    if new_words:
        return new_words.isdisjoint(_WORD.findall(current))
    return file.path not in diffs.files(pick) and not in_tree.file_is_applied(diffs, file, pick)
