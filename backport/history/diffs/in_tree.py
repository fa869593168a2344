"""Compares a change with the files of another commit, whatever history led to them."""

from enum import Enum, auto

from backport.git import FileChange
from backport.git.objects import MISSING_MODE, SUBMODULE_MODE, TREE_MODE
from backport.history.diffs.paths import main_files
from backport.history.diffs.reader import DiffReader, same_sign, sample
from backport.model import BlobId, CommitId, Entry

_SAMPLED_PATHS = 8
_SAMPLED_MERGES = 6


class _State(Enum):
    """What a tree's entry alone says about the change of one file."""

    APPLIED = auto()
    NOT_APPLIED = auto()
    CONFLICT = auto()
    NEEDS_MERGE = auto()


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
    files = list(diffs.files(change).values())
    answers = [_compare_entries(diffs, file, commit) for file in files]
    if _State.CONFLICT in answers:
        return None
    applied = _State.NOT_APPLIED not in answers
    to_merge = [file for file, answer in zip(files, answers, strict=True) if answer is _State.NEEDS_MERGE]
    for file in sample(to_merge, _SAMPLED_MERGES):
        unchanged = _merge_changes_nothing(diffs, file, commit)
        if unchanged is None:
            return None
        applied = applied and unchanged
    return applied


def has_new_version(diffs: DiffReader, file: FileChange, commit: CommitId) -> bool:
    """Whether a commit has a file exactly as a change left it."""
    return _compare_entries(diffs, file, commit) is _State.APPLIED


def file_is_applied(diffs: DiffReader, file: FileChange, commit: CommitId) -> bool | None:
    """Like `is_applied`, for one file."""
    state = _compare_entries(diffs, file, commit)
    if state is _State.NEEDS_MERGE:
        return _merge_changes_nothing(diffs, file, commit)
    if state is _State.CONFLICT:
        return None
    return state is _State.APPLIED


def left_out_share(diffs: DiffReader, change: CommitId, pick: CommitId, *, at_least: float = 0.0) -> float:
    """The part of a change that its pick lacks although it would apply cleanly, from 0 to 1.

    Tests and documentation count only in a change that has nothing else. A part below `at_least` may be
    given as 0, which saves most of the work.
    """
    files = main_files(diffs.files(change).values())
    diffs.load_deltas(file for file in files if file != diffs.files(pick).get(file.path))
    not_made = {file: _not_made_in_place(diffs, file, pick) for file in files}
    not_made_count = sum(map(len, not_made.values()))
    if not not_made_count:
        return 0.0
    total = 0
    for file in files:
        total += len(diffs.delta(file))
        if not_made_count / max(total, 1) < at_least:
            return 0.0
    made = diffs.changed_text(pick)
    counts = {file: sum(line not in made for line in lines) for file, lines in not_made.items()}
    largest = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)[-_SAMPLED_PATHS:]
    left_out = sum(counts[file] for file in largest)
    for file in reversed(largest):
        if left_out / total < at_least:
            return 0.0
        if file_is_applied(diffs, file, pick) is not False:
            left_out -= counts[file]
    return left_out / total


def _not_made_in_place(diffs: DiffReader, file: FileChange, pick: CommitId) -> list[tuple[bytes, bool]]:
    """The changed lines that the pick lacks in the same file: each stripped, and whether it is added."""
    counterpart = diffs.files(pick).get(file.path)
    if counterpart == file:
        return []
    made = diffs.delta(counterpart) if counterpart else {}
    lines = diffs.delta(file).items()
    return [(line.strip(), count > 0) for line, count in lines if not same_sign(count, made.get(line, 0))]


def _compare_entries(diffs: DiffReader, file: FileChange, commit: CommitId) -> _State:
    old = _entry(file.old_mode, file.old)
    new = _entry(file.new_mode, file.new)
    current = diffs.repo.objects.entry(diffs.repo.tree_of(commit), file.path)
    if current == new:
        return _State.APPLIED
    if current == old:
        return _State.NOT_APPLIED
    if not (current and old and new):
        return _State.CONFLICT
    if new.mode not in (old.mode, current.mode):
        return _State.NOT_APPLIED
    return _State.NEEDS_MERGE


def _count_unmade(diffs: DiffReader, file: FileChange, commit: CommitId) -> int:
    return len(diffs.unmade(file, diffs.delta(file), commit, file.path))


def _entry(mode: str, oid: BlobId) -> Entry | None:
    return None if mode == MISSING_MODE else Entry(mode, oid)


def _merge_changes_nothing(diffs: DiffReader, file: FileChange, commit: CommitId) -> bool | None:
    """Whether applying a file's change to its version in `commit` gives that version. None on a conflict."""
    current = diffs.repo.objects.entry(diffs.repo.tree_of(commit), file.path)
    if not current or current.mode in (TREE_MODE, SUBMODULE_MODE):
        return None
    return diffs.merge_changes_nothing(file, current.oid)
