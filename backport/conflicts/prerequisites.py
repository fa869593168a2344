"""The search for the source commits that make a pick apply."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations

from backport.conflicts.leads import Leads
from backport.conflicts.trial import try_pick
from backport.git import Merge, Merger
from backport.history.commit_range import CommitRange
from backport.model import Conflict

# The bounds count work, never time, so the same question always gets the same answer.
MAX_COMMITS = 40  # in a set under trial
MAX_CONFLICTS = 100  # files in conflict at once
MAX_FILES = 600  # changed by one prerequisite
MAX_ROUNDS = 60
MAX_DEAD_ENDS = 1
MAX_SEARCHES = 3
MAX_GUESSES = 5


class Search:
    """One search, for `commits` onto the tree `onto`. `held` tells which commits the release has."""

    def __init__(
        self,
        source: CommitRange,
        merger: Merger,
        leads: Leads,
        held: Callable[[Collection[str]], Collection[str]],
        onto: str,
        commits: Sequence[str],
        taken: Collection[str],
    ) -> None:
        self._source, self._merger, self._leads, self._held = source, merger, leads, held
        self._onto, self._commits, self._barred = onto, commits, {*taken, *commits}
        self._merges: dict[tuple[str, str], Merge | None] = {}

    def run(self) -> list[str]:
        """Asking whether the release holds a commit costs more than trying it, so that comes last."""
        if not (stuck := self._try([])) or len(stuck[1]) > MAX_CONFLICTS:
            return []
        for _ in range(MAX_SEARCHES):
            found = self._trim(self._follow())
            if len(found) != 1:
                found = self._guess(*stuck, pairs=len(found) > 2) or found
            if not (held := self._held(found)):
                return found
            self._barred.update(held)
        return []

    def _try(self, chosen: Collection[str]) -> tuple[str, list[Conflict]] | None:
        """Pick these and then the item. Gives the first commit that conflicts, and where."""
        tree = self._onto
        for sha in [*self._ordered(chosen), *self._commits]:
            if (tree, sha) not in self._merges:
                self._merges[tree, sha] = try_pick(self._merger, tree, self._source.repo.commit(sha))
            merge = self._merges[tree, sha]
            if not merge or not merge.clean:
                return sha, merge.conflicts if merge else []
            tree = merge.tree
        return None

    def _ordered(self, shas: Collection[str]) -> list[str]:
        return sorted(shas, key=self._source.positions.__getitem__)

    def _offered(self, sha: str) -> bool:
        return sha in self._source.commits and sha not in self._barred

    def _small(self, shas: Collection[str]) -> list[str]:
        return [sha for sha, files in self._source.repo.changes(shas).items() if len(files) <= MAX_FILES]

    def _follow(self) -> set[str]:
        """Add the last writer of each place in conflict, until all applies. Drop one that cannot."""
        wanted_by: dict[str, str] = {}
        dead_ends: set[str] = set()
        for _ in range(MAX_ROUNDS):
            if not (stuck := self._try(wanted_by)):
                return set(wanted_by)
            sha, conflicts = stuck
            new = self._next_writers(sha, conflicts, {*wanted_by, *dead_ends})
            if new and len(wanted_by) + len(new) <= MAX_COMMITS and len(self._small(new)) == len(new):
                wanted_by |= dict.fromkeys(new, sha)
                continue
            if sha in self._commits or len(dead_ends) == MAX_DEAD_ENDS:
                break
            dead_ends.add(sha)
            gone = {sha}
            while gone:
                wanted_by = {one: user for one, user in wanted_by.items() if one not in gone}
                gone = {one for one, user in wanted_by.items() if user in gone}
        return set()

    def _next_writers(self, sha: str, conflicts: Sequence[Conflict], known: Collection[str]) -> set[str]:
        """None at all, when some file has no writer left: its conflict will then stay."""
        found: set[str] = set()
        for places in self._leads.on_source(sha, conflicts) if len(conflicts) <= MAX_CONFLICTS else ():
            firsts = {next((w for w in ws if w not in known and self._offered(w)), "") for ws in places} - {
                ""
            }
            if not firsts:
                return set()
            found |= firsts
        return found

    def _trim(self, chosen: set[str]) -> list[str]:
        """Leave out commits until none can be."""
        size = 0
        while size != len(chosen):
            size = len(chosen)
            for sha in reversed(self._ordered(chosen)):
                if not self._try(chosen - {sha}):
                    chosen = chosen - {sha}
        return self._ordered(chosen)

    def _guess(self, sha: str, conflicts: list[Conflict], *, pairs: bool) -> list[str]:
        """Try one or two of the last commits to the same files: line history can mislead."""
        same_files = [each for each in self._leads.same_files(sha, conflicts) if self._offered(each)]
        near = self._ordered(self._small(self._ordered(same_files)[-MAX_GUESSES:]))
        openers = []
        for one in reversed(near):
            if not (stuck := self._try([one])):
                return [one]
            if stuck[0] != one:
                openers.append(one)
        return next(
            ([a, b] for a, b in combinations(near, 2) if pairs and a in openers and not self._try([a, b])), []
        )
