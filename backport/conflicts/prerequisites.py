"""Searches for a small set of source commits after which a pick applies cleanly.

While a commit conflicts, the last commit to its conflicting lines is picked before it. Once all apply, every
commit that can be left out is left out.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from backport.conflicts.blame import Blame
from backport.conflicts.resolvers.other_releases import try_pick
from backport.conflicts.source import Source
from backport.git import Merge, Merger
from backport.model import CommitId, Conflict, TreeId

# The limits count work, never time, so the same question always gets the same answer.
MAX_COMMITS = (
    40  # in a set under trial. Real sets of more than ten are rare, and nobody would take a larger one
)
MAX_FILES = 600  # changed by one prerequisite: more is a sweep through the project, and slow to merge
MAX_CONFLICTS = 100  # files in conflict at once: so many have no common cause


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
        source: Source,
        merger: Merger,
        blame: Blame,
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
        while True:
            found = self._minimize(self._follow_blame())
            # Asking whether the release has a commit costs more than trying it, so that comes last.
            on_release = self._find_present(found)
            if not on_release:
                return found
            self._excluded.update(on_release)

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
        chosen: set[CommitId] = set()
        while failure := self._try_after(chosen):
            new = self._next_candidates(failure, chosen)
            chosen |= new
            if not new or len(chosen) > MAX_COMMITS:
                return set()
        return chosen

    def _next_candidates(self, failure: _Failure, chosen: Collection[CommitId]) -> set[CommitId]:
        """The newest untried commit for each file. Empty if a file has none, so its conflict stays."""
        if len(failure.conflicts) > MAX_CONFLICTS:
            return set()
        found = set()
        for candidates in self._blame.on_source(failure.commit, failure.conflicts):
            untried = (sha for sha in candidates if sha not in chosen and self._is_eligible(sha))
            newest = next(untried, None)
            if not newest or len(self._source.repo.all_changes([newest])) > MAX_FILES:
                return set()
            found.add(newest)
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

    def _oldest_first(self, shas: Collection[CommitId]) -> list[CommitId]:
        return sorted(shas, key=lambda sha: self._source.position(sha))

    def _is_eligible(self, sha: CommitId) -> bool:
        return sha in self._source.commits and sha not in self._excluded
