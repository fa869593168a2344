"""Finds the source commits that a branch's commits claim to carry, and says how strong each claim is."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from backport.history.landings import CommitRange
from backport.history.messages.claims import Claim, read_claims, read_trailers
from backport.history.messages.references import Project, may_name_commit
from backport.history.messages.reverts import reverted_commits
from backport.history.messages.titles import title_key, title_of
from backport.kinds import MIN_DISTINCTIVE_TITLE
from backport.model import Commit, CommitId
from backport.text import marks

# The kinds of claim, the most direct first.
_KINDS = ("trailer", "forward-port", "table", "author", "subject", "number", "list", "branch-name", "pr-body")


class Strength(IntEnum):
    """How far a message alone shows that a commit carries a change."""

    NONE = 0  # it does not name the change, or not clearly
    NAMED = 1
    COPY = 2  # it was made from that one change, perhaps by rewriting it for the branch


class Naming(NamedTuple):
    """How a commit of the branch names a source commit. `kind` becomes that of the evidence."""

    kind: str = "content"
    strength: Strength = Strength.NONE
    partial: bool = False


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
        self._claims: dict[CommitId, list[Claim]] = {}

    def claimants(self, source_sha: CommitId) -> list[CommitId]:
        """The branch's commits that name a source commit or its PR, and those that it names as its origin."""
        found: list[CommitId] = []
        for sha in dict.fromkeys([source_sha, self._source.landing(source_sha)]):
            commit = self._repo.commit(sha)
            for key in (sha[:7], self._source.number(sha), title_key(title_of(commit))):
                found += self._by_key.get(key or "", ())
            found += self._origins(commit)
        return list(dict.fromkeys(found))

    def named_by(self, sha: CommitId) -> list[CommitId]:
        """The source commits that a commit of the branch names, and its forward-ports."""
        named = list(self._forward_ports.get(sha, ()))
        for claim in self._claims_of(sha):
            named += self._resolve(claim)
        return [each for each in dict.fromkeys(named) if each != sha]

    def naming(self, source_sha: CommitId, sha: CommitId) -> Naming:
        """The strongest way in which a commit names a source commit. A PR's commits share its name."""
        merge = self._source.landing(source_sha)
        found = list(self._namings(source_sha, sha))
        if merge != source_sha:
            for naming in self._namings(merge, sha):
                found.append(naming._replace(strength=min(naming.strength, Strength.NAMED)))
        if not found:
            return Naming()
        best = min(found, key=lambda naming: (-naming.strength, _KINDS.index(naming.kind)))
        return best._replace(partial=any(naming.partial for naming in found))

    def is_forward_port(self, source_sha: CommitId, sha: CommitId) -> bool:
        """Whether a source commit says that it was picked from this commit of the branch."""
        return source_sha in self._forward_ports.get(sha, ())

    def picked_in(self, sha: CommitId) -> list[CommitId]:
        """The commits in git's own trailers, without those that came along with a picked message."""
        named = [each for each, _ in marks.picked_sections(self._repo.commit(sha).message)]
        named = [each for each in dict.fromkeys(named) if self._repo.resolve(each)]
        if len(named) < 2:
            return named
        messages = [self._repo.commit(each).message for each in named]
        return [each for each in named if not any(marks.picked_line(each) in text for text in messages)]

    def is_resolved(self, source_sha: CommitId, sha: CommitId) -> bool:
        """Whether our trailer says that a pick's conflict was resolved, so that it may differ in any way."""
        sections = dict(marks.picked_sections(self._repo.commit(sha).message))
        has_trailer = f"\n{marks.RESOLVED_TRAILER}: " in sections.get(source_sha, "")
        return has_trailer and not self.is_taken_back(source_sha, sha)

    def is_taken_back(self, source_sha: CommitId, sha: CommitId) -> bool:
        """Whether a squash's message has a pick, and after it the branch's own revert of that pick."""
        later = self._repo.commit(sha).message.rpartition(marks.picked_line(source_sha))[2]
        revert = later.partition(f'Revert "{self._repo.commit(source_sha).subject}"\n')[2]
        return any(each not in self._source.commits for each in reverted_commits(revert)[:1])

    # The strength of a claim

    def _namings(self, source_sha: CommitId, sha: CommitId) -> Iterator[Naming]:
        original = self._repo.commit(source_sha)
        if sha in self._origins(original):
            yield Naming("forward-port", Strength.NAMED)
        number = self._source.number(source_sha)
        title = title_key(title_of(original))
        for claim in self._claims_of(sha):
            if claim.title == title and title:
                yield self._by_title(claim, original, self._repo.commit(sha))
            elif claim.sha and source_sha.startswith(claim.sha):
                is_copy = claim.kind == "trailer" and self._is_copy(source_sha, sha)
                yield _naming(claim, Strength.COPY if is_copy else Strength.NAMED)
            elif claim.number == number:
                yield _naming(claim, Strength.NAMED if self._has_landed(original, sha) else Strength.NONE)

    def _by_title(self, claim: Claim, original: Commit, commit: Commit) -> Naming:
        """Git keeps a pick's author and date. An author who rewrites a change keeps at least its title."""
        namesakes = [self._source.commits[sha] for sha in self._source.titles.get(claim.title, ())]
        same_date = [each for each in namesakes if each.author_date == original.author_date]
        is_own_title = claim.is_subject_title and not commit.is_merge and not original.is_merge
        if is_own_title and (commit.author.email, commit.author_date) == (
            original.author.email,
            original.author_date,
        ):
            return Naming("author", Strength.COPY if len(same_date) < 2 else Strength.NAMED)
        if len(claim.title) < MIN_DISTINCTIVE_TITLE or self._source.is_generic(claim.title):
            return Naming(claim.kind)
        is_authors_port = is_own_title and _is_same_person(commit, original) and commit.time >= original.time
        if is_authors_port and not self._own.is_generic(claim.title):
            return Naming(claim.kind, Strength.COPY)
        return Naming(claim.kind, Strength.NAMED)

    def _is_copy(self, source_sha: CommitId, sha: CommitId) -> bool:
        return self.is_resolved(source_sha, sha) or self._only_original(self._claims_of(sha), sha)

    def _has_landed(self, original: Commit, sha: CommitId) -> bool:
        """A PR that was reverted and pushed again keeps its number. An older pick is of the first push."""
        number = self._source.number(original.sha)
        if not number or original.time <= self._repo.commit(sha).time:
            return True
        return self._source.pushed.number(original.sha) != number

    # Reading the claims

    def _claims_of(self, sha: CommitId) -> list[Claim]:
        if sha not in self._claims:
            claims = self._read_and_follow(self._repo.commit(sha), seen={sha})
            is_batch = any(claim.kind == "table" for claim in claims)
            if is_batch or self._only_original(claims, sha):  # no other commit with the same title is meant
                claims = [claim for claim in claims if not claim.is_subject_title]
            if body := self._bodies.get(sha):  # "-" stands in for a subject
                claims += [
                    each._replace(kind="pr-body") for each in read_claims(f"-\n\n{body}", self._project)
                ]
            self._claims[sha] = claims
        return self._claims[sha]

    def _read_and_follow(self, commit: Commit, seen: set[CommitId]) -> list[Claim]:
        """A trailer may name the copy on another release branch, whose own message leads to the source."""
        claims = list(read_claims(commit.message, self._project))
        for claim in _trailers(claims):
            copy = None if self._source.expand(claim.sha) else self._repo.resolve(claim.sha)
            if copy and copy not in seen:
                seen.add(copy)
                for further in self._read_and_follow(self._repo.commit(copy), seen):
                    claims.append(further._replace(partial=claim.partial or further.partial))
        return claims

    def _only_original(self, claims: list[Claim], sha: CommitId) -> bool:
        """Whether a commit's trailers name exactly one source commit, and it is no squashed batch."""
        originals = {self._source.expand(claim.sha) for claim in _trailers(claims)} - {None}
        if len(originals) > 1:
            originals.intersection_update(self.picked_in(sha))
        is_batch = any(claim.kind == "table" for claim in claims)
        return len(originals) == 1 and not is_batch and "\n* Revert " not in self._repo.commit(sha).message

    def _resolve(self, claim: Claim) -> list[CommitId]:
        """The source commits that a claim names. A merge is followed by the commits that it brought."""
        source = self._source
        if claim.title:
            named = source.titles.get(claim.title, [])
        elif claim.sha:
            named = list(filter(None, [source.expand(claim.sha)]))
        else:
            learned = self._learned.get(claim.number)
            last = learned or source.pulls.get(claim.number)
            named = list(source.whole(last).diff_commits) if last else []
        return [each for sha in named for each in (sha, *source.parts(sha))]

    def _origins(self, source_commit: Commit) -> list[CommitId]:
        """The branch's commits that a source commit says it was picked from."""
        message = source_commit.message
        claims = read_trailers(message, self._project) if may_name_commit(message) else []
        if "\n|" in message:  # the table of a forward-port that was squashed
            claims += [each for each in read_claims(message, self._project) if each.kind == "table"]
        return list(filter(None, (self._own.expand(claim.sha) for claim in claims if claim.sha)))

    @cached_property
    def _by_key(self) -> dict[str | int, list[CommitId]]:
        """The branch's commits, by each short SHA, PR number and title that they name."""
        index: dict[str | int, list[CommitId]] = {}
        for sha in self._own.commits:
            for claim in self._claims_of(sha):
                index.setdefault(claim.sha[:7] or claim.number or claim.title, []).append(sha)
        index.pop("", None)
        return index

    @cached_property
    def _learned(self) -> dict[int | None, CommitId]:
        return {landing.pr: sha for sha, landing in self._source.learned.items()}

    @cached_property
    def _forward_ports(self) -> dict[CommitId, list[CommitId]]:
        """The source commits that were picked from each commit of the branch."""
        ports: dict[CommitId, list[CommitId]] = {}
        for sha, commit in self._source.commits.items():
            for origin in self._origins(commit):
                ports.setdefault(origin, []).append(sha)
        return ports


def _naming(claim: Claim, strength: Strength) -> Naming:
    return Naming(claim.kind, Strength.NONE if claim.is_mention else strength, claim.partial)


def _trailers(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.kind == "trailer" and not claim.is_mention]


def _is_same_person(one: Commit, other: Commit) -> bool:
    is_same = one.author.email == other.author.email or one.author.name == other.author.name
    return is_same and "[bot]" not in one.author.name
