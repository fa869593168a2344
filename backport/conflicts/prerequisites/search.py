"""Searches for a small set of source commits after which a pick applies cleanly."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from backport.conflicts.prerequisites.blame import BlameCandidates
from backport.conflicts.resolvers.other_releases import try_pick
from backport.git import Merge, Merger
from backport.history.commit_range import CommitRange
from backport.model import CommitId, Conflict, TreeId

# The limits count work, never time, so the same question always gets the same answer.
MAX_COMMITS = 40  # in a set under trial
MAX_CONFLICTS = 100  # files in conflict at once
MAX_FILES = 600  # changed by one prerequisite
MAX_ROUNDS = 60  # of adding commits to the set
MAX_DEAD_ENDS = 1  # commits that are given up because they cannot be made to apply
MAX_SEARCHES = 3  # a search starts again when its result has a commit that the release has already
MAX_GUESSES = 5  # recent commits to the same files


class _Failure(NamedTuple):
    """The first commit of a trial that does not apply. No `conflicts` means that git could not merge."""

    commit: CommitId
    conflicts: list[Conflict]


class PrerequisiteSearch:
    """One search, for picking `commits` onto the tree `onto`.

    `find_present` keeps the commits that the release has. `taken` are the commits already picked into `onto`.
    """

    def __init__(
        self,
        *,
        source: CommitRange,
        merger: Merger,
        blame: BlameCandidates,
        find_present: Callable[[Collection[CommitId]], Collection[CommitId]],
        onto: TreeId,
        commits: Sequence[CommitId],
        taken: Collection[CommitId],
    ) -> None:
        self._source = source
        self._merger = merger
        self._blame = blame
        self._find_present = find_present
        self._onto = onto
        self._commits = commits
        self._excluded = {*taken, *commits}
        self._merges: dict[tuple[TreeId, CommitId], Merge | None] = {}

    def run(self) -> list[CommitId]:
        """The prerequisites, oldest first. Empty if none are needed, or none were found."""
        failure = self._try_after([])
        if not failure or len(failure.conflicts) > MAX_CONFLICTS:
            return []
        for _ in range(MAX_SEARCHES):
            found = self._minimize(self._follow_blame())
            if len(found) != 1:  # a guess may still find a set, or a smaller one
                found = self._guess(failure, try_pairs=len(found) > 2) or found
            # Asking whether the release has a commit costs more than trying it, so that comes last.
            on_release = self._find_present(found)
            if not on_release:
                return found
            self._excluded.update(on_release)
        return []

    def _try_after(self, prerequisites: Collection[CommitId]) -> _Failure | None:
        """Pick these commits, and then the requested ones. None if all apply cleanly."""
        tree = self._onto
        for sha in [*self._oldest_first(prerequisites), *self._commits]:
            if (tree, sha) not in self._merges:
                self._merges[tree, sha] = try_pick(self._merger, tree, self._source.repo.commit(sha))
            merge = self._merges[tree, sha]
            if not merge:
                return _Failure(sha, [])
            if not merge.clean:
                return _Failure(sha, merge.conflicts)
            tree = merge.tree
        return None

    def _follow_blame(self) -> set[CommitId]:
        """Keep adding the last commit to each conflicting place, until all apply. Empty if that fails."""
        needed_by: dict[CommitId, CommitId] = {}  # each prerequisite, with the commit that it was added for
        dead_ends: set[CommitId] = set()
        for _ in range(MAX_ROUNDS):
            failure = self._try_after(needed_by)
            if not failure:
                return set(needed_by)
            new = self._next_candidates(failure, seen={*needed_by, *dead_ends})
            has_room = len(needed_by) + len(new) <= MAX_COMMITS
            if new and has_room and len(self._small_ones(new)) == len(new):
                needed_by.update(dict.fromkeys(new, failure.commit))
            elif failure.commit in self._commits or len(dead_ends) == MAX_DEAD_ENDS:
                break
            else:
                dead_ends.add(failure.commit)
                needed_by = _without(failure.commit, needed_by)
        return set()

    def _next_candidates(self, failure: _Failure, seen: Collection[CommitId]) -> set[CommitId]:
        """The newest untried commit for each conflicting place.

        Empty if some file has no such commit left, since its conflict would then stay.
        """
        if len(failure.conflicts) > MAX_CONFLICTS:
            return set()
        found: set[CommitId] = set()
        for places in self._blame.on_source(failure.commit, failure.conflicts):
            for_this_file = set()
            for candidates in places:
                for sha in candidates:
                    if sha not in seen and self._is_eligible(sha):
                        for_this_file.add(sha)
                        break
            if not for_this_file:
                return set()
            found |= for_this_file
        return found

    def _minimize(self, chosen: set[CommitId]) -> list[CommitId]:
        """Leave out commits, newest first, until every remaining one is needed."""
        while True:
            size_before = len(chosen)
            for sha in reversed(self._oldest_first(chosen)):
                if not self._try_after(chosen - {sha}):
                    chosen = chosen - {sha}
            if len(chosen) == size_before:
                return self._oldest_first(chosen)

    def _guess(self, failure: _Failure, *, try_pairs: bool) -> list[CommitId]:
        """Try one or two of the last commits to the same files, since the history of lines can mislead."""
        in_same_files = self._blame.in_same_files(failure.commit, failure.conflicts)
        eligible = self._oldest_first([sha for sha in in_same_files if self._is_eligible(sha)])
        guesses = self._small_ones(eligible[-MAX_GUESSES:])
        apply_alone = set()
        for sha in reversed(guesses):
            remaining = self._try_after([sha])
            if not remaining:
                return [sha]
            if remaining.commit != sha:
                apply_alone.add(sha)
        if try_pairs:
            for older, newer in combinations(guesses, 2):
                if older in apply_alone and not self._try_after([older, newer]):
                    return [older, newer]
        return []

    def _oldest_first(self, shas: Collection[CommitId]) -> list[CommitId]:
        return sorted(shas, key=lambda sha: self._source.positions[sha])

    def _is_eligible(self, sha: CommitId) -> bool:
        return sha in self._source.commits and sha not in self._excluded

    def _small_ones(self, shas: Collection[CommitId]) -> list[CommitId]:
        """Those commits that change few enough files to be a prerequisite, in the same order."""
        changes = self._source.repo.changes(shas)
        return [sha for sha, files in changes.items() if len(files) <= MAX_FILES]


def _without(dead_end: CommitId, needed_by: Mapping[CommitId, CommitId]) -> dict[CommitId, CommitId]:
    """Remove a prerequisite, and all that were added for it, directly or not."""
    remaining = dict(needed_by)
    to_remove = {dead_end}
    while to_remove:
        remaining = {sha: user for sha, user in remaining.items() if sha not in to_remove}
        to_remove = {sha for sha, user in remaining.items() if user in to_remove}
    return remaining
