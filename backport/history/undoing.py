"""What one edit does to the lines of an earlier change. `timeline.py` puts these events in order."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from backport.git.diffs import FileChange
from backport.history.landings import CommitRange
from backport.history.lines import (
    Diffs,
    main_files,
    new_entry,
    old_entry,
    same_sign,
)
from backport.history.messages.reverts import is_revert
from backport.model import CommitId


class Extent(Enum):
    """What happened to a change. Only the first is a clear decision against it."""

    REVERTED = auto()
    PARTLY_UNDONE = auto()
    LEFT_OUT = auto()  # the commit that names it has none of it
    LOST_IN_MERGE = auto()


class Removal(NamedTuple):
    """The commit that took a change out, wholly or in part."""

    commit: CommitId
    extent: Extent = Extent.REVERTED
    source_revert: CommitId | None = None  # the source's own revert, if that commit carries it

    @property
    def is_unclear(self) -> bool:
        """Whether a person has to say if this is what they want."""
        return self.extent is not Extent.REVERTED


def combine_removals(removals: Sequence[Removal], *, is_part_kept: bool) -> Removal:
    """What happened to a pull request, given the removals of its commits."""
    unclear = [removal for removal in removals if removal.is_unclear]
    if unclear:
        return unclear[0]
    return removals[0]._replace(extent=Extent.PARTLY_UNDONE) if is_part_kept else removals[0]


def undone_share(diffs: Diffs, earlier: Sequence[FileChange], later: Sequence[FileChange]) -> float:
    """The part of one change that another reverses, from 0 to 1."""
    by_path = {file.path: file for file in later}
    undone = 0
    for file in earlier:
        if file.path in by_path:
            undone += len(turned_off(diffs, file, by_path[file.path]))
    return undone and undone / diffs.size(earlier)


def restores_a_line(diffs: Diffs, earlier: Sequence[FileChange], later: Sequence[FileChange]) -> bool:
    """Whether a change takes out a line that another added, and puts back one that the other removed."""
    by_path = {file.path: file for file in later}
    for file in earlier:
        lines = turned_off(diffs, file, by_path[file.path]) if file.path in by_path else set()
        if lines & added_lines(diffs, file) and lines - added_lines(diffs, file):
            return True
    return False


def reverts(
    source: CommitRange, diffs: Diffs, later: Sequence[CommitId], earlier: Sequence[CommitId]
) -> bool:
    """For a source change that takes out lines of an earlier one: whether it is a revert, and no replacement.

    It is if either calls itself a revert, or if it writes no code that was not there before the earlier one.
    """
    commits = [source.repo.commit(sha) for sha in (*earlier, *later)]
    if any(is_revert(commit, source.project) for commit in commits):
        return True
    first = source.repo.commit(source.landed_with(earlier[0])[0])
    starts = [*first.parents[:1], *commits[0].parents[:1]]
    for (path, line), count in diffs.lines(main_files(diffs.net_files(later))).items():
        if count > 0 and not any(diffs.count(diffs.entry(start, path))[line] for start in starts):
            return False
    return True


def added_lines(diffs: Diffs, edit: FileChange | None) -> set[bytes]:
    return {line for line, count in diffs.delta(edit).items() if count > 0} if edit else set()


def reversed_lines(diffs: Diffs, file: FileChange, edit: FileChange) -> set[bytes]:
    """The added lines of a change that an edit removes, and its removed lines that the edit adds."""
    wanted, made = diffs.delta(file), diffs.delta(edit)
    if not wanted:
        return set(diffs.unmade(file, new_entry(edit))).difference(diffs.unmade(file, old_entry(edit)))
    return {line for line in wanted.keys() & made.keys() if same_sign(wanted[line], -made[line])}


def turned_off(diffs: Diffs, file: FileChange, edit: FileChange) -> set[bytes]:
    """The lines of a change that an edit reverses, so that the file then lacks them."""
    lines = reversed_lines(diffs, file, edit)
    return lines.intersection(diffs.unmade(file, new_entry(edit))) if lines else lines


def turned_on(diffs: Diffs, file: FileChange, edit: FileChange) -> set[bytes]:
    """The lines of a change that an edit makes. It is not enough to remove the same lines."""
    backwards = FileChange(edit.path, edit.status, edit.new_mode, edit.old_mode, edit.new, edit.old)
    lines = reversed_lines(diffs, file, backwards)
    delta = diffs.delta(file)
    is_only_removal = all(delta.get(line, 1) < 0 for line in lines) and any(
        count > 0 for count in delta.values()
    )
    return set() if is_only_removal else lines
