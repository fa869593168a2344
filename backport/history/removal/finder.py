"""Walks the commits that followed a change on a branch, and finds the one that took it out."""

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from backport import marks
from backport.history.commit_range import CommitRange
from backport.history.diffs import in_tree
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.diffs.paths import is_product_file, is_release_note, main_files
from backport.history.diffs.reader import DiffReader
from backport.history.removal import lineless, undoing
from backport.history.removal.edits import Edit, find_edits, unmade_lines
from backport.model import BlobId, Commit, CommitId

SUBSTANTIAL_SHARE = 0.25  # less is an adaptation, such as removing an unused import
_SHARE_OF_A_FILE = 0.1  # the same limit, for a file in which all of the change is undone
_MAX_FILES = 100  # in a larger change, such as a vendor update, only a revert counts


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

    @property
    def is_unclear(self) -> bool:
        """Whether a person has to say if this is what they want."""
        return self.extent is not Extent.REVERTED


def combine_removals(removals: Sequence[Removal], *, is_part_kept: bool) -> Removal:
    """What happened to a pull request, given the removals of its commits."""
    for removal in removals:
        if removal.is_unclear:
            return removal
    if is_part_kept:
        return Removal(removals[0].commit, Extent.PARTLY_UNDONE)
    return removals[0]


# Says whether a commit that undoes an edit only does what the source branch went on to do.
FollowsSource = Callable[[CommitId, Edit], bool]


class RemovalFinder:
    """Checks changes against the commits in `own`, and against the tree of its tip."""

    def __init__(self, own: CommitRange, source_tip: CommitId, diffs: DiffReader) -> None:
        self._source_tip = source_tip
        self._own = own
        self._repo = own.repo
        self._diffs = diffs

    def prepare(
        self, pairs: Iterable[tuple[CommitId, CommitId]], is_copy: Callable[[CommitId, CommitId], bool]
    ) -> None:
        """Read at once what `find` will need for these changes and the commits that brought them."""
        shas = []
        blobs: list[BlobId] = []
        for change, brought_by in pairs:
            paths = self._paths_changed_since(brought_by, change)
            if paths:
                shas.append(brought_by if is_copy(change, brought_by) else change)
            for path in paths if self._repo.prefetch else ():
                for later in self._later_commits(path, brought_by):
                    blobs += self._diffs.files(later)[path].blobs
        if self._repo.prefetch:
            self._repo.prefetch(blobs)
        self._repo.patches(shas)

    def find(
        self,
        change: CommitId,
        brought_by: CommitId,
        follows_source: FollowsSource,
        *,
        is_copy: bool,
        has_code: bool,
        squashed_into: CommitId | None = None,
    ) -> Removal | None:
        """What took out a change after `brought_by` had made it, if anything did.

        `is_copy` says that the commit has no other change. If the change's pull request `has_code`, then
        its tests and documentation do not count: release branches often do without them. If `brought_by` is
        not on the branch itself, it was `squashed_into` a commit that is.
        """
        if not self._paths_changed_since(brought_by, change):
            return None
        counts = is_product_file if has_code else _is_not_release_note
        edits = find_edits(self._diffs, change, brought_by, is_copy=is_copy, counts=counts)
        missing = {edit: unmade_lines(self._diffs, edit, self._own.tip) for edit in edits}
        since = squashed_into or brought_by
        if not edits:
            return self._find_lineless(brought_by if is_copy else change, since, has_code=has_code)
        older_commits = self._commits_before_the_range(since, missing)
        undone: dict[Edit, Commit] = {}
        for edit, lines in missing.items():
            commit = self._undone_by(edit, lines, since, older_commits) if lines else None
            if commit and (commit.is_merge or not follows_source(commit.sha, edit)):
                undone[edit] = commit
        removal = self._sum_up(list(missing), undone)
        if removal and removal.extent is Extent.PARTLY_UNDONE and self._resolves_draft(removal, brought_by):
            return None
        return removal

    def _resolves_draft(self, removal: Removal, pick: CommitId) -> bool:
        """Whether a commit was made while a draft still had markers. What it leaves out is the resolution."""
        picked = self._repo.commit(pick)
        if marks.IN_DRAFT not in picked.message:
            return False
        before = self._repo.parent_tree(self._repo.commit(removal.commit))
        changes = self._repo.changes_between(self._repo.parent_tree(picked), before)
        return any(
            marks.marked_conflicts(self._repo.objects.file(before, each.path) or b"") for each in changes
        )

    def _find_lineless(self, change: CommitId, since: CommitId, *, has_code: bool) -> Removal | None:
        """The same for a change that only reorders lines, or sets line ends or file modes."""
        files = [
            file for file in main_files(self._diffs.files(change).values()) if not self._diffs.delta(file)
        ]
        files = [file for file in files if is_product_file(file.path) or not has_code]
        tip = self._repo.commit(self._own.tip)
        merges = [
            merge for merge in self._merges if self._own.position(merge.sha) > self._own.position(since)
        ]
        undoing_commits = []
        for file in files:
            later = [*map(self._repo.commit, self._later_commits(file.path, since)), *merges]
            later.sort(key=lambda commit: self._own.position(commit.sha))
            commit = lineless.find_undoing_commit(self._diffs, file, later, tip)
            if commit:
                undoing_commits.append(commit)
        if not undoing_commits:
            return None
        last = undoing_commits[-1]
        if last.is_merge:
            return Removal(last.sha, Extent.LOST_IN_MERGE)
        return Removal(
            last.sha, Extent.REVERTED if len(undoing_commits) == len(files) else Extent.PARTLY_UNDONE
        )

    def _sum_up(self, edits: Sequence[Edit], undone: dict[Edit, Commit]) -> Removal | None:
        """What the undone edits mean for the change as a whole."""
        if not undone:
            return None
        for commit in undone.values():
            if commit.is_merge:
                return Removal(commit.sha, Extent.LOST_IN_MERGE)
        last = max(undone.values(), key=lambda commit: self._own.position(commit.sha))
        share = _size(undone) / _size(edits)
        kept_paths = {edit.file.path for edit in edits if edit not in undone}
        undone_paths = {edit.file.path for edit in undone}
        if share >= NEARLY_ALL and kept_paths <= undone_paths:
            return Removal(last.sha)
        if last.sha not in self._own.commits:  # the source undid it, and the branch has redone only a part
            return Removal(last.sha) if share >= SUBSTANTIAL_SHARE else None
        missed = self._missed(edits, undone)
        is_whole_file = any(edit.file.path not in kept_paths for edit in missed)
        threshold = _SHARE_OF_A_FILE if is_whole_file else SUBSTANTIAL_SHARE
        return Removal(last.sha, Extent.PARTLY_UNDONE) if _size(missed) >= threshold * _size(edits) else None

    def _missed(self, edits: Sequence[Edit], undone: Collection[Edit]) -> list[Edit]:
        """A part that the source has since replaced is not missed, unless it dropped the rest too."""
        kept = [edit for edit in edits if edit not in undone]
        if all(undoing.is_gone(self._diffs, edit, self._source_tip) for edit in kept):
            return list(undone)
        return [edit for edit in undone if not undoing.is_outdated(self._diffs, edit, self._source_tip)]

    def _undone_by(
        self, edit: Edit, missing: frozenset[bytes], brought_by: CommitId, older_commits: Sequence[CommitId]
    ) -> Commit | None:
        """The commit that undid an edit whose `missing` lines the tip lacks. None if it was rewritten."""
        start = self._start_for(edit, brought_by)
        unexplained = missing
        for sha in reversed([*older_commits, *self._later_commits(edit.file.path, brought_by)]):
            explained = undoing.reversed_lines(self._diffs, edit, sha) & unexplained
            commit = self._repo.commit(sha)
            if explained and undoing.commit_undoes(self._diffs, edit, commit, start):
                return commit
            unexplained -= explained
            if not unexplained:
                return None
        return self._lost_in_merge(edit, brought_by)

    def _lost_in_merge(self, edit: Edit, brought_by: CommitId) -> Commit | None:
        if not self._merges:
            return None
        is_older = brought_by not in self._own.commits
        if is_older and unmade_lines(self._diffs, edit, self._own.base):
            return None  # the source had changed it before the branch point
        descendants = self._descendants(brought_by)
        for merge in reversed(self._merges):
            parents = [parent for parent in merge.parents if parent in descendants]
            is_changed = all(self._differs(parent, merge.sha, edit.file.path) for parent in parents)
            if parents and is_changed and undoing.merge_loses(self._diffs, edit, merge, parents):
                return merge
        return None

    def _descendants(self, sha: CommitId) -> set[CommitId]:
        """A commit, and those of the range that descend from it."""
        if sha not in self._own.commits:
            return self._repo.descendants(sha, self._own.tip)
        descendants = {sha}
        for commit in list(self._own.commits.values())[self._own.position(sha) :]:
            if not descendants.isdisjoint(commit.parents):
                descendants.add(commit.sha)
        return descendants

    def _commits_before_the_range(
        self, brought_by: CommitId, missing: dict[Edit, frozenset[bytes]]
    ) -> list[CommitId]:
        """For a change from before the branch point that looks undone: the commits to its files till then."""
        if brought_by in self._own.commits or not any(missing.values()):
            return []
        gone = [edit for edit in missing if undoing.is_gone(self._diffs, edit, self._own.base)]
        if _size(gone) < NEARLY_ALL * _size(missing):
            return []
        paths = {edit.file.path for edit in missing}
        shas = self._repo.commits_touching(paths, self._own.base, exclude=brought_by)
        self._diffs.load(shas)
        return [sha for sha in reversed(shas) if self._repo.commit(sha).parents]

    def _start_for(self, edit: Edit, brought_by: CommitId) -> CommitId:
        """The commit whose code counts as older than the change."""
        parents = self._repo.commit(brought_by).parents
        is_new_on_branch = brought_by in self._own.commits and unmade_lines(self._diffs, edit, self._own.base)
        return self._own.base if is_new_on_branch or not parents else parents[0]

    def _paths_changed_since(self, brought_by: CommitId, change: CommitId) -> list[str]:
        """A quick test, which reads no blob: the paths of a change that are different at the tip."""
        files = self._diffs.files(brought_by)
        original_files = self._diffs.files(change)
        if len(original_files) > _MAX_FILES:
            return []
        latest = {**original_files, **files}
        paths = list(original_files)
        if (
            not files.keys() >= original_files.keys() and len(files) <= _MAX_FILES
        ):  # some may have been renamed
            paths = list(latest)
        if any(map(is_product_file, original_files)):  # then `find` looks at no others
            paths = list(filter(is_product_file, paths))
        return [
            path for path in paths if not in_tree.has_new_version(self._diffs, latest[path], self._own.tip)
        ]

    def _differs(self, one: CommitId, other: CommitId, path: str) -> bool:
        entry = self._repo.objects.entry
        return entry(self._repo.tree_of(one), path) != entry(self._repo.tree_of(other), path)

    def _later_commits(self, path: str, sha: CommitId) -> list[CommitId]:
        position = self._own.position(sha)
        return [
            later
            for later in self._diffs.index_of(self._own).get(path, ())
            if self._own.position(later) > position
        ]

    @cached_property
    def _merges(self) -> list[Commit]:
        return [commit for commit in self._own.commits.values() if commit.is_merge]


def _is_not_release_note(path: str) -> bool:
    return not is_release_note(path)


def _size(edits: Iterable[Edit]) -> int:
    return sum(len(edit.lines) for edit in edits)
