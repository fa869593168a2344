"""What `plan` can say about a pick beyond whether it applies."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from backport.config.conflicts import ConflictsConfig
from backport.conflicts.earlier import earlier_answers
from backport.conflicts.leads import Leads
from backport.conflicts.prerequisites import MAX_FILES, Search
from backport.conflicts.proposals import Answer, Proposer
from backport.conflicts.symbols import Symbols
from backport.conflicts.trail import Blobs, Trail
from backport.conflicts.union import warn_of_unions
from backport.history.ledger import Ledger
from backport.model import Change, Item, Proposal
from backport.repo import Merge, Merger

MAX_SUSPECTS = 3  # on each branch


class Advisor:
    """Advice for the picks onto one release. `other_branches` gives the other releases' tips by name."""

    def __init__(
        self, ledger: Ledger, config: ConflictsConfig, other_branches: Callable[[], Mapping[str, str]]
    ) -> None:
        self._ledger, self._config, self._other_branches = ledger, config, other_branches
        self._source, self._repo = ledger.source, ledger.source.repo
        self._held: dict[str, bool] = {}
        self._trails: dict[str, Trail] = {}
        self._taken: set[str] = set()

    def needs(self, onto: str, commits: Sequence[str], taken: Collection[str]) -> list[Change]:
        """The source commits, oldest first, after which `commits` apply to the tree `onto`."""
        self._taken = {*taken, *commits}
        search = Search(self._source, self._merger, self._leads_to(commits[-1]), self._lacking, onto, commits)
        return self._sized(search.run())

    def suspects(self, onto: str, commit: str, merge: Merge) -> list[Change]:
        """The last changes to the conflicting lines: first the source's, then the release's own."""
        leads, conflicts = self._leads_to(commit), merge.conflicts[:MAX_FILES]
        release = Trail(self._blobs, self._ledger.tip, commit)
        absent = [
            (sha for sha in shas if self._lacking([sha])) for shas in leads.on_source(commit, conflicts)
        ]
        found: list[str] = []
        for places, depth in ((absent, MAX_SUSPECTS), (leads.on_release(release, conflicts), 1)):
            ranked = sorted((rank, sha) for shas in places for rank, sha in enumerate(islice(shas, depth)))
            found += list(dict.fromkeys(sha for _, sha in ranked))[:MAX_SUSPECTS]
        return self._sized(found)

    def propose(self, onto: str, commit: str, merge: Merge) -> Proposal | None:
        """A resolution of `merge`, the conflicted pick of `commit`, when every path has one."""

        @cache
        def earlier() -> dict[str, Answer]:
            return earlier_answers(
                self._source, self._merger, self._branches, onto, self._repo.commit(commit), merge
            )

        return Proposer(self._repo.scratch, self._config, self._trail(commit), earlier, onto, merge).propose(
            self._repo
        )

    def check_clean(self, picks: Sequence[tuple[Item, str, str]]) -> None:
        """Warn about clean picks, each given with the trees before and after it."""
        Symbols(self._source, Blobs(self._repo)).check(picks)
        warn_of_unions(self._repo, self._ledger.tip, lambda: self._merger, picks)

    @cached_property
    def _merger(self) -> Merger:
        return Merger(self._repo.scratch, self._ledger.tip)

    @cached_property
    def _blobs(self) -> Blobs:
        return Blobs(self._repo.scratch)

    @cached_property
    def _branches(self) -> Mapping[str, str]:
        return self._other_branches()

    def _trail(self, commit: str) -> Trail:
        if commit not in self._trails:
            self._trails[commit] = Trail(self._blobs, commit, self._ledger.tip)
        return self._trails[commit]

    def _leads_to(self, commit: str) -> Leads:
        return Leads(self._blobs, self._trail(commit))

    def _lacking(self, shas: Collection[str]) -> set[str]:
        offered = [sha for sha in shas if sha in self._source.commits and sha not in self._taken]
        if new := [sha for sha in offered if sha not in self._held]:
            found = self._ledger.find(new)
            self._held.update((sha, sha in found and not found[sha].reverted_by) for sha in new)
        return {sha for sha in offered if not self._held[sha]}

    def _sized(self, shas: Sequence[str]) -> list[Change]:
        return [
            replace(self._source.change(sha), lines=sum(len(p.added) + len(p.removed) for p in patches))
            for sha, patches in self._repo.patches(shas).items()
        ]
