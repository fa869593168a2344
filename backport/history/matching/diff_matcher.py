"""Decides whether the diff of a branch's commit contains a source commit.

The commit may be a squashed batch, in which a later change has overwritten lines of an earlier one.
"""

from bisect import bisect_right
from functools import lru_cache

from backport.history.commit_range import CommitRange
from backport.history.dates import DAY
from backport.history.diffs import compare, in_tree
from backport.history.diffs.compare import NEARLY_ALL, Overlap
from backport.history.diffs.reader import DiffReader, NamedLine, same_sign
from backport.history.matching.claim_index import ClaimIndex
from backport.model import CommitId

_CONFIRMING_SHARE = 1 / 3  # of a claimed change's lines; the rest may have been adapted to the branch
_MIN_LINES = 3  # fewer may be the same by chance
_MAX_BATCH_SPAN = 1000  # source commits between two changes of one batch
_CACHED_BATCHES = 64

_Pair = tuple[CommitId, CommitId]  # a source commit, and a commit of the branch


class DiffMatcher:
    """Three tests, for three degrees of certainty: `confirms`, `nearly_contains` and `contains`."""

    def __init__(self, source: CommitRange, diffs: DiffReader, claims: ClaimIndex) -> None:
        self._source = source
        self._repo = source.repo
        self._diffs = diffs
        self._claims = claims
        self._contained: dict[_Pair, bool] = {}
        self._overlaps: dict[_Pair, Overlap] = {}
        self._batch_overlaps: dict[_Pair, Overlap] = {}
        self._overwriters: dict[_Pair, dict[CommitId, list[NamedLine]]] = {}
        self._older_commits = lru_cache(maxsize=_CACHED_BATCHES)(self._list_older_commits)

    def confirms(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether the diff has enough of a change to believe a message that names it."""
        if compare.identical(self._diffs, source_sha, branch_sha):
            return True
        overlap = self._overlap(source_sha, branch_sha)
        if not overlap.found and not overlap.missing_count:
            # The change only moves lines, sets a mode, or removes what its own batch added.
            applied = in_tree.is_applied(self._diffs, source_sha, branch_sha)
            if applied is None:
                return compare.related(self._diffs, source_sha, branch_sha)
            return applied
        if overlap.share >= _CONFIRMING_SHARE:
            return True
        return self._batch_overlap(source_sha, branch_sha).share >= _CONFIRMING_SHARE

    def nearly_contains(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether the diff makes most of a change, as a pick does whose conflicts were resolved by hand."""
        if not compare.resembles(self._diffs, source_sha, branch_sha):
            return False
        overlap = self._batch_overlap(source_sha, branch_sha)
        if overlap.found < 2 * _MIN_LINES or overlap.share < NEARLY_ALL:
            return False
        made = overlap.found + overlap.overwritten
        return made / (made + overlap.missing_count) >= NEARLY_ALL

    def contains(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether the diff makes all of a change, whatever the message says."""
        pair = source_sha, branch_sha
        if pair not in self._contained:
            self._contained[pair] = self._contains(source_sha, branch_sha)
        return self._contained[pair]

    def _contains(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        if compare.identical(self._diffs, source_sha, branch_sha):
            return True
        if not compare.resembles(self._diffs, source_sha, branch_sha):
            return False
        overlap = self._batch_overlap(source_sha, branch_sha)
        if overlap.missing_count:
            return False
        if overlap.overwritten:
            return overlap.found >= _MIN_LINES or overlap.removed > 0
        # All the lines are there, but they may be in another place of the file.
        applied = in_tree.is_applied(self._diffs, source_sha, branch_sha)
        if applied is None:
            return overlap.found >= _MIN_LINES or (overlap.added > 0 and overlap.removed > 0)
        if not applied:
            return False
        parents = self._repo.commit(branch_sha).parents
        if overlap.found or not parents:
            return True
        return not in_tree.is_applied(self._diffs, source_sha, parents[0])

    def _overlap(self, source_sha: CommitId, branch_sha: CommitId) -> Overlap:
        pair = source_sha, branch_sha
        if pair not in self._overlaps:
            self._overlaps[pair] = compare.overlap(self._diffs, source_sha, branch_sha)
        return self._overlaps[pair]

    # Squashed batches

    def _batch_overlap(self, source_sha: CommitId, branch_sha: CommitId) -> Overlap:
        """The overlap, in which lines that later changes of the same batch overwrote are not missing."""
        stack = [source_sha]  # not recursion, since hundreds of changes may each overwrite the one before
        while (source_sha, branch_sha) not in self._batch_overlaps:
            overwriters = self._possible_overwriters(stack[-1], branch_sha)
            unknown = [later for later in overwriters if (later, branch_sha) not in self._batch_overlaps]
            if unknown:
                stack.append(unknown[0])
                continue
            overwritten: set[NamedLine] = set()
            for later, lines in overwriters.items():
                if self._is_in_batch(later, branch_sha):
                    overwritten.update(lines)
            sha = stack.pop()
            self._batch_overlaps[sha, branch_sha] = _excuse(self._overlap(sha, branch_sha), overwritten)
        return self._batch_overlaps[source_sha, branch_sha]

    def _is_in_batch(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a change left a trace in the commit, itself or through those that overwrote it."""
        overlap = self._batch_overlaps[source_sha, branch_sha]
        if overlap.share < NEARLY_ALL:
            return False
        if overlap.found or overlap.overwritten:
            return True
        return any(claimant.sha == branch_sha for claimant in self._claims.claimants(source_sha))

    def _possible_overwriters(
        self, source_sha: CommitId, branch_sha: CommitId
    ) -> dict[CommitId, list[NamedLine]]:
        """The later source commits that undo lines of this one which the diff lacks, with those lines."""
        pair = source_sha, branch_sha
        if pair not in self._overwriters:
            overlap = self._overlap(source_sha, branch_sha)
            overwriters = {}
            for later in self._later_candidates(source_sha, branch_sha, set(overlap.missing)):
                lines = self._lines_undone_by(later, overlap)
                if lines:
                    overwriters[later] = lines
            self._overwriters[pair] = overwriters
        return self._overwriters[pair]

    def _lines_undone_by(self, later: CommitId, overlap: Overlap) -> list[NamedLine]:
        files = self._diffs.files(later)
        undone = []
        for path in overlap.missing.keys() & files.keys():
            missing = overlap.missing[path]
            for line, count in self._diffs.delta(files[path]).items():
                if line in missing and not same_sign(count, missing[line]):
                    undone.append((path, line))
        return undone

    def _later_candidates(
        self, source_sha: CommitId, branch_sha: CommitId, paths: set[str]
    ) -> list[CommitId]:
        """The source commits after this one that change one of `paths`, and could be in the same batch."""
        batch_paths = self._diffs.files(branch_sha).keys()
        position = self._source.positions.get(source_sha)
        if position is None or paths.isdisjoint(batch_paths) or self._claims.is_single_pick(branch_sha):
            return []
        older = self._older_commits(branch_sha)
        start = bisect_right(older, position, key=self._source.position)
        shas = older[start : start + _MAX_BATCH_SPAN]
        return [sha for sha in self._diffs.touching(shas, paths) if self._has_half_of_files(sha, branch_sha)]

    def _has_half_of_files(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        paths = self._diffs.files(source_sha).keys()
        return 2 * len(paths & self._diffs.files(branch_sha).keys()) >= len(paths)

    def _list_older_commits(self, branch_sha: CommitId) -> list[CommitId]:
        """The ordinary source commits that are old enough to be in a commit of the branch, oldest first."""
        latest_time = self._repo.commit(branch_sha).time + DAY
        commits = self._source.commits
        return [sha for sha in self._source.ordinary_commits if commits[sha].time <= latest_time]


def _excuse(overlap: Overlap, overwritten: set[NamedLine]) -> Overlap:
    """An overlap in which these missing lines count as overwritten."""
    missing = {}
    for path, lines in overlap.missing.items():
        rest = {line: count for line, count in lines.items() if (path, line) not in overwritten}
        if rest:
            missing[path] = rest
    return Overlap(overlap.added, overlap.removed, missing, len(overwritten))
