"""Finds the removal of a change that adds and removes no line: one of order, line ends or file mode."""

from collections.abc import Sequence

from backport.git import FileChange
from backport.history.diffs import in_tree
from backport.history.diffs.reader import DiffReader
from backport.model import Commit


def find_undoing_commit(
    diffs: DiffReader, file: FileChange, later: Sequence[Commit], tip: Commit
) -> Commit | None:
    """The last of the `later` commits and merges that put a file's change back, if the tip still lacks it."""
    if in_tree.file_is_applied(diffs, file, tip.sha):
        return None
    entry = diffs.repo.objects.entry
    for commit in reversed(later):
        parents = [diffs.repo.commit(sha) for sha in commit.parents]
        result = entry(commit.tree, file.path)
        different = [parent for parent in parents if entry(parent.tree, file.path) != result]
        if not any(in_tree.file_is_applied(diffs, file, parent.sha) for parent in different):
            continue
        is_applied = in_tree.file_is_applied(diffs, file, commit.sha)
        takes_other_side = len(different) < len(parents)
        if is_applied is False or (takes_other_side and not is_applied):
            return commit
    return None
