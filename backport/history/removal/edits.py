"""Splits a change into the edits that it made on a branch."""

from collections.abc import Iterable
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


def find_edits(diffs: DiffReader, change: CommitId, brought_by: CommitId, *, is_copy: bool) -> list[Edit]:
    """The edits of `change` that the branch had once `brought_by` was committed.

    If that commit `is_copy` of the change alone, its own hunks count, since they may have been adapted.
    """
    files = diffs.files(brought_by)
    if is_copy:
        edits = []
        for patch in diffs.repo.patches([brought_by])[brought_by]:
            edits += _edits_of(diffs, patch, patch.change)
        original_lines = {line for _, line in diffs.changed_lines(change)}
        original_names = set(map(basename, diffs.files(change)))
        # What a person added in other files is not a part of the change.
        own = [
            edit
            for edit in edits
            if edit.lines & original_lines or basename(edit.file.path) in original_names
        ]
        return own or edits
    edits = []
    for patch in diffs.repo.patches([change])[change]:
        file = files.get(patch.change.path) or renamed_counterpart(diffs, patch.change, change, brought_by)
        made_here = _edits_of(diffs, patch, file) if file else []
        # The branch may have got these lines just before, as from an earlier commit of the same PR.
        edits += made_here or [
            edit
            for edit in _edits_of(diffs, patch, patch.change)
            if not unmade_lines(diffs, edit, brought_by)
        ]
    return edits


def unmade_lines(diffs: DiffReader, edit: Edit, commit: CommitId) -> frozenset[bytes]:
    """The edit's added lines that a commit's tree lacks, and its removed lines that the tree has again."""
    delta = diffs.delta(edit.file)
    counts = {line: delta[line] for line in edit.lines}
    return frozenset(diffs.unmade(edit.file, counts, diffs.lines_at(commit, edit.file.path)))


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
