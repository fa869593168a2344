"""The search for the source commits that make a pick apply."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations

from backport.conflicts.leads import Leads
from backport.history.source import Source
from backport.model import Conflict
from backport.repo import Merge, Merger

MAX_COMMITS = 25  # in a set under trial
MAX_FILES = 60  # in conflict at once
MAX_ROUNDS = 60
MAX_GUESSES = 60


class Search:
    """One search. Its bounds count work, never time, so the same question gets the same answer.

    `lacking` keeps those of its commits that may be taken.
    """

    def __init__(
        self,
        source: Source,
        merger: Merger,
        leads: Leads,
        lacking: Callable[[Collection[str]], set[str]],
        onto: str,
        commits: Sequence[str],
    ) -> None:
        self._source, self._merger, self._leads, self._lacking = source, merger, leads, lacking
        self._onto, self._commits = onto, commits
        self._merges: dict[tuple[str, str], Merge] = {}

    def run(self) -> list[str]:
        if not (stuck := self._try([])):
            return []
        found = self._trim(self._follow())
        if len(found) != 1 and len(stuck[1]) <= MAX_FILES:
            return self._guess(*stuck, fewer_than=len(found) or 3) or found
        return found

    def _try(self, chosen: Collection[str]) -> tuple[str, list[Conflict]] | None:
        """Pick these and then the item. Gives the first commit that conflicts, and where."""
        tree = self._onto
        for sha in [*self._ordered(chosen), *self._commits]:
            if (tree, sha) not in self._merges:
                self._merges[tree, sha] = self._merger.pick(tree, self._source.repo.commit(sha))
            merge = self._merges[tree, sha]
            if not merge.clean:
                return sha, merge.conflicts
            tree = merge.tree
        return None

    def _ordered(self, shas: Collection[str]) -> list[str]:
        return sorted(shas, key=self._source.positions.__getitem__)

    def _follow(self) -> set[str]:
        """Add the last writer of each place in conflict, until all applies. Give up on one that cannot."""
        wanted_by: dict[str, str] = {}
        hopeless: set[str] = set()
        for _ in range(MAX_ROUNDS):
            if not (stuck := self._try(wanted_by)):
                return set(wanted_by)
            sha, conflicts = stuck
            new = set()
            for writers in self._leads.on_source(sha, conflicts) if len(conflicts) <= MAX_FILES else ():
                fresh = (
                    w for w in writers if w not in wanted_by and w not in hopeless and self._lacking([w])
                )
                if writer := next(fresh, None):
                    new.add(writer)
            if new and len(wanted_by) + len(new) <= MAX_COMMITS:
                wanted_by |= dict.fromkeys(new, sha)
            elif sha in self._commits:
                break
            else:
                hopeless.add(sha)
                gone = {sha}
                while gone:
                    wanted_by = {one: user for one, user in wanted_by.items() if one not in gone}
                    gone = {one for one, user in wanted_by.items() if user in gone}
        return set()

    def _trim(self, chosen: set[str]) -> list[str]:
        """Leave out commits until none can be."""
        size = 0
        while size != len(chosen):
            size = len(chosen)
            for sha in reversed(self._ordered(chosen)):
                if not self._try(chosen - {sha}):
                    chosen = chosen - {sha}
        return self._ordered(chosen)

    def _guess(self, sha: str, conflicts: list[Conflict], fewer_than: int) -> list[str]:
        """Try one or two of the commits to the same files: line history can mislead."""
        near = self._ordered(self._lacking(self._leads.same_files(sha, conflicts)[:MAX_GUESSES]))
        openers = []
        for one in reversed(near):
            if not (stuck := self._try([one])):
                return [one]
            if stuck[0] != one:
                openers.append(one)
        pairs = [pair for pair in combinations(near, 2) if pair[0] in openers] if fewer_than > 2 else []
        return next((self._trim(set(pair)) for pair in pairs[-MAX_GUESSES:] if not self._try(pair)), [])
