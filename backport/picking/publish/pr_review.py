"""Tells the reviewers of a backport PR what they have to read."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backport import marks
from backport.git import Repository
from backport.history.commit_range import title_of
from backport.history.presence import PickedCommit
from backport.model import Change, Commit, CommitId
from backport.picking.publish import pr_body, pr_differences
from backport.picking.publish.commits import CommittedBranch
from backport.views.text.terminal import count


class ReviewNotes(NamedTuple):
    """A line that counts the identical picks, and a folded diff for each commit of the others."""

    summary: list[str]
    differences: list[str]


def describe_for_reviewers(
    repo: Repository, committed: CommittedBranch, change_of: Callable[[PickedCommit], Change]
) -> ReviewNotes:
    """`change_of` gives the change that a pick belongs to, which is its row in the table."""
    picks = committed.unreverted_picks
    changes = {change_of(pick).commit for pick in picks}
    if not changes:
        return ReviewNotes([], [])
    comparable = [pick for pick in picks if repo.resolve(pick.source)]
    differences = pr_differences.compare(repo, _sources_by_commit(comparable))
    identical = set(changes)
    for pick in picks:
        if pick not in comparable or pick.commit.sha in differences:
            identical.discard(change_of(pick).commit)
    summary = f"{pr_body.IDENTICAL}{len(identical)} of {count(len(changes), 'pick')}."
    others = _other_commits(repo, committed)
    if others:
        summary += f" Also read {count(len(others), 'commit')} that people added."
    folded = [pr_differences.folded(title_of(repo.commit(sha)), lines) for sha, lines in differences.items()]
    return ReviewNotes([summary], folded)


def _sources_by_commit(picks: Sequence[PickedCommit]) -> dict[CommitId, list[CommitId]]:
    """A commit that a person squashed has several sources."""
    sources: dict[CommitId, list[CommitId]] = {}
    for pick in picks:
        sources.setdefault(pick.commit.sha, []).append(pick.source)
    return sources


def _other_commits(repo: Repository, committed: CommittedBranch) -> list[Commit]:
    """The commits that change something, and are neither a pick, our revert of one, nor a merge."""
    picks = {pick.commit.sha for pick in committed.picks}
    others = []
    for commit in committed.commits:
        is_ours = commit.sha in picks or marks.trailers(commit.message, marks.DROP_TRAILER)
        if not is_ours and not commit.is_merge and not repo.is_empty(commit):
            others.append(commit)
    return others
