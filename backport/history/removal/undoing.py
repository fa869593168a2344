"""Judges what one later commit did to one edit: did it undo the edit, or only rewrite or move its lines?"""

from collections.abc import Collection

from backport.git import Hunk
from backport.history.diffs import in_tree
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.diffs.reader import DiffReader, has_word
from backport.history.removal.edits import Edit, as_set, unmade_lines
from backport.model import Commit, CommitId

_DISTINCTIVE_LINES = 3  # fewer deleted lines may come back elsewhere by chance


def reversed_lines(diffs: DiffReader, edit: Edit, commit: CommitId) -> frozenset[bytes]:
    """The edit's added lines that a commit removes, and its removed lines that the commit adds."""
    file = diffs.files(commit).get(edit.file.path)
    if not file:
        return frozenset()
    delta = diffs.delta(file)
    gone = [line for line in edit.added if delta.get(line, 0) < 0]
    back = [line for line in edit.removed if delta.get(line, 0) > 0]
    return frozenset([*gone, *back])


def is_most_of(edit: Edit, lines: Collection[bytes]) -> bool:
    return len(lines) >= NEARLY_ALL * len(edit.lines)


def is_gone(diffs: DiffReader, edit: Edit, commit: CommitId) -> bool:
    """Whether a commit's tree lacks most of an edit."""
    return is_most_of(edit, unmade_lines(diffs, edit, commit))


def is_outdated(diffs: DiffReader, edit: Edit, commit: CommitId) -> bool:
    """Whether a commit's tree lacks most of an edit, or has other lines in place of all that it added."""
    unmade = unmade_lines(diffs, edit, commit)
    counts = diffs.count_after(edit.file, edit.added)
    # A line that occurs several times, such as `end`, does not show that the edit is still there.
    distinctive = {line for line in edit.added if counts[line] == 1} or edit.added
    return is_most_of(edit, unmade) or (bool(distinctive) and distinctive <= unmade)


def commit_undoes(diffs: DiffReader, edit: Edit, commit: Commit, start: CommitId) -> bool:
    """Whether an ordinary commit undoes an edit. `start` has the code from before the picks."""
    lines = reversed_lines(diffs, edit, commit.sha)
    if not is_most_of(edit, lines):
        return False
    if not edit.removed:
        return _only_deletes(diffs, edit, commit, start) and not _moves(diffs, edit, commit)
    if edit.added:
        return bool(lines & edit.added) and bool(lines & edit.removed)
    return len(lines) >= _DISTINCTIVE_LINES or in_tree.file_is_applied(diffs, edit.file, commit.sha) is False


def merge_loses(
    diffs: DiffReader, edit: Edit, merge: Commit, parents_with_edit: Collection[CommitId]
) -> bool:
    """Whether a merge takes the other side in place of an edit. To combine both sides loses nothing."""
    if any(is_gone(diffs, edit, parent) for parent in parents_with_edit):
        return False
    unmade = unmade_lines(diffs, edit, merge.sha)
    if not edit.added:
        return is_most_of(edit, unmade)
    if len(unmade & edit.added) < NEARLY_ALL * len(edit.added):
        return False
    ours = next(iter(parents_with_edit))
    if len(unmade_lines(diffs, edit, ours) & edit.added) >= NEARLY_ALL * len(edit.added):
        return False  # it was rewritten before the merge
    if _is_renamed_by_merge(diffs, edit, ours, merge):
        return False
    known_lines = set(edit.removed)
    for parent in merge.parents:
        known_lines.update(diffs.lines_at(parent, edit.file.path))
    replacements = [hunk.added for hunk in _hunks_removing(diffs, edit, ours, merge.sha)]
    return all(_words(lines) <= known_lines for lines in replacements)


def _moves(diffs: DiffReader, edit: Edit, commit: Commit) -> bool:
    """Whether a commit adds half of the edit's lines again, in another file or with other indentation."""
    changed = diffs.changed_text(commit.sha)
    moved = [line for line in edit.added if (line.strip(), True) in changed]
    return 2 * len(moved) >= len(edit.added)


def _only_deletes(diffs: DiffReader, edit: Edit, commit: Commit, start: CommitId) -> bool:
    """Whether a commit deletes added lines, writes nothing new in their place, and keeps the older code."""
    old_lines = diffs.lines_at(start, edit.file.path).keys()
    if diffs.files(commit.sha)[edit.file.path].status == "D":
        return not old_lines
    for hunk in _hunks_removing(diffs, edit, commit.parents[0], commit.sha):
        writes_new_code = not _words(hunk.added) <= old_lines
        deletes_old_code = not old_lines.isdisjoint(_words(hunk.removed) - edit.added)
        if writes_new_code or deletes_old_code:
            return False
    return True


def _is_renamed_by_merge(diffs: DiffReader, edit: Edit, parent: CommitId, merge: Commit) -> bool:
    """Whether the edit's lines went to another file, because the other side had moved the code."""
    repo = diffs.repo
    for file in repo.changes_between(repo.tree_of(parent), merge.tree):
        if file.path != edit.file.path and file.status == "A":
            lines = diffs.lines_after(file)
            if all(line in lines for line in edit.added):
                return True
    return False


def _hunks_removing(diffs: DiffReader, edit: Edit, old: CommitId, new: CommitId) -> list[Hunk]:
    """The hunks from one commit to another that remove a line which the edit added."""
    hunks = diffs.hunks(old, new, edit.file.path)
    return [hunk for hunk in hunks if as_set(hunk.removed) & edit.added]


def _words(lines: list[bytes]) -> set[bytes]:
    return set(filter(has_word, as_set(lines)))
