"""Checks the picks on a work branch against its trees: a trailer does not show that the change is there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backport import marks
from backport.history.diffs import compare
from backport.history.diffs.reader import DiffReader
from backport.history.matching.commit_matcher import CommitMatcher, Match
from backport.history.picks import PickedCommit, read_picks
from backport.history.removal.finder import Extent, Removal
from backport.history.reverts import reverted_commits
from backport.model import Commit, CommitId


class WorkPicks:
    """Reads the picks among a branch's `commits`. `matcher` must be for the same commits."""

    def __init__(self, commits: Sequence[Commit], matcher: CommitMatcher, diffs: DiffReader) -> None:
        self._commits = commits
        self._matcher = matcher
        self._repo = diffs.repo
        self._diffs = diffs

    def with_trailers(self) -> list[PickedCommit]:
        """The picks that trailers name, each with what took it out."""
        picks = []
        for pick in read_picks(self._commits):
            if self._repo.resolve(pick.source) and self._is_squash(pick):
                picks += self._picks_in_squash(pick)
            else:
                picks.append(pick)
        to_check = [pick for pick in picks if not pick.removal and self._repo.resolve(pick.source)]
        self._diffs.load([*(pick.source for pick in to_check), *(pick.commit.sha for pick in to_check)])
        self._matcher.silent_removals.prepare((pick.source, pick.commit.sha) for pick in to_check)
        removals = {(pick.source, pick.commit.sha): self._find_removal(pick) for pick in to_check}
        return [
            replace(pick, removal=pick.removal or removals.get((pick.source, pick.commit.sha)))
            for pick in picks
        ]

    def without_trailers(
        self, matches: Mapping[CommitId, Match], known: Sequence[PickedCommit]
    ) -> list[PickedCommit]:
        """The picks that only `matches` show, such as those that a person made by hand.

        Of two source commits that make the same lines, the first in `matches` counts.
        """
        by_sha = {commit.sha: commit for commit in self._commits}
        unreverted = {pick.source for pick in known if not pick.removal}
        named = {pick.source for pick in known}
        commits_of_picks = {pick.commit.sha for pick in known if pick.has_trailer}
        undoing_commits = {pick.reverted_by for pick in known}
        picks: list[PickedCommit] = []
        for sha, match in matches.items():
            commit = by_sha.get(match.evidence.commit)
            if not commit or sha in unreverted or self._is_explained(sha, commit, [*known, *picks]):
                continue
            takes_out = commit.sha in undoing_commits or marks.trailers(commit.message, marks.DROP_TRAILER)
            if takes_out and not self._matcher.claims.picked_in(commit.sha):
                continue  # to take a pick out is not to pick the source's revert of it
            if not match.removal and self._is_replaced(sha, commit, known):
                continue
            removal = match.removal
            if removal and removal.commit != commit.sha and removal.commit in commits_of_picks:
                removal = None  # the pick of the source's revert is one more pick
            if sha not in named or not removal:
                picks.append(PickedCommit(sha, commit, removal))
        return picks

    def _is_explained(self, sha: CommitId, commit: Commit, known: Sequence[PickedCommit]) -> bool:
        """Whether the lines that a commit shares with a source commit belong to the picks that it names."""
        sources = [pick.source for pick in known if pick.commit == commit and self._repo.resolve(pick.source)]
        if not sources or sha in sources:
            return bool(sources)
        if any(sha in self._matcher.claims.pull_commits(source) for source in sources):
            return self._repo.commit(sha).is_merge  # the picks of a PR's commits speak for its merge
        return self._diffs.changed_lines(sha) <= self._diffs.changed_lines(*sources)

    def _is_replaced(self, sha: CommitId, commit: Commit, known: Sequence[PickedCommit]) -> bool:
        """Whether a commit's lines are there only because a later pick of another change made them again."""
        later = self._commits[self._commits.index(commit) + 1 :]
        picks = [pick for pick in known if not pick.removal and pick.commit in later]
        return any(compare.makes_again(self._diffs, [sha], [pick.commit]) for pick in picks)

    def _find_removal(self, pick: PickedCommit) -> Removal | None:
        return self._matcher.silent_removals.find_on_work_branch(pick.source, pick.commit.sha)

    def _is_squash(self, pick: PickedCommit) -> bool:
        """Whether a commit's message has picks or reverts that did not come along with the source's."""
        message = pick.commit.message
        original = self._repo.commit(pick.source).message
        has_more_picks = len(marks.picked_sections(message)) > len(marks.picked_sections(original)) + 1
        return has_more_picks or len(reverted_commits(message)) > len(reverted_commits(original))

    def _picks_in_squash(self, last: PickedCommit) -> list[PickedCommit]:
        """A pick for each trailer of a squashed commit. One that the diff lacks was taken out."""
        commit = last.commit
        sections = {
            sha: text for sha, text in marks.picked_sections(commit.message) if self._repo.resolve(sha)
        }
        inherited: set[CommitId] = set()
        for sha in sections:
            inherited.update(older for older, _ in marks.picked_sections(self._repo.commit(sha).message))
        picks = []
        for sha, text in sections.items():
            if sha not in inherited:
                picks.append(PickedCommit(sha, commit, last.removal or self._missing_from(commit, sha, text)))
        return picks

    def _missing_from(self, squash: Commit, sha: CommitId, section: str) -> Removal | None:
        """Why a squashed commit lacks a change that it names. `section` is the text after that trailer."""
        rest = squash.message.rpartition(marks.picked_line(sha))[2]
        subject = self._repo.commit(sha).subject
        was_dropped = f"{marks.DROP_TRAILER}: {sha}" in rest
        if was_dropped:
            return Removal(squash.sha)
        if self._matcher.evidence.matcher.confirms(sha, squash.sha):
            return None
        if f'Revert "{subject}"' in rest:
            return Removal(squash.sha)
        if f"{marks.RESOLVED_TRAILER}:" in section and compare.related(self._diffs, sha, squash.sha):
            return None
        return Removal(squash.sha, Extent.LEFT_OUT)
