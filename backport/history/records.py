"""A branch's own commits, indexed by what they claim and by the files that they change."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from backport.history.claims import Claim, read_claims, read_trailers, title_key
from backport.history.commit_range import CommitRange, title_of
from backport.history.content import Content
from backport.history.references import Project, may_name_commit
from backport.model import Commit

_HOPS = 3  # a pick of a pick of a pick


class Records:
    """`bodies` has PR descriptions by merge commit."""

    def __init__(
        self,
        own: CommitRange,
        source: CommitRange,
        content: Content,
        project: Project,
        bodies: Mapping[str, str],
    ) -> None:
        self.own, self.source, self.content = own, source, content
        self._project, self._bodies = project, bodies
        self._copies: dict[str, str] = {}

    @cached_property
    def _claims(self) -> dict[str, list[Claim]]:
        found = {}
        for sha, commit in self.own.commits.items():
            claims = list(self._follow(commit, _HOPS))
            named = {self.source.expand(claim.sha) for claim in claims if claim.kind == "trailer"} - {None}
            squashed = any(claim.kind == "table" for claim in claims) or "\n* Revert " in commit.message
            if len(named) == 1 and not squashed:
                self._copies[sha] = named.pop() or ""
                claims = [claim for claim in claims if not (claim.title and claim.kind == "subject")]
            if body := self._bodies.get(sha):
                claims += [c._replace(kind="pr-body") for c in read_claims(f"-\n\n{body}", self._project)]
            found[sha] = claims
        return found

    @cached_property
    def _index(self) -> dict[str | int, list[tuple[str, Claim]]]:
        index: dict[str | int, list[tuple[str, Claim]]] = {}
        for sha, claims in self._claims.items():
            for claim in claims:
                index.setdefault(claim.sha[:7] or claim.number or claim.title, []).append((sha, claim))
        return index

    def _follow(self, commit: Commit, hops: int) -> Iterator[Claim]:
        """A trailer may name the copy on another release branch, whose own message leads on."""
        for claim in read_claims(commit.message, self._project):
            yield claim
            if hops and claim.kind == "trailer" and not self.source.expand(claim.sha):
                between = self.source.repo.resolve(claim.sha)
                if between and len(commit.message) < 20_000:
                    for further in self._follow(self.source.repo.commit(between), hops - 1):
                        yield further._replace(partial=claim.partial or further.partial)

    def claiming(self, change: Commit, number: int | None) -> list[tuple[str, Claim]]:
        """The commits that name this source commit, and those that it names as its own origin."""
        keys = (change.sha[:7], number, title_key(title_of(change)))
        found = [pair for key in keys if key for pair in self._index.get(key, ())]
        found += [(origin, Claim("forward-port")) for origin in self._origins(change)]
        return [(sha, claim) for sha, claim in found if change.sha.startswith(claim.sha)]

    def _origins(self, change: Commit) -> list[str]:
        said = read_trailers(change.message, self._project) if may_name_commit(change.message) else ()
        return [origin for claim in said if (origin := self.own.expand(claim.sha))]

    @cached_property
    def _ports(self) -> dict[str, list[str]]:
        ports: dict[str, list[str]] = {}
        for sha, change in self.source.commits.items():
            for origin in self._origins(change):
                ports.setdefault(origin, []).append(sha)
        return ports

    def named_by(self, sha: str) -> list[str]:
        """The source commits that `claiming` connects with this commit, as far as subjects tell numbers."""
        source, named = self.source, list(self._ports.get(sha, ()))
        for claim in self._claims[sha]:
            if claim.title:
                named += source.titles.get(claim.title, ())
            elif change := source.expand(claim.sha) if claim.sha else source.pulls.get(claim.number):
                named += source.brought_by(change) if claim.number else [change]
        return list(dict.fromkeys(named))

    def copy_of(self, sha: str) -> str | None:
        """The one source commit that this commit's trailers name."""
        return self._copies.get(sha) if self._claims else None

    def is_single(self, sha: str) -> bool:
        """Whether a commit is the copy of one source commit, and so no squashed batch."""
        commit = self.source.repo.commit(sha)
        namesakes = (
            self.source.commits[other] for other in self.source.titles.get(title_key(commit.subject), ())
        )
        return bool(self.copy_of(sha)) or any(
            (other.author_date, other.message) == (commit.author_date, commit.message) for other in namesakes
        )

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        return self.content.by_path(
            [sha for sha, commit in self.own.commits.items() if len(commit.parents) == 1]
        )

    def touching(self, change: str) -> list[str]:
        """The commits that change at least half of the files that `change` does, oldest first."""
        return sorted(self.content.covering(change, self._by_path), key=self.own.positions.__getitem__)

    def opposites(self, sha: str) -> list[str]:
        """The commits that put back exactly the bytes that this one replaced."""
        first = next(iter(self.content.files(sha)), "")
        return [other for other in self._by_path.get(first, ()) if self.content.opposite(sha, other)]
