"""Finds picks inside squash-merged backport PRs, where the squash commit's diff does not show them.

The PR's table only says where to look. The proof is the pick among the PR's own commits.
Use it through `presence.py`.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from backport import marks
from backport.git import Merger
from backport.git.refs import RefStore
from backport.history.change import SourceChange
from backport.history.commit_range import pull_number
from backport.history.matching.commit_matcher import CommitMatcher
from backport.history.picks import PickedCommit, read_picks
from backport.model import Commit, CommitId, Evidence, Pull

_REBASE_SECONDS = 60  # GitHub commits all of a rebase merge within this time


class _Row(NamedTuple):
    """A change that a merged backport PR lists."""

    pull: Pull
    squash: CommitId  # the PR's commit on the release branch
    short_sha: str


class MergedRounds:
    """Our backport PRs that were merged into the branch of `matcher`. `remote` has their original commits."""

    def __init__(self, matcher: CommitMatcher, pulls: Sequence[Pull], remote: RefStore) -> None:
        self._matcher = matcher
        self._own = matcher.own
        self._source = matcher.source
        self._repo = matcher.source.repo
        self._pulls = pulls
        self._remote = remote
        self._commits: dict[int, list[Commit]] = {}

    def find_change(self, change: SourceChange) -> Evidence | None:
        """Evidence that a round brought this whole change."""
        for row in self._rows.get((change.commit or "")[:10], ()):
            if self._landed(row, change.all_commits):
                return Evidence("table", row.squash)
        return None

    def find_commit(self, sha: CommitId) -> Evidence | None:
        """Evidence that a round brought this one source commit."""
        for row in self._rows_by_commit.get(sha, ()):
            if sha in self._brought_by(row):
                return Evidence("table", row.squash)
        return None

    def unexplained_in(self, squash: CommitId, known: Collection[CommitId]) -> dict[CommitId, Evidence]:
        """The source commits that a round's squash commit brought, other than those in `known`."""
        found = {}
        for row in self._rows_by_squash.get(squash, ()):
            if any(sha not in known and self._has_diff(sha) for sha in self._possible_commits(row)):
                new = [sha for sha in self._brought_by(row) if sha not in known and self._has_diff(sha)]
                found.update(dict.fromkeys(new, Evidence("table", squash)))
        return found

    @cached_property
    def _rows_by_squash(self) -> dict[CommitId, list[_Row]]:
        rows = {}
        for pull in self._pulls:
            squash = pull.merge_commit
            if squash and squash in self._own.commits:
                rows[squash] = [_Row(pull, squash, row.short_sha) for row in marks.listed_changes(pull.body)]
        return rows

    @cached_property
    def _rows(self) -> dict[str, list[_Row]]:
        """The rows by their short SHA."""
        by_sha: dict[str, list[_Row]] = {}
        for rows in self._rows_by_squash.values():
            for row in rows:
                by_sha.setdefault(row.short_sha, []).append(row)
        return by_sha

    @cached_property
    def _rows_by_commit(self) -> dict[CommitId, list[_Row]]:
        by_commit: dict[CommitId, list[_Row]] = {}
        for rows in self._rows.values():
            for sha in self._possible_commits(rows[0]):
                by_commit.setdefault(sha, []).extend(rows)
        return by_commit

    def _possible_commits(self, row: _Row) -> list[CommitId]:
        """The source commits that a row may stand for, its own last. Git does not record a rebase merge."""
        sha = self._source.expand(row.short_sha)
        if not sha:
            return []
        last = self._source.commits[sha]
        if last.is_merge or pull_number(last.subject):
            return self._source.brought_by(sha)
        commits = [last]
        while commits[-1].parents and commits[-1].parents[0] in self._source.commits:
            before = self._source.commits[commits[-1].parents[0]]
            if before.is_merge or pull_number(before.subject) or last.time - before.time > _REBASE_SECONDS:
                break
            commits.append(before)
        return [commit.sha for commit in reversed(commits)]

    def _brought_by(self, row: _Row) -> list[CommitId]:
        """The source commits that a row proves to be on the branch."""
        possible = self._possible_commits(row)
        if not self._landed(row, possible):
            return []
        certain = set(self._source.brought_by(possible[-1]))
        certain.update(pick.source for pick in self._picks(row, possible))
        return [sha for sha in possible if sha in certain]

    def _has_diff(self, sha: CommitId) -> bool:
        commit = self._repo.commit(sha)
        return not commit.is_merge and not self._repo.is_empty(commit)

    def _landed(self, row: _Row, sources: Collection[CommitId]) -> bool:
        """Whether the round picked these commits with a resolution, and the branch still has the result."""
        picks = self._picks(row, sources)
        has_merge = any(commit.is_merge for commit in self._own_commits(row.pull))
        if not has_merge and not any(pick.resolutions for pick in picks):
            return False  # nothing was resolved, so the squash commit's diff is the better witness
        picked_paths = self._repo.changed_paths(pick.commit.sha for pick in picks)
        if picked_paths.isdisjoint(self._repo.changed_paths([row.squash])):
            return False
        for pick in picks:
            if self._would_apply_again(pick) or self._matcher.reverted_by(pick.source, row.squash):
                return False
        return True

    def _picks(self, row: _Row, sources: Collection[CommitId]) -> list[PickedCommit]:
        picks = read_picks(self._own_commits(row.pull))
        return [pick for pick in picks if pick.source in sources and not pick.reverted_by]

    def _own_commits(self, pull: Pull) -> list[Commit]:
        """The PR's commits as they were before the squash. Fetches them."""
        if pull.number not in self._commits:
            self._remote.fetch(commits=[pull.head_sha])
            commits = self._repo.log(pull.head_sha, exclude=[self._own.tip], oldest_first=True)
            self._commits[pull.number] = commits
        return self._commits[pull.number]

    def _would_apply_again(self, pick: PickedCommit) -> bool:
        """A pick that would apply once more was taken out, before the merge or since."""
        tree = self._repo.tree_of(self._own.tip)
        again = self._merger.pick(tree, pick.commit)
        return again.clean and again.tree != tree

    @cached_property
    def _merger(self) -> Merger:
        return Merger(self._repo.scratch, self._repo.tree_of(self._own.tip))
