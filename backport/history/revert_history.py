"""What became of a change on the source branch: was it reverted, and did it come back?"""

from functools import cached_property

from backport.history.commit_range import CommitRange, pull_number
from backport.history.diffs import compare
from backport.history.diffs.reader import DiffReader
from backport.history.matching.diff_matcher import DiffMatcher
from backport.history.reverts import RevertIndex, relanded_title, reverted_commits
from backport.history.titles import title_key
from backport.model import CommitId


class RevertHistory:
    """The reverts and reapplications on the source branch. Get it from `Presence.source_reverts`."""

    def __init__(
        self, source: CommitRange, reverts: RevertIndex, diffs: DiffReader, matcher: DiffMatcher
    ) -> None:
        self._source = source
        self._reverts = reverts
        self._diffs = diffs
        self._matcher = matcher

    def final_revert(self, sha: CommitId) -> CommitId | None:
        """The source commit that reverted this one, unless the change has been made again since."""
        for name in dict.fromkeys([sha, self._source.landing(sha)]):
            commit = self._source.repo.commit(name)
            for revert in self._reverts.naming(commit, pull_number(commit.subject)):
                is_later = self._source.position(revert) > self._source.position(sha)
                if is_later and self.undoes(revert, sha) and not self.is_reapplied(sha, revert):
                    return revert
        return None

    def undoes(self, revert: CommitId, sha: CommitId) -> bool:
        """Whether the diff confirms a revert. One that `git revert` wrote needs little confirmation."""
        if sha in reverted_commits(self._source.commits[revert].message):
            return compare.related(self._diffs, sha, revert)
        return compare.undoes(self._diffs, revert, sha)

    def is_reapplied(self, sha: CommitId, revert: CommitId) -> bool:
        """Whether a change was made again after this revert of it."""
        if self.final_revert(revert):
            return True
        title = title_key(self._source.change(sha).title)
        for again in (*self._source.titles.get(title, ()), *self._relands.get(title, ())):
            is_later = self._source.position(again) > self._source.position(revert)
            if is_later and self._matcher.confirms(sha, again):
                return True
        return False

    @cached_property
    def _relands(self) -> dict[str, list[CommitId]]:
        """The commits titled like `Reland "Title"`, by that inner title."""
        relands: dict[str, list[CommitId]] = {}
        for title, shas in self._source.titles.items():
            inner_title = relanded_title(title)
            if inner_title is not None:
                relands.setdefault(inner_title, []).extend(shas)
        return relands
