"""Finds the commits of a branch that took a source commit, by their messages or by their diffs alone."""

from collections.abc import Iterable, Iterator
from posixpath import basename

from backport.history.commit_range import CommitRange
from backport.history.dates import DAY, author_time, earliest_backport_time
from backport.history.diffs import compare, in_tree
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.diffs.paths import is_product_file
from backport.history.diffs.reader import DiffReader
from backport.history.matching.claim_index import Claimant, ClaimIndex
from backport.history.matching.claims import Claim
from backport.history.matching.diff_matcher import DiffMatcher
from backport.model import Commit, CommitId, Evidence

# The kinds of claim, the most direct first.
_KINDS = ("trailer", "forward-port", "table", "author", "subject", "number", "list", "branch-name", "pr-body")
_MIN_DISTINCTIVE_TITLE = 16  # characters
_MAX_PORT_DELAY = 365 * DAY


class EvidenceFinder:
    """Looks for source commits among the branch's commits in `own`. It does not consider later reverts."""

    def __init__(self, own: CommitRange, source: CommitRange, diffs: DiffReader, claims: ClaimIndex) -> None:
        self.matcher = DiffMatcher(source, diffs, claims)
        self._own = own
        self._source = source
        self._repo = source.repo
        self._diffs = diffs
        self._claims = claims

    def prepare(self, source_shas: Iterable[CommitId]) -> None:
        """Ask git at once for all that the search for these commits will need."""
        shas = []
        for landing in dict.fromkeys(map(self._source.landing, source_shas)):
            shas += self._source.brought_by(landing)
        pairs = []
        for sha in shas:
            pairs += [(sha, claimant.sha) for claimant in self._claims.claimants(sha)]
        self._diffs.load([*shas, *(branch_sha for _, branch_sha in pairs)])
        if self._repo.prefetch:
            for sha in shas:
                pairs += [(sha, candidate) for candidate in self._content_candidates(sha)]
            self._diffs.prefetch(pairs)

    # By message

    def by_claim(self, source_sha: CommitId) -> Iterator[Evidence]:
        """The commits that name a source commit and whose diff confirms that, the best evidence first."""
        original = self._repo.commit(source_sha)
        claimants = [self._note_same_author(each, original) for each in self._claims.claimants(source_sha)]
        partial = {claimant.sha for claimant in claimants if claimant.claim.partial}

        def rank(claimant: Claimant) -> tuple[bool, int, int, int]:
            sha, claim = claimant
            parent_count = len(self._own.commits[sha].parents)
            return sha in partial, parent_count, _KINDS.index(claim.kind), self._own.positions[sha]

        confirmed = {source_sha}
        for branch_sha, claim in sorted(claimants, key=rank):
            if branch_sha not in confirmed and self._is_confirmed(source_sha, branch_sha, claim):
                confirmed.add(branch_sha)
                yield Evidence(claim.kind, branch_sha, partial=branch_sha in partial)

    def _note_same_author(self, claimant: Claimant, original: Commit) -> Claimant:
        """A copy that git made keeps the author and date as well as the title, which is a stronger claim."""
        copy = self._own.commits[claimant.sha]
        same_author = copy.author.email == original.author.email and copy.author_date == original.author_date
        if same_author and claimant.claim.is_subject_title:
            return Claimant(claimant.sha, claimant.claim._replace(kind="author"))
        return claimant

    def _is_confirmed(self, source_sha: CommitId, branch_sha: CommitId, claim: Claim) -> bool:
        """The weaker a claim, the more of the change the diff must have."""
        if claim.is_mention:
            return self.matcher.contains(source_sha, branch_sha)
        if claim.kind == "forward-port":
            return self._is_only_forward_port(source_sha, branch_sha)
        is_generic = bool(claim.title) and self._source.is_generic(claim.title)
        is_copy = claim.kind == "trailer" and self._claims.copy_of(branch_sha) == source_sha
        if is_copy or (claim.kind == "author" and self._is_identified_by_date(source_sha, claim.title)):
            return self._is_rewritten_copy(source_sha, branch_sha)
        if claim.is_subject_title and not is_generic and self._is_authors_port(source_sha, branch_sha, claim):
            return True
        is_only_title = bool(claim.title) and claim.kind != "author"
        if is_only_title and (is_generic or len(claim.title) < _MIN_DISTINCTIVE_TITLE):
            return self.matcher.contains(source_sha, branch_sha)
        parts = self._source.parts(source_sha)
        if not parts:
            return self.matcher.confirms(source_sha, branch_sha)
        # To name a PR is not to say that all of its commits were taken.
        if all(self.matcher.confirms(part, branch_sha) for part in parts):
            return True
        return self.matcher.contains(source_sha, branch_sha)

    def _is_rewritten_copy(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a copy has something of it, and has not left out the code."""
        if compare.identical(self._diffs, source_sha, branch_sha):
            return True
        if not compare.related(self._diffs, source_sha, branch_sha):
            return False
        has_all_files = self._diffs.files(source_sha).keys() <= self._diffs.files(branch_sha).keys()
        if has_all_files and compare.resembles(self._diffs, source_sha, branch_sha):
            return True
        return in_tree.left_out_share(self._diffs, source_sha, branch_sha, at_least=NEARLY_ALL) < NEARLY_ALL

    def _is_identified_by_date(self, source_sha: CommitId, title: str) -> bool:
        """Whether no other source commit has the same title, author and author date."""
        original = self._repo.commit(source_sha)
        namesakes = [
            self._source.commits[sha] for sha in self._source.titles.get(title, ()) if sha != source_sha
        ]
        return not any(
            other.author_date == original.author_date and not other.is_merge for other in namesakes
        )

    def _is_authors_port(self, source_sha: CommitId, branch_sha: CommitId, claim: Claim) -> bool:
        """Whether the change's author later rewrote it for the branch, under the same distinctive title."""
        original = self._repo.commit(source_sha)
        port = self._own.commits[branch_sha]
        is_same_person = (
            port.author.email == original.author.email or port.author.name == original.author.name
        )
        if not is_same_person or "[bot]" in port.author.name or port.is_merge or original.is_merge:
            return False
        if len(claim.title) < _MIN_DISTINCTIVE_TITLE or self._own.is_generic(claim.title):
            return False
        if not author_time(original) <= port.time <= original.time + _MAX_PORT_DELAY:
            return False
        is_related = compare.related(self._diffs, source_sha, branch_sha)
        if not is_related and not compare.shares_words(self._diffs, source_sha, branch_sha):
            return False
        return in_tree.left_out_share(self._diffs, source_sha, branch_sha, at_least=NEARLY_ALL) < NEARLY_ALL

    def _is_only_forward_port(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a source commit is the port of the branch's commit, with no new fix beside it."""
        if self.matcher.contains(source_sha, branch_sha):
            return True
        if not self.matcher.confirms(source_sha, branch_sha):
            return False
        port = self._repo.commit(source_sha)
        is_squash = "\n* " in port.message and "\n* " not in self._repo.commit(branch_sha).message
        if is_squash or in_tree.left_out_share(self._diffs, source_sha, branch_sha) > 0:
            return False
        # What is missing conflicts. That is an adaptation to the source, unless it is in other files.
        names = set(map(basename, self._diffs.files(branch_sha)))
        missing = compare.overlap(self._diffs, source_sha, branch_sha).missing
        return all(basename(path) in names for path in missing if is_product_file(path))

    # By diff alone

    def by_content(self, source_sha: CommitId) -> Iterator[Evidence]:
        """The commits whose diff makes all of a source commit's change, oldest first."""
        for branch_sha in self._content_candidates(source_sha):
            if self.matcher.contains(source_sha, branch_sha):
                yield self.content_evidence(source_sha, branch_sha)

    def content_evidence(self, source_sha: CommitId, branch_sha: CommitId) -> Evidence:
        """The evidence for a commit that is known to contain a source commit's diff."""
        is_exact = compare.same_lines(self._diffs, source_sha, branch_sha)
        return Evidence("patch-id" if is_exact else "content", branch_sha)

    def exact_reverts(self, branch_sha: CommitId) -> list[CommitId]:
        """The commits that put back exactly the bytes that this one replaced."""
        first_path = next(iter(self._diffs.files(branch_sha)), "")
        same_path = self._diffs.index_of(self._own).get(first_path, ())
        return [other for other in same_path if compare.opposite(self._diffs, branch_sha, other)]

    def _content_candidates(self, source_sha: CommitId) -> list[CommitId]:
        """The commits that are recent enough and change at least half of the same files, oldest first."""
        earliest = earliest_backport_time(self._repo.commit(source_sha))
        candidates = []
        for sha in self._diffs.sharing_half(source_sha, self._diffs.index_of(self._own)):
            if sha != source_sha and self._own.commits[sha].time >= earliest:
                candidates.append(sha)
        return sorted(candidates, key=self._own.positions.__getitem__)
