"""Finds picks inside squash-merged backport PRs, where the squash commit's diff does not show them.

The PR's table only says where to look. The proof is the pick among the PR's own commits.
Use it through `presence.py`.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from backport import marks
from backport.git import Merger
from backport.git.refs import RefStore
from backport.history.commit_range import CommitRange, pull_number
from backport.history.dates import REBASE_SECONDS
from backport.history.diffs import compare
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.matching.commit_matcher import CommitMatcher, Match
from backport.history.picks import PickedCommit
from backport.history.removal.finder import Removal
from backport.model import Commit, CommitId, Evidence, Pull


class _Row(NamedTuple):
    """A change that a merged backport PR lists."""

    pull: Pull
    squash: CommitId  # the PR's commit on the release branch
    short_sha: str


def commits_of_rounds(own: CommitRange, rounds: Sequence[Pull], merged: Sequence[Pull]) -> set[CommitId]:
    """The commits that our PRs brought to a branch, by any merge method. `merged` are all its PRs."""
    merge_commits = {pull.merge_commit for pull in merged if pull.merge_commit}
    commits: set[CommitId] = set()
    for pull in rounds:
        last = own.commits.get(pull.merge_commit) if pull.merge_commit else None
        if not last:
            continue
        commits.update(own.brought_by(last.sha))
        if not last.is_merge and pull_number(last.subject) != pull.number:  # merged by rebase
            commits.update(_rebased_before(own, last, merge_commits))
    return commits


def _rebased_before(own: CommitRange, last: Commit, merge_commits: Collection[CommitId]) -> list[CommitId]:
    """The other commits of a rebase merge: those made with its last one, back to the PR before it."""
    found = []
    commit = last
    while commit.parents and commit.parents[0] in own.commits:
        commit = own.commits[commit.parents[0]]
        if commit.is_merge or commit.sha in merge_commits or last.time - commit.time > REBASE_SECONDS:
            break
        found.append(commit.sha)
    return found


class MergedRounds:
    """Our backport PRs that were merged into the branch of `matcher`. `remote` has their original commits."""

    def __init__(
        self,
        matcher: CommitMatcher,
        pulls: Sequence[Pull],
        remote: RefStore,
        read_picks: Callable[[Sequence[Commit]], list[PickedCommit]],
    ) -> None:
        self._matcher = matcher
        self._own = matcher.own
        self._source = matcher.source
        self._repo = matcher.source.repo
        self._pulls = pulls
        self._remote = remote
        self._read_picks = read_picks
        self._picks: dict[int, list[PickedCommit]] = {}

    def correct(self, sha: CommitId, match: Match | None) -> Match | None:
        """The match for a source commit, given what the branch's history shows and what the rounds add."""
        for row in self._rows_by_commit.get(sha, ()):
            if match and not match.removal and not self._rests_on_table(sha, match, row):
                break
            in_round = self._match_in(row, sha)
            if not in_round:
                continue
            if not match or self._replaces(in_round, match) or self._explains_missing_lines(row, sha, match):
                match = in_round
        return match

    def _replaces(self, in_round: Match, match: Match) -> bool:
        """Whether a round knows more about the same squash commit, or brought the change back later."""
        if not match.removal:
            return bool(in_round.removal)
        return self._own.position(in_round.evidence.commit) > self._own.position(match.removal.commit)

    def _explains_missing_lines(self, row: _Row, sha: CommitId, match: Match) -> bool:
        """Whether a squash commit only seems to undo a change, because its pick left lines out on purpose."""
        if not match.removal or match.removal.commit != row.squash or match.evidence.commit != row.squash:
            return False
        landing = self._source.landing(sha)
        picks = [pick for pick in self._picks_of(row.pull) if pick.source in (sha, landing)]
        return any(pick.resolutions and not pick.removal for pick in picks)

    def unexplained_in(self, squash: CommitId, known: Collection[CommitId]) -> dict[CommitId, Evidence]:
        """The source commits that a round's squash commit brought, other than those in `known`."""
        found = {}
        for row in self._rows_by_squash.get(squash, ()):
            for sha in self._possible_commits(row):
                match = self._match_in(row, sha) if sha not in known and self._has_diff(sha) else None
                if match and not match.removal:
                    found[sha] = match.evidence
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
            if before.is_merge or pull_number(before.subject) or last.time - before.time > REBASE_SECONDS:
                break
            commits.append(before)
        return [commit.sha for commit in reversed(commits)]

    def _rests_on_table(self, sha: CommitId, match: Match, row: _Row) -> bool:
        """Whether a match is this round's squash commit, whose diff shows only a part of the change."""
        if match.evidence.commit != row.squash:
            return False
        parts = self._source.parts(sha) or [sha]
        return not all(self._matcher.evidence.matcher.contains(part, row.squash) for part in parts)

    def _match_in(self, row: _Row, sha: CommitId) -> Match | None:
        """What the round's own commits show about a source commit."""
        landing = self._source.landing(sha)
        picks = [pick for pick in self._picks_of(row.pull) if pick.source in (sha, landing)]
        if not picks:
            return None
        kept = [pick for pick in picks if not pick.removal]
        evidence = Evidence("table", row.squash)
        if kept:
            if not self._is_in_squash(kept[-1], row.squash):
                return None
            if self._is_undone_by_later_picks(kept[-1], row.pull):
                return Match(evidence, Removal(row.squash))
            return Match(evidence, self._removal_since(kept[-1], row.squash))
        # The PR's own commits may be hard to find now, so the squash commit stands for them.
        removal = picks[-1].removal
        return Match(evidence, removal and removal._replace(commit=row.squash))

    def _is_undone_by_later_picks(self, pick: PickedCommit, pull: Pull) -> bool:
        """Whether the same round goes on to pick the source's revert of a change."""
        sources = [each.source for each in self._picks_of(pull) if not each.removal]
        same_pull = self._matcher.claims.pull_commits(pick.source)
        later = [sha for sha in sources[sources.index(pick.source) :] if sha not in same_pull]
        later = [sha for sha in later if self._repo.resolve(sha)]
        return compare.undone_share(self._matcher.diffs, [pick.source], later) >= NEARLY_ALL

    def _is_in_squash(self, pick: PickedCommit, squash: CommitId) -> bool:
        """Whether the squash commit has a pick. An empty pick is a commit that was resolved to nothing."""
        if self._repo.is_empty(pick.commit):
            return bool(pick.resolutions)
        if self._repo.changed_paths([pick.commit.sha]).isdisjoint(self._repo.changed_paths([squash])):
            return False
        tree = self._repo.tree_of(squash)
        again = self._merger.pick(tree, pick.commit)
        return not again.clean or again.tree == tree

    def _removal_since(self, pick: PickedCommit, squash: CommitId) -> Removal | None:
        revert = self._matcher.reverted_by(pick.source, squash)
        if revert:
            return Removal(revert)
        return self._matcher.silent_removals.find(pick.source, squash, as_picked=pick.commit.sha)

    def _has_diff(self, sha: CommitId) -> bool:
        commit = self._repo.commit(sha)
        return not commit.is_merge and not self._repo.is_empty(commit)

    def _picks_of(self, pull: Pull) -> list[PickedCommit]:
        """The picks among the PR's commits as they were before the squash. Fetches them."""
        if pull.number not in self._picks:
            self._remote.fetch(commits=[pull.head_sha])
            commits = self._repo.log(pull.head_sha, exclude=[self._own.tip], oldest_first=True)
            self._picks[pull.number] = self._read_picks(commits)
        return self._picks[pull.number]

    @cached_property
    def _merger(self) -> Merger:
        return Merger(self._repo.scratch, self._repo.tree_of(self._own.tip))
