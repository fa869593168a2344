"""Reads the picks on a work branch from their trailers. Use it through `presence.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from backport.history.messages.reverts import reverted_commits
from backport.history.undoing import Removal
from backport.model import Commit, CommitId
from backport.text import marks


@dataclass(frozen=True)
class PickedCommit:
    """A commit on a work branch, and the source commit that it was picked from."""

    source: CommitId
    commit: Commit
    removal: Removal | None = None  # set if the branch does not have all of it any more

    @property
    def reverted_by(self) -> CommitId | None:
        return self.removal.commit if self.removal else None

    @property
    def has_trailer(self) -> bool:
        """False for a pick that only its content shows, as after a person's squash."""
        return marks.picked_from(self.commit.message) == self.source

    @property
    def needed_for(self) -> str:
        """The name of the change that this is a prerequisite of, or nothing."""
        names = marks.trailers(self.commit.message, marks.NEEDED_TRAILER)
        return names[0] if names else ""

    @property
    def resolutions(self) -> list[str]:
        """How its conflicts were resolved, if it had any."""
        return marks.trailers(self.commit.message, marks.RESOLVED_TRAILER)


def read_picks(commits: Sequence[Commit]) -> list[PickedCommit]:
    """The picks and reverts that a work branch's messages name. `Presence.picks_in` also checks the trees."""
    picks: list[PickedCommit] = []
    index_of: dict[CommitId, int] = {}  # for each pick and each revert: the pick that it is about
    for commit in commits:
        named = reverted_commits(commit.message)
        undone = [index_of[sha] for sha in named if sha in index_of]
        if not undone:
            undone = _undone_before_a_rebase(commit, picks)
        for index in undone:
            is_restored = picks[index].reverted_by in named  # it reverts the revert
            removal = None if is_restored else Removal(commit.sha)
            picks[index] = replace(picks[index], removal=removal)
            index_of[commit.sha] = index
        source = marks.picked_from(commit.message)
        if source and not undone:
            index_of[commit.sha] = len(picks)
            picks.append(PickedCommit(source, commit))
    return picks


def _undone_before_a_rebase(commit: Commit, picks: Sequence[PickedCommit]) -> list[int]:
    """After a person's rebase, a revert names a SHA that is gone. Our trailer or its subject still tells."""
    if not reverted_commits(commit.message) or marks.picked_from(commit.message):
        return []
    dropped = marks.trailers(commit.message, marks.DROP_TRAILER)
    for index in reversed(range(len(picks))):
        pick = picks[index]
        if pick.reverted_by:
            continue
        if dropped and pick.source in dropped:
            return [index]
        if not dropped and commit.subject == f'Revert "{pick.commit.subject}"':
            return [index]
    return []
