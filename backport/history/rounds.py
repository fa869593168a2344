"""Our backport PRs that were merged into a branch, and the commits that each method of merging left there."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from backport.errors import GitError
from backport.git.refs import RefStore
from backport.history.landings import REBASE_SECONDS, CommitRange
from backport.history.messages.titles import pull_number
from backport.model import CommitId, Pull
from backport.text import marks


class MergedPulls(NamedTuple):
    """The trusted pull requests that were merged into a branch. There are none when offline."""

    remote: RefStore  # has their original commits
    all: Sequence[Pull] = ()
    rounds: Sequence[Pull] = ()  # those from our work branches


class Rounds:
    """Those of our merged PRs whose commits are in `own`."""

    def __init__(self, own: CommitRange, source: CommitRange, merged: MergedPulls) -> None:
        self._own = own
        self._source = source
        self._remote = merged.remote
        self._all = merged.all
        self._listed: dict[int, set[CommitId]] = {}
        self._pulls = {pull.merge_commit: pull for pull in merged.rounds if pull.merge_commit in own.commits}

    def commits(self) -> set[CommitId]:
        """The commits that came from our work branches as they were, by a merge or a rebase."""
        commits: set[CommitId] = set()
        for sha, pull in self._pulls.items():
            if sha and sha not in self.squashes:
                commits.update(self.commits_of(pull))
        return commits

    def commits_of(self, pull: Pull) -> list[CommitId]:
        """A merged PR's commits on the branch, oldest first."""
        own = self._own
        if not pull.merge_commit or pull.merge_commit not in own.commits:
            return []
        commits = [own.commits[pull.merge_commit]]
        if commits[0].is_merge or pull_number(commits[0].subject) == pull.number:
            return own.brought_by(pull.merge_commit)
        others = {each.merge_commit for each in self._all}
        while (before := own.commits.get(commits[0].parents[0])) and before.sha not in others:
            if before.is_merge or commits[-1].time - before.time > REBASE_SECONDS:
                break
            commits.insert(0, before)
        listed = self._listed_commits(pull)
        while len(commits) > 1 and marks.picked_from(commits[0].message) not in listed:
            del commits[0]  # it was pushed just before
        return [commit.sha for commit in commits]

    @cached_property
    def squashes(self) -> dict[CommitId, Pull]:
        """The PRs that were squashed, by their commit on the branch."""
        squashes = {}
        for sha, pull in self._pulls.items():
            commit = self._own.commits[sha] if sha else None
            if commit and not commit.is_merge and pull_number(commit.subject) == pull.number:
                squashes[commit.sha] = pull
        return squashes

    def listed_in(self, squash: CommitId) -> list[CommitId]:
        """The source commits that a squashed PR's table names."""
        return self._rows(self.squashes[squash])

    def may_have(self, sha: CommitId) -> list[CommitId]:
        """The squashes that list a source commit's change."""
        return [squash for squash, pull in self.squashes.items() if sha in self._listed_commits(pull)]

    def fetch(self, squashes: Iterable[CommitId]) -> None:
        """Fetch the commits that these were made from. If GitHub has lost them, the diffs have to do."""
        if heads := [self.squashes[sha].head_sha for sha in squashes]:
            with suppress(GitError):
                self._remote.fetch(commits=heads)

    def _rows(self, pull: Pull) -> list[CommitId]:
        named = (self._source.expand(row.short_sha) for row in marks.listed_changes(pull.body))
        return list(filter(None, named))

    def _listed_commits(self, pull: Pull) -> set[CommitId]:
        """Every commit that may be of the changes that a PR's table names."""
        if pull.number not in self._listed:
            rows = self._rows(pull)
            self._listed[pull.number] = {
                *rows,
                *(each for sha in rows for each in self._source.landed_with(sha)),
            }
        return self._listed[pull.number]
