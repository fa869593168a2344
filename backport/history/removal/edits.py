"""Splits a change into the edits that it made on a branch."""

from collections.abc import Callable, Iterable, Sequence
from posixpath import basename
from typing import NamedTuple

from backport.git import FileChange, FilePatch
from backport.history.diffs.compare import renamed_counterpart
from backport.history.diffs.reader import DiffReader
from backport.model import CommitId


class Edit(NamedTuple):
    """One hunk of a change. `file` is what the commit that brought it did to the whole file."""

    file: FileChange
    removed: frozenset[bytes]
    added: frozenset[bytes]

    @property
    def lines(self) -> frozenset[bytes]:
        return self.removed | self.added


def find_edits(
    diffs: DiffReader, change: CommitId, brought_by: CommitId, *, is_copy: bool, counts: Callable[[str], bool]
) -> list[Edit]:
    """The edits of `change` that the branch had once `brought_by` was committed, in each path that `counts`.

    If that commit `is_copy` of the change alone, its own hunks count, since they may have been adapted.
    """
    if is_copy:
        return _edits_of_copy(diffs, change, brought_by, counts)
    files = diffs.files(brought_by)
    edits = []
    for patch in diffs.repo.patches([change])[change]:
        path = patch.change.path
        file = files.get(path) or renamed_counterpart(diffs, patch.change, change, brought_by)
        if not counts(path) and not (file and counts(file.path)):
            continue
        made_here = _edits_of(diffs, patch, file) if file else []
        # The branch may have got these lines just before, as from an earlier commit of the same PR.
        edits += made_here or [
            edit
            for edit in _edits_of(diffs, patch, patch.change)
            if not unmade_lines(diffs, edit, brought_by)
        ]
    return [edit for edit in edits if counts(edit.file.path)]


def _edits_of_copy(
    diffs: DiffReader, change: CommitId, copy: CommitId, counts: Callable[[str], bool]
) -> list[Edit]:
    """What a person added in other files is not a part of the change, unless the copy has nothing else."""
    patches = diffs.repo.patches([copy])[copy]
    edits = _all_edits(diffs, [patch for patch in patches if counts(patch.change.path)])
    own = _belonging_to(diffs, change, edits)
    if own or not edits:
        return own
    has_own_elsewhere = _belonging_to(diffs, change, _all_edits(diffs, patches))
    return [] if has_own_elsewhere else edits


def _all_edits(diffs: DiffReader, patches: Sequence[FilePatch]) -> list[Edit]:
    diffs.load_deltas(patch.change for patch in patches)
    edits = []
    for patch in patches:
        edits += _edits_of(diffs, patch, patch.change)
    return edits


def _belonging_to(diffs: DiffReader, change: CommitId, edits: list[Edit]) -> list[Edit]:
    """The edits that share a file name or a line with a change."""
    names = set(map(basename, diffs.files(change)))
    if all(basename(edit.file.path) in names for edit in edits):
        return edits
    lines = {line for _, line in diffs.changed_lines(change)}
    return [edit for edit in edits if basename(edit.file.path) in names or edit.lines & lines]


def unmade_lines(diffs: DiffReader, edit: Edit, commit: CommitId) -> frozenset[bytes]:
    """The edit's added lines that a commit's tree lacks, and its removed lines that the tree has again."""
    delta = diffs.delta(edit.file)
    counts = {line: delta[line] for line in edit.lines}
    return frozenset(diffs.unmade(edit.file, counts, commit, edit.file.path))


def as_set(lines: Iterable[bytes]) -> frozenset[bytes]:
    """The lines of a hunk, in the form in which `DiffReader` counts them."""
    return frozenset(line.removesuffix(b"\r") for line in lines)


def _edits_of(diffs: DiffReader, patch: FilePatch, file: FileChange) -> list[Edit]:
    """The hunks of a patch, with only the lines that `file` really gained or lost."""
    delta = diffs.delta(file)
    lost = frozenset(line for line, count in delta.items() if count < 0)
    gained = frozenset(line for line, count in delta.items() if count > 0)
    if patch.hunks:
        edits = [Edit(file, as_set(hunk.removed) & lost, as_set(hunk.added) & gained) for hunk in patch.hunks]
    else:  # a binary file or a submodule
        edits = [Edit(file, lost, gained)]
    return [edit for edit in edits if edit.lines]
