"""Tells apart source commits that make the same change, as a fix and its reapplication after a revert do.

One commit of a branch is evidence for only one of them.
"""

from backport.history.commit_range import CommitRange
from backport.history.diffs import compare
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.diffs.reader import DiffReader
from backport.history.matching.claim_index import ClaimIndex
from backport.history.matching.diff_matcher import DiffMatcher
from backport.model import CommitId, Evidence


class TwinCheck:
    """Rejects evidence that rests only on a diff or a title, when it belongs to another source commit."""

    def __init__(
        self, source: CommitRange, diffs: DiffReader, claims: ClaimIndex, matcher: DiffMatcher
    ) -> None:
        self._source = source
        self._diffs = diffs
        self._claims = claims
        self._matcher = matcher

    def belongs_to_twin(self, sha: CommitId, evidence: Evidence, *, was_removed: bool) -> bool:
        """Whether the evidence for `sha` is really that of another source commit with the same diff."""
        branch_sha = evidence.commit
        if sha not in self._source.commits or evidence.kind in ("author", "forward-port"):
            return False
        if self._is_named_exactly(sha, branch_sha):
            return False
        others = [
            other for other in self._claims.named_by(branch_sha) if self._is_named_exactly(other, branch_sha)
        ]
        landed = self._source.commits[self._source.landing(sha)].time
        if was_removed or self._source.repo.commit(branch_sha).time < landed:
            touching = self._similar_files(sha)
            others += [
                other for other in touching if self._source.position(other) < self._source.position(sha)
            ]
        return any(
            self._is_twin(other, sha) and self._matcher.confirms(other, branch_sha) for other in others
        )

    def _is_named_exactly(self, sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether the branch's commit names the source commit, or its merge, by SHA or PR number."""
        for name in (sha, self._source.landing(sha)):
            for claimant in self._claims.claimants(name):
                if claimant.sha == branch_sha and (claimant.claim.sha or claimant.claim.number):
                    return True
        return False

    def _similar_files(self, sha: CommitId) -> list[CommitId]:
        """The source commits that change at least half of the same files."""
        return self._diffs.sharing_half(sha, self._diffs.index_of(self._source))

    def _is_twin(self, other: CommitId, sha: CommitId) -> bool:
        """Whether another change makes the same lines, and the source undid them in between."""
        if self._source.landing(other) == self._source.landing(sha):
            return False
        paths = self._diffs.files(sha).keys()
        if 2 * len(paths & self._diffs.files(other).keys()) < len(paths):
            return False
        if not compare.resembles(self._diffs, sha, other):
            return False
        overlap = compare.overlap(self._diffs, sha, other)
        if not overlap.found or overlap.share < NEARLY_ALL:
            return False
        first, last = sorted([other, sha], key=self._source.position)
        for between in self._similar_files(sha):
            is_between = (
                self._source.position(first) < self._source.position(between) < self._source.position(last)
            )
            if is_between and compare.undoes(self._diffs, between, sha):
                return True
        return False
