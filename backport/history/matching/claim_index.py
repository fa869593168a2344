"""Indexes a branch's own commits by the source commits that they claim to contain."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from backport.history.commit_range import CommitRange, title_of
from backport.history.matching.claims import Claim, read_claims, read_trailers
from backport.history.references import Project, may_name_commit
from backport.history.titles import title_key
from backport.model import Commit, CommitId

_MAX_HOPS = 3  # a pick of a pick of a pick
_MAX_FOLLOWED_MESSAGE = 20_000  # characters; the trailers of a longer message are not followed

# A branch may be indexed against several source ranges. Do not change the lists that this returns.
_cached_claims = lru_cache(maxsize=1 << 13)(read_claims)


class Claimant(NamedTuple):
    """A commit of the branch, and one thing that it claims."""

    sha: CommitId
    claim: Claim


class _CommitClaims(NamedTuple):
    """All that one commit of the branch claims."""

    claims: list[Claim]
    copy_of: CommitId | None  # set if its trailers name exactly one source commit


class ClaimIndex:
    """What the commits in `own` say about those in `source`. `bodies` has PR descriptions by merge commit."""

    def __init__(
        self, own: CommitRange, source: CommitRange, project: Project, bodies: Mapping[CommitId, str]
    ) -> None:
        self._own = own
        self._source = source
        self._repo = source.repo
        self._project = project
        self._bodies = bodies
        self._numbers: dict[CommitId, int] = {}
        self._claimants: dict[CommitId, list[Claimant]] = {}

    # From a source commit to the branch

    def number(self, source_sha: CommitId) -> int | None:
        """A source commit's pull request."""
        return self._numbers.get(source_sha) or self._source.number(source_sha)

    def set_number(self, source_sha: CommitId, number: int) -> None:
        """Record a PR number that no subject gives, as after a rebase merge."""
        self._numbers[source_sha] = number
        self._claimants.pop(source_sha, None)

    def number_from_github(self, sha: CommitId) -> int | None:
        """What `set_number` recorded for a commit."""
        return self._numbers.get(sha)

    def pull_commits(self, source_sha: CommitId) -> list[CommitId]:
        """A source commit, and the other commits of its pull request."""
        number = self._numbers.get(source_sha)
        with_number = [sha for sha, other in self._numbers.items() if other == number] if number else []
        return list(dict.fromkeys([*self._source.brought_by(self._source.landing(source_sha)), *with_number]))

    def claimants(self, source_sha: CommitId) -> list[Claimant]:
        """The branch's commits that name a source commit, and those that it names as its own origin."""
        if source_sha not in self._claimants:
            commit = self._repo.commit(source_sha)
            found: list[Claimant] = []
            for key in (commit.sha[:7], self.number(source_sha), title_key(title_of(commit))):
                if key:
                    found += self._index.get(key, ())
            for origin in self._origins_on_branch(commit):
                found.append(Claimant(origin, Claim("forward-port")))
            found = [each for each in found if commit.sha.startswith(each.claim.sha)]
            self._claimants[source_sha] = [
                each for each in found if not self._means_earlier_landing(each, commit)
            ]
        return self._claimants[source_sha]

    def _means_earlier_landing(self, claimant: Claimant, commit: Commit) -> bool:
        """Whether an older backport names the first push of a PR that was reverted and pushed again."""
        number = claimant.claim.number
        if not number or self._own.commits[claimant.sha].time >= commit.time:
            return False
        for claim in self._by_commit[claimant.sha].claims:
            other = self._source.expand(claim.sha) if claim.sha else None
            if (
                other
                and self.number(other) == number
                and self._source.position(other) < self._source.position(commit.sha)
            ):
                return self._source.landing(other) != self._source.landing(commit.sha)
        return False

    # From a commit of the branch to the source

    def named_by(self, branch_sha: CommitId) -> list[CommitId]:
        """The source commits that a commit of the branch names, and its forward-ports."""
        named = list(self._forward_ports.get(branch_sha, ()))
        entry = self._by_commit.get(branch_sha)
        for claim in entry.claims if entry else ():
            named += self._resolve(claim)
        return list(dict.fromkeys(named))

    def copy_of(self, branch_sha: CommitId) -> CommitId | None:
        """The one source commit that a commit's trailers name."""
        entry = self._by_commit.get(branch_sha)
        return entry.copy_of if entry else None

    def picked_in(self, branch_sha: CommitId) -> list[CommitId]:
        """The source commits that a commit's trailers name, in their order. A squash may have several."""
        claims = [claim for claim in self._by_commit[branch_sha].claims if claim.kind == "trailer"]
        return list(
            filter(None, (self._source.expand(claim.sha) for claim in claims if not claim.is_mention))
        )

    def is_single_pick(self, branch_sha: CommitId) -> bool:
        """Whether a commit is the copy of one source commit, and so not a squashed batch."""
        if self.copy_of(branch_sha):
            return True
        commit = self._repo.commit(branch_sha)
        for sha in self._source.titles.get(title_key(commit.subject), ()):
            original = self._source.commits[sha]
            has_same_words = original.message.split() == commit.message.split()  # git tidies line ends
            if has_same_words and original.author_date == commit.author_date:
                return True
        return False

    # Building the index

    @cached_property
    def _by_commit(self) -> dict[CommitId, _CommitClaims]:
        return {sha: self._read(commit) for sha, commit in self._own.commits.items()}

    @cached_property
    def _index(self) -> dict[str | int, list[Claimant]]:
        """The claimants by short SHA, PR number and title."""
        index: dict[str | int, list[Claimant]] = {}
        for sha, entry in self._by_commit.items():
            for claim in entry.claims:
                key = claim.sha[:7] or claim.number or claim.title
                index.setdefault(key, []).append(Claimant(sha, claim))
        return index

    @cached_property
    def _forward_ports(self) -> dict[CommitId, list[CommitId]]:
        """The source commits that were picked from each commit of the branch."""
        ports: dict[CommitId, list[CommitId]] = {}
        for sha, commit in self._source.commits.items():
            for origin in self._origins_on_branch(commit):
                ports.setdefault(origin, []).append(sha)
        return ports

    def _read(self, commit: Commit) -> _CommitClaims:
        claims = self._read_and_follow(commit, _MAX_HOPS)
        copy_of = self._only_original(commit, claims)
        if copy_of:  # the trailer is exact, so another source commit with the same title is not meant
            claims = [claim for claim in claims if not claim.is_subject_title]
        body = self._bodies.get(commit.sha)
        if body:
            for claim in read_claims(f"-\n\n{body}", self._project):  # "-" stands in for a subject
                claims.append(claim._replace(kind="pr-body"))
        return _CommitClaims(claims, copy_of)

    def _read_and_follow(self, commit: Commit, hops: int) -> list[Claim]:
        """A trailer may name the copy on another release branch, whose own message leads to the source."""
        may_follow = hops > 0 and len(commit.message) < _MAX_FOLLOWED_MESSAGE
        claims = []
        for claim in _cached_claims(commit.message, self._project):
            claims.append(claim)
            if (
                not may_follow
                or claim.kind != "trailer"
                or claim.is_mention
                or self._source.expand(claim.sha)
            ):
                continue
            other_copy = self._repo.resolve(claim.sha)
            if other_copy:
                for further in self._read_and_follow(self._repo.commit(other_copy), hops - 1):
                    claims.append(further._replace(partial=claim.partial or further.partial))
        return claims

    def _only_original(self, commit: Commit, claims: list[Claim]) -> CommitId | None:
        is_squash = any(claim.kind == "table" for claim in claims) or "\n* Revert " in commit.message
        trailers = [claim for claim in claims if claim.kind == "trailer" and not claim.is_mention]
        originals = {self._source.expand(claim.sha) for claim in trailers}
        originals.discard(None)
        if is_squash or len(originals) != 1:
            return None
        return originals.pop()

    def _origins_on_branch(self, source_commit: Commit) -> list[CommitId]:
        """The branch's commits that a source commit says it was picked from."""
        if not may_name_commit(source_commit.message):
            return []
        origins = []
        for claim in read_trailers(source_commit.message, self._project):
            origin = self._own.expand(claim.sha)
            if origin:
                origins.append(origin)
        return origins

    def _resolve(self, claim: Claim) -> list[CommitId]:
        """The source commits that a claim names. Numbers are known only as far as subjects give them."""
        if claim.title:
            return self._source.titles.get(claim.title, [])
        if claim.sha:
            sha = self._source.expand(claim.sha)
            return [sha] if sha else []
        landing = self._source.pulls.get(claim.number)
        return self._source.brought_by(landing) if landing else []
