"""What `plan` can say about a pick beyond whether it applies."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice

from backport.config.conflicts import ConflictsConfig
from backport.conflicts.checks.pick import CleanPick, PickWarnings
from backport.conflicts.earlier import earlier_answers
from backport.conflicts.leads import Leads
from backport.conflicts.prerequisites import Search
from backport.conflicts.proposals import Answer, Proposer
from backport.conflicts.symbols import Symbols
from backport.conflicts.trail import Blobs, Trail
from backport.conflicts.union import warn_of_unions
from backport.git import Merge, Merger
from backport.history.ledger import Ledger
from backport.model import Change, Item, Proposal

MAX_SUSPECTS = 3  # on each branch


class ConflictAdvisor:
    """Advice for the picks onto one release. `other_branches` gives the other releases' tips by name."""

    def __init__(
        self, ledger: Ledger, config: ConflictsConfig, other_branches: Callable[[], Mapping[str, str]]
    ) -> None:
        self._ledger, self._config, self._other_branches = ledger, config, other_branches
        self._source, self._repo = ledger.source, ledger.source.repo
        self._trails: dict[str, Trail] = {}

    def find_prerequisites(self, onto: str, commits: Sequence[str], taken: Collection[str]) -> list[Change]:
        """The source commits, oldest first, after which `commits` apply to the tree `onto`."""
        search = Search(
            self._source, self._merger, self._leads_to(commits[-1]), self._held, onto, commits, taken
        )
        return self._sized(search.run())

    def find_suspects(self, commit: str, merge: Merge, taken: Collection[str]) -> list[Change]:
        """The last changes to the conflicting lines: first the source's, then the release's own."""
        leads, conflicts = self._leads_to(commit), merge.conflicts
        on_source = _likeliest(chain(*leads.on_source(commit, conflicts)), 2)[: MAX_SUSPECTS + 2]
        had = {*taken, *self._held(on_source)}
        absent = [sha for sha in on_source if sha not in had]
        own = _likeliest(leads.on_release(Trail(self._blobs, self._ledger.tip, commit), conflicts), 1)
        return self._sized(absent[:MAX_SUSPECTS] + own[:MAX_SUSPECTS])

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

    def check_clean_picks(self, picks: Sequence[CleanPick]) -> list[PickWarnings]:
        """What may be wrong with picks that applied cleanly, one after the other. One result for each."""
        spans = [(Item(None, None, "", commits=pick.commits), pick.before, pick.after) for pick in picks]
        Symbols(self._source, Blobs(self._repo)).check(spans)
        warn_of_unions(self._repo, self._ledger.tip, lambda: self._merger, spans)
        return [PickWarnings(tuple(item.missing_symbols), tuple(item.warnings)) for item, _, _ in spans]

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

    def _held(self, shas: Collection[str]) -> list[str]:
        return [sha for sha, holding in self._ledger.find(shas).items() if not holding.reverted_by]

    def _sized(self, shas: Sequence[str]) -> list[Change]:
        return [
            replace(self._source.change(sha), lines=sum(len(p.added) + len(p.removed) for p in patches))
            for sha, patches in self._repo.patches(shas).items()
        ]


def _likeliest(places: Iterable[Iterator[str]], depth: int) -> list[str]:
    """The last writers of all places, then those before them. Among equals, who wrote the most places."""
    ranks = Counter((rank, sha) for writers in places for rank, sha in enumerate(islice(writers, depth)))
    return list(dict.fromkeys(sha for _, sha in sorted(ranks, key=lambda key: (key[0], -ranks[key]))))
