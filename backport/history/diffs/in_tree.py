"""Compares a change with the files of another commit, whatever history led to them."""

from backport.git import FileChange
from backport.git.merge import merge_texts
from backport.git.objects import MISSING_MODE
from backport.history.diffs.reader import DiffReader, sample
from backport.model import BlobId, CommitId, Entry, ObjectId

_SAMPLED_PATHS = 8
_SAMPLED_MERGES = 6


def lacks_lines(diffs: DiffReader, change: CommitId, commit: CommitId) -> bool:
    """Whether `commit` lacks a line that a change adds, or has one that it removes.

    A change that only sets a mode or moves lines cannot be checked like this, and counts as lacking.
    """
    for file in diffs.files(change).values():
        if _count_unmade(diffs, file, commit) or not diffs.delta(file):
            return True
    return False


def matching_files(diffs: DiffReader, change: CommitId, commit: CommitId) -> list[FileChange]:
    """A sample of a change's files that exist in `commit`, or are absent if the change adds them.

    The list is empty unless that holds for most of the sample. No blob is read.
    """
    tree = diffs.repo.tree_of(commit)
    files = sample(list(diffs.files(change).values()), _SAMPLED_PATHS)
    matching = []
    for file in files:
        exists = diffs.repo.objects.entry(tree, file.path) is not None
        is_new = file.status == "A"
        if exists != is_new:
            matching.append(file)
    return matching if 2 * len(matching) > len(files) else []


def has_old_code(diffs: DiffReader, change: CommitId, commit: CommitId) -> bool:
    """Whether three quarters of a change's lines in `commit` are still as they were before the change."""
    total = 0
    unmade = 0
    for file in matching_files(diffs, change, commit):
        total += len(diffs.delta(file))
        unmade += _count_unmade(diffs, file, commit)
    return total > 0 and 4 * unmade >= 3 * total


def is_applied(diffs: DiffReader, change: CommitId, commit: CommitId) -> bool | None:
    """Whether picking a change onto `commit` would do nothing. None if it would conflict.

    This is an estimate from a sample of files, so that its cost does not grow with the size of the change
    or the distance between the commits.
    """
    tree = diffs.repo.tree_of(commit)
    applied = True
    to_merge = []
    for file in diffs.files(change).values():
        old = _entry(file.old_mode, file.old)
        new = _entry(file.new_mode, file.new)
        current = diffs.repo.objects.entry(tree, file.path)
        if current == new:
            continue
        if current == old:
            applied = False
        elif not (current and old and new):
            return None
        elif new.mode not in (old.mode, current.mode):
            applied = False
        else:
            to_merge.append((current.oid, file))
    for current_id, file in sample(to_merge, _SAMPLED_MERGES):
        unchanged = _merge_changes_nothing(diffs, current_id, file)
        if unchanged is None:
            return None
        applied = applied and unchanged
    return applied


def _count_unmade(diffs: DiffReader, file: FileChange, commit: CommitId) -> int:
    return len(diffs.unmade(file, diffs.delta(file), diffs.lines_at(commit, file.path)))


def _entry(mode: str, oid: BlobId) -> Entry | None:
    return None if mode == MISSING_MODE else Entry(mode, oid)


def _merge_changes_nothing(diffs: DiffReader, current_id: ObjectId, file: FileChange) -> bool | None:
    """Whether applying a file's change to another version of it gives that version. None on a conflict."""
    current = diffs.repo.objects.read(current_id)
    old = diffs.repo.objects.read(file.old)
    new = diffs.repo.objects.read(file.new)
    if current is None or old is None or new is None:
        return None
    merged = merge_texts(diffs.repo, old, current, new)
    if not merged or not merged.clean:
        return None
    return merged.text == current
