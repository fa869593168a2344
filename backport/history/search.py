"""Finds the commits of a branch that took a source change: by what they say, and by what they do."""

from collections.abc import Iterable, Iterator

from backport.history.claims import Claim
from backport.history.judge import DAY, Judge
from backport.history.records import Records
from backport.model import Commit, Evidence

# The kinds of claim, the most direct first.
_KINDS = ("trailer", "forward-port", "table", "author", "subject", "number", "list", "branch-name", "pr-body")
HEAD_START = 90 * DAY  # how long before a change was written a branch may have made it, unannounced
_SHORTEST_TITLE = 16


def written(commit: Commit) -> int:
    """The earliest time that a commit is known to have existed."""
    date = commit.author_date.partition(" ")[0]
    return min(int(date) if date.isdigit() else 0, commit.time)


class Search:
    def __init__(self, records: Records) -> None:
        self.records, self.source, self.content = records, records.source, records.content
        self.judge = Judge(records, self._names)
        self.numbers: dict[str, int] = {}  # the PRs that subjects do not tell
        self._claims: dict[tuple[str, int | None], list[tuple[str, Claim]]] = {}

    def number(self, sha: str) -> int | None:
        return self.numbers.get(sha) or self.source.number(sha)

    def prepare(self, shas: Iterable[str]) -> None:
        """Ask git at once for what searching for all of these will need."""
        landings = dict.fromkeys(map(self.source.landing, shas))
        family = [sha for landing in landings for sha in self.source.brought_by(landing)]
        claimed = [(sha, holder) for sha in family for holder, _ in self.claims(sha)]
        self.content.load([*family, *(holder for _, holder in claimed)])
        if self.source.repo.prefetch:
            self.content.prefetch([*claimed, *((sha, c) for sha in family for c in self.candidates(sha))])

    def parts(self, sha: str) -> list[str]:
        """The commits that a source merge brought in, less other merges and empty commits."""
        inner = self.source.brought_by(sha)[:-1]
        return [
            part for part in inner if len(self.source.commits[part].parents) < 2 and self.content.files(part)
        ]

    def claims(self, sha: str) -> list[tuple[str, Claim]]:
        key = sha, self.number(sha)
        if key not in self._claims:
            self._claims[key] = self.records.claiming(self.source.repo.commit(sha), key[1])
        return self._claims[key]

    def _names(self, sha: str, holder: str) -> bool:
        return any(holder == claimant for claimant, _ in self.claims(sha))

    def by_claim(self, sha: str) -> Iterator[Evidence]:
        """The commits that name the change, and whose diff bears that out."""
        change, own = self.source.repo.commit(sha), self.records.own
        claims = [
            (holder, _with_author(claim, change, own.commits[holder])) for holder, claim in self.claims(sha)
        ]
        partly = {holder for holder, claim in claims if claim.partial}

        def rank(pair: tuple[str, Claim]) -> tuple[bool, int, int, int]:
            holder, claim = pair
            parents = len(own.commits[holder].parents)
            return holder in partly, parents, _KINDS.index(claim.kind), own.positions[holder]

        believed = {sha}
        for holder, claim in sorted(claims, key=rank):
            if holder not in believed and self._believes(sha, holder, claim):
                believed.add(holder)
                yield Evidence(claim.kind, holder, holder in partly)

    def _believes(self, sha: str, holder: str, claim: Claim) -> bool:
        generic = bool(claim.title) and self.source.is_generic(claim.title)
        copied = claim.kind == "trailer" and self.records.copy_of(holder) == sha
        if copied or (claim.kind == "author" and not generic):
            return self.content.related(sha, holder)
        if claim.title and claim.kind != "author" and (generic or len(claim.title) < _SHORTEST_TITLE):
            return self.judge.contains(sha, holder)
        if parts := self.parts(sha):  # naming a PR does not say that all of its commits were taken
            return all(self.judge.bears_out(part, holder) for part in parts) or self.judge.contains(
                sha, holder
            )
        return self.judge.bears_out(sha, holder)

    def candidates(self, sha: str) -> list[str]:
        """The commits that may hold the change without saying so."""
        earliest, commits = written(self.source.repo.commit(sha)) - HEAD_START, self.records.own.commits
        return [
            other for other in self.records.touching(sha) if commits[other].time >= earliest and other != sha
        ]

    def by_content(self, sha: str) -> Iterator[Evidence]:
        return (self.content_evidence(sha, c) for c in self.candidates(sha) if self.judge.contains(sha, c))

    def content_evidence(self, sha: str, holder: str) -> Evidence:
        return Evidence("patch-id" if self.content.same_lines(sha, holder) else "content", holder)


def _with_author(claim: Claim, change: Commit, copy: Commit) -> Claim:
    """A copy that git made keeps its author and date, as well as its title."""
    kept = (copy.author.email, copy.author_date) == (change.author.email, change.author_date)
    return claim._replace(kind="author") if kept and claim.title and claim.kind == "subject" else claim
