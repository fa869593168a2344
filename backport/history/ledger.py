"""Which source changes does a branch hold, and how do we know?"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from backport.history.commit_range import CommitRange, pull_number
from backport.history.content import Content
from backport.history.records import Records
from backport.history.references import Project
from backport.history.reverts import Reverts
from backport.history.search import Search
from backport.model import Commit, Evidence


@dataclass(frozen=True)
class Match:
    evidence: Evidence
    reverted_by: str | None = None  # the branch's commit that took it out again


class Ledger:
    """The commits of `tip` that `since` lacks; by default, all that the branch made since it was cut.

    `slug` is the repository's `owner/name`, and `upstream` that of the repository whose PRs a fork picks.
    `bodies` has the descriptions of the PRs that were merged into the branch, by merge commit.
    """

    def __init__(
        self,
        source: CommitRange,
        tip: str,
        *,
        since: str | None = None,
        slug: str | None = None,
        upstream: str | None = None,
        bodies: Mapping[str, str] | None = None,
    ) -> None:
        self.source, self.tip, self.since = source, tip, since
        self.slug, self.upstream, self.bodies = slug, upstream, bodies or {}
        self.repo, self.project = source.repo, Project(slug, upstream)
        self.content = Content(self.repo)
        self._ancestors: dict[str, bool] = {}
        self._reverted: dict[tuple[str, str], str | None] = {}
        self._known: dict[str, Match | None] = {}

    def beside(self, source: CommitRange, tip: str, since: str | None = None) -> "Ledger":
        """The ledger of another branch of the same project. The two share what they have read."""
        other = Ledger(source, tip, since=since, slug=self.slug, upstream=self.upstream, bodies=self.bodies)
        other.content = self.content
        return other

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """The branch's own commits, oldest first."""
        return self.own.commits

    @cached_property
    def own(self) -> CommitRange:
        """The branch's own commits, with the merge that brought in each."""
        return CommitRange(self.repo, self.tip, self.since or self.source.cut or self.source.tip)

    @cached_property
    def search(self) -> Search:
        return Search(Records(self.own, self.source, self.content, self.project, self.bodies))

    @cached_property
    def source_reverts(self) -> Reverts:
        return Reverts(self.source.commits.values(), self.project)

    def read_ahead(self, *, files: bool) -> None:
        """Have git list the branch's commits, and their files. It may run in another thread."""
        plain = [sha for sha, commit in self.commits.items() if len(commit.parents) == 1]
        self.repo.changes(plain if files else ())

    def find(self, shas: Iterable[str], numbers: Mapping[str, int] | None = None) -> dict[str, Match]:
        """Those of these source commits that the branch holds, or held and reverted.

        `numbers` gives the PR of commits whose subjects may not tell.
        """
        wanted = list(dict.fromkeys(shas))
        for sha, number in (numbers or {}).items():
            if self.search.number(sha) != number:
                self.search.numbers[sha] = number
                self._known.pop(sha, None)
                self._reverted.clear()
        new = [sha for sha in wanted if sha not in self._known]
        self._learn_ancestry(new)
        if self.commits:
            self.search.prepare(sha for sha in new if not self._ancestors.get(sha))
        return {sha: holding for sha in wanted if (holding := self._holding(sha))}

    def held(self, shas: Iterable[str]) -> dict[str, Match]:
        """Those that the branch holds now."""
        return {sha: holding for sha, holding in self.find(shas).items() if not holding.reverted_by}

    def _learn_ancestry(self, shas: list[str]) -> None:
        unsure = [sha for sha in shas if sha not in self.source.commits or self.tip != self.source.release]
        if unsure and not self.since:
            lacking = self.repo.reachable(unsure, self.tip)
            self._ancestors.update(dict.fromkeys(set(unsure).difference(lacking), True))

    def _holding(self, sha: str) -> Match | None:
        if sha not in self._known:
            self._known[sha] = None  # a change and its revert may each ask about the other
            self._known[sha] = self._decide(sha)
        return self._known[sha]

    def _decide(self, sha: str) -> Match | None:
        if self._ancestors.get(sha) or sha in self.commits:
            return Match(Evidence("ancestry", sha), self.reverted_by(sha, sha))
        if not self.commits:
            return None
        reverted = None
        for holding in self._holdings(sha):
            if not holding.reverted_by:
                return holding
            reverted = reverted or holding
        return reverted

    def _holdings(self, sha: str) -> Iterator[Match]:
        """Each time that the branch took the change, the best evidence first."""

        def standing(found: Iterable[Evidence]) -> Iterator[Match]:
            return (Match(evidence, self.reverted_by(sha, evidence.commit)) for evidence in found)

        names = dict.fromkeys([sha, self.source.landing(sha)])  # its merge may have been picked as one
        yield from standing(evidence for name in names for evidence in self.search.by_claim(name))
        yield from self._by_parts(sha)
        yield from standing(evidence for name in names for evidence in self.search.by_content(name))

    def _by_parts(self, sha: str) -> Iterator[Match]:
        """A merge is held when all of its commits are, and reverted when all are."""
        found = []
        for part in self.search.parts(sha):
            if not (holding := self._holding(part)):
                return
            found.append(holding)
        if len({bool(holding.reverted_by) for holding in found}) == 1:
            last = max(found, key=lambda holding: self.own.positions.get(holding.evidence.commit, -1))
            partial = any(holding.evidence.partial for holding in found)
            yield replace(last, evidence=replace(last.evidence, partial=partial))

    @cached_property
    def _reverts(self) -> Reverts:
        return Reverts(self.commits.values(), self.project)

    def reverted_by(self, sha: str, holder: str) -> str | None:
        """The commit that undid a change which `holder` made, unless that one was undone in turn."""
        if (sha, holder) not in self._reverted:
            self._reverted[sha, holder] = self._find_revert(sha, holder)
        return self._reverted[sha, holder]

    def _find_revert(self, sha: str, holder: str) -> str | None:
        if not self.commits:
            return None
        positions = self.own.positions
        copy = holder if self.search.records.copy_of(holder) == sha else sha
        for revert, undoing in self._possible_reverts(sha, holder):
            if revert == holder and undoing != revert:  # one batch holds both the change and its revert
                sure = self.source.positions[undoing] > self.source.positions.get(sha, -1)
                sure = sure and self.content.undoes(undoing, sha)
            else:
                sure = positions.get(revert, -1) > positions.get(holder, -1) and (
                    self.content.opposite(holder, revert) or self.content.undoes(revert, copy)
                )
            if sure and not self._same_pull(sha, undoing) and not self.reverted_by(undoing, revert):
                return revert
        return None

    def _same_pull(self, sha: str, undoing: str) -> bool:
        """A PR that takes back one of its own commits is still there whole."""
        number = self.search.number(sha) if sha in self.source.commits else None
        origins = self.search.records.named_by(undoing) if undoing in self.commits else [undoing]
        return bool(number) and any(
            self.search.number(origin) == number
            and self.source.positions[origin] > self.source.positions[sha]
            and self.content.undoes(origin, sha)
            for origin in origins
        )

    def _possible_reverts(self, sha: str, holder: str) -> Iterator[tuple[str, str]]:
        """Commits of the branch, each with the revert that it holds: itself, or one of the source."""
        for name in dict.fromkeys([sha, self.source.landing(sha), holder, self.own.landing(holder)]):
            commit = self.repo.commit(name)
            number = self.search.numbers.get(name) or pull_number(commit.subject)
            yield from ((revert, revert) for revert in self._reverts.naming(commit, number))
            for revert in self.source_reverts.naming(commit, number):
                if held := self._holding(revert):
                    yield held.evidence.commit, revert
        if holder in self.commits:
            yield from ((revert, revert) for revert in self.search.records.opposites(holder))
