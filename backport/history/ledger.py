"""Which source changes does a branch hold, and how do we know?"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from backport.history.claims import Claim, title_key
from backport.history.content import Content
from backport.history.judge import DAY, Judge
from backport.history.records import Records
from backport.history.references import Project
from backport.history.reverts import Reverts
from backport.history.source import Source, pull_number
from backport.model import Commit, Evidence

# The kinds of evidence, the most direct first.
KINDS = (
    *("ancestry", "trailer", "forward-port", "table", "author", "subject", "number", "list"),
    *("branch-name", "pr-body", "patch-id", "content"),
)
HEAD_START = 90 * DAY  # how long before a change was written a branch may have made it, unannounced
_SHORTEST_TITLE = 16


@dataclass(frozen=True)
class Holding:
    evidence: Evidence
    reverted_by: str | None = None  # the branch's commit that took it out again


class Ledger:
    """The commits of `tip` that `since` lacks; by default, all that the branch made since it was cut.

    `slug` is the repository's `owner/name`, and `upstream` that of the repository whose PRs a fork picks.
    `bodies` has the descriptions of the PRs that were merged into the branch, by merge commit.
    """

    def __init__(
        self,
        source: Source,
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
        self.content = Content(self.repo, tip)
        self.judge = Judge(source, self.content)
        self._numbers: dict[str, int] = {}
        self._ancestors: dict[str, bool] = {}
        self._known: dict[str, Holding | None] = {}

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """The branch's own commits, oldest first."""
        start = self.since or self.source.cut
        found = self.repo.log("--topo-order", "--reverse", self.tip, *([f"^{start}"] if start else []))
        return {commit.sha: commit for commit in found}

    @cached_property
    def records(self) -> Records:
        return Records(self.commits, self.source, self.content, self.project, self.bodies)

    @cached_property
    def source_reverts(self) -> Reverts:
        return Reverts(self.source.commits.values(), self.project)

    def find(self, shas: Iterable[str], numbers: Mapping[str, int] | None = None) -> dict[str, Holding]:
        """Those of these source commits that the branch holds, or held and reverted.

        `numbers` gives the PR of commits whose subjects may not tell.
        """
        wanted = list(dict.fromkeys(shas))
        for sha, number in (numbers or {}).items():
            if self._numbers.get(sha) != number:
                self._numbers[sha] = number
                self._known.pop(sha, None)
        self._prepare([sha for sha in wanted if sha not in self._known])
        return {sha: holding for sha in wanted if (holding := self._holding(sha))}

    def holds(self, sha: str) -> bool:
        holding = self.find([sha]).get(sha)
        return bool(holding and not holding.reverted_by)

    def number(self, sha: str) -> int | None:
        return self._numbers.get(sha) or self.source.number(sha)

    def _prepare(self, shas: list[str]) -> None:
        """Ask git about all of these at once."""
        unsure = [sha for sha in shas if sha not in self.source.commits or self.tip != self.source.release]
        if unsure and not self.since:
            lacking = set(
                self.repo.text("rev-list", "--stdin", stdin="\n".join([*unsure, f"^{self.tip}"])).split()
            )
            self._ancestors.update((sha, sha not in lacking) for sha in unsure)
        if not self.commits:
            return
        shas = [sha for sha in shas if not self._ancestors.get(sha)]
        landings = dict.fromkeys(map(self.source.landing, shas))
        shas = [*shas, *landings, *(inner for sha in shas for inner in self.source.brought_by(sha))]
        claimed = [(sha, holder) for sha in shas for holder, _ in self._claims(sha)]
        self.content.load([*shas, *(holder for _, holder in claimed)])
        if self.repo.prefetch:
            self.content.prefetch([*claimed, *((sha, c) for sha in shas for c in self.candidates(sha))])

    def _holding(self, sha: str) -> Holding | None:
        if sha not in self._known:
            self._known[sha] = None  # a change and its revert may each ask about the other
            self._known[sha] = self._decide(sha)
        return self._known[sha]

    def _decide(self, sha: str) -> Holding | None:
        if self._ancestors.get(sha) or sha in self.commits:
            return Holding(Evidence("ancestry", sha), self._reverted_by(sha, sha))
        if not self.commits:
            return None
        reverted = None
        for search in (self._by_claim, self._by_parts, self._by_content, self._by_whole):
            for evidence in search(sha):
                holding = Holding(evidence, self._reverted_by(sha, evidence.commit))
                if not holding.reverted_by:
                    return holding
                reverted = reverted or holding
        return reverted or self._reverted_in_parts(sha)

    def _claims(self, sha: str) -> list[tuple[str, Claim]]:
        return self.records.claiming(self.repo.commit(sha), self.number(sha))

    def _by_claim(self, sha: str) -> Iterable[Evidence]:
        change, claims = self.repo.commit(sha), []
        for holder, claim in self._claims(sha):
            copy = self.commits[holder]
            if claim.title and (copy.author.email, copy.author_date) == (
                change.author.email,
                change.author_date,
            ):
                claim = claim._replace(kind="author") if claim.kind == "subject" else claim
            claims.append((claim.partial, len(copy.parents), KINDS.index(claim.kind), holder, claim))
        partly = {holder for partial, _, _, holder, _ in claims if partial}
        claims.sort(key=lambda c: (c[3] in partly, *c[1:3], self.records.positions[c[3]]))
        for *_, holder, claim in claims:
            if self._believes(sha, holder, claim):
                yield Evidence(claim.kind, holder, holder in partly)

    def _believes(self, sha: str, holder: str, claim: Claim) -> bool:
        repeated = bool(claim.title) and self._titles[claim.title] > 1
        copied = claim.kind == "trailer" and self.records.copy_of(holder) == sha
        if copied or (claim.kind == "author" and not repeated):
            return self.content.related(sha, holder)
        if claim.title and claim.kind != "author" and (repeated or len(claim.title) < _SHORTEST_TITLE):
            return self.judge.contains(sha, holder)
        if parts := self._parts(sha):  # naming a PR does not say that all of its commits were taken
            return self.judge.contains(sha, holder) or all(self.judge.bears_out(p, holder) for p in parts)
        return self.judge.bears_out(sha, holder)

    @cached_property
    def _titles(self) -> Counter[str]:
        return Counter(title_key(c.subject) for c in self.source.commits.values() if len(c.parents) < 2)

    def _parts(self, sha: str) -> list[str]:
        """The commits that a source merge brought in, less other merges and empty commits."""
        inner = [part for part in self.source.brought_by(sha)[:-1] if len(self.repo.commit(part).parents) < 2]
        return [part for part in inner if self.content.files(part)]

    def _by_parts(self, sha: str) -> Iterable[Evidence]:
        """A merge is held when all of its commits are."""
        parts = self._parts(sha)
        if parts and all((held := self._holding(part)) and not held.reverted_by for part in parts):
            found = [held.evidence for part in parts if (held := self._holding(part))]
            last = max(found, key=lambda evidence: self.records.positions.get(evidence.commit, -1))
            yield replace(last, partial=any(evidence.partial for evidence in found))

    def _reverted_in_parts(self, sha: str) -> Holding | None:
        held = [self._known.get(part) for part in self._parts(sha)]
        return held[-1] if held and all(part and part.reverted_by for part in held) else None

    def _by_whole(self, sha: str) -> Iterable[Evidence]:
        """A commit is held when the merge that brought it in was picked as one."""
        landing = self.source.landing(sha)
        if landing != sha:
            yield from self._by_claim(landing)
            yield from self._by_content(landing)

    def candidates(self, sha: str) -> list[str]:
        """The branch's commits that may hold this change without saying so."""
        commit = self.repo.commit(sha)
        written = commit.author_date.partition(" ")[0]
        earliest = min(int(written) if written.isdigit() else 0, commit.time) - HEAD_START
        return [holder for holder in self.records.touching(sha) if self.commits[holder].time >= earliest]

    def _by_content(self, sha: str) -> Iterable[Evidence]:
        for holder in self.candidates(sha):
            if self.judge.contains(sha, holder):
                yield Evidence("patch-id" if self.content.same_lines(sha, holder) else "content", holder)

    @cached_property
    def _reverts(self) -> Reverts:
        return Reverts(self.commits.values(), self.project)

    @cached_property
    def own(self) -> Source:
        """The branch's own commits, with the merge that brought in each."""
        return Source(self.repo, self.tip, self.since or self.source.cut or self.source.tip)

    def reverted_by(self, sha: str) -> str | None:
        """The commit that took one of the branch's own commits out again."""
        return self._reverted_by(sha, sha)

    def _reverted_by(self, sha: str, holder: str) -> str | None:
        """The commit after `holder` that undid the change, unless that one was undone in turn."""
        if not self.commits:
            return None
        positions = self.records.positions
        after = positions.get(holder, -1)
        for revert in self._possible_reverts(sha, holder):
            later = positions.get(revert, -1) > after
            if later and self._undoes(revert, sha, holder) and not self._reverted_by(revert, revert):
                return revert
        return None

    def _possible_reverts(self, sha: str, holder: str) -> Iterable[str]:
        names = dict.fromkeys([sha, self.source.landing(sha), holder])
        if self._reverts and holder in self.commits:
            names[self.own.landing(holder)] = None
        for name in names:
            commit = self.repo.commit(name)
            number = self._numbers.get(name) or pull_number(commit.subject)
            yield from self._reverts.naming(commit, number)
            for revert in self.source_reverts.naming(commit, number):  # it may have come inside a batch
                if (held := self._holding(revert)) and not held.reverted_by:
                    yield held.evidence.commit
        if holder in self.commits:
            yield from (c for c in self.records.touching(holder) if self.content.opposite(holder, c))

    def _undoes(self, revert: str, sha: str, holder: str) -> bool:
        copy = holder if self.records.copy_of(holder) == sha else sha
        return self.content.opposite(holder, revert) or self.content.undoes(revert, copy)
