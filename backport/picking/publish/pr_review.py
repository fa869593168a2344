"""Tells the reviewers of a backport PR what they have to read."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backport.git import Merger, Repository
from backport.history.commit_range import title_of
from backport.history.presence import PickedCommit
from backport.model import Change, CommitId
from backport.picking.publish import pr_body, pr_differences
from backport.picking.publish.commits import CommittedBranch
from backport.views.text.terminal import count


class ReviewNotes(NamedTuple):
    """A line that counts the identical picks, and a folded diff for each commit of the others."""

    summary: list[str]
    differences: list[str]


def describe_for_reviewers(
    repo: Repository, committed: CommittedBranch, old_body: str, change_of: Callable[[PickedCommit], Change]
) -> ReviewNotes:
    """`change_of` gives the change that a pick belongs to, which is its row in the table."""
    picks = committed.unreverted_picks
    changes = {change_of(pick).commit for pick in picks}
    # A description from before these notes existed gets them with the next push.
    is_wanted = committed.added or not committed.plan.branch.pull or pr_body.IDENTICAL in old_body
    if not changes or not is_wanted:
        return ReviewNotes([], [])
    comparable = [pick for pick in picks if repo.resolve(pick.source)]
    merger = Merger(repo, committed.plan.state.attributes)
    differences = pr_differences.compare(merger, _sources_by_commit(comparable), _new_clean_picks(committed))
    identical = set(changes)
    for pick in picks:
        if pick not in comparable or pick.commit.sha in differences:
            identical.discard(change_of(pick).commit)
    summary = f"{pr_body.IDENTICAL}{len(identical)} of {count(len(changes), 'pick')}."
    folded = [pr_differences.folded(title_of(repo.commit(sha)), lines) for sha, lines in differences.items()]
    return ReviewNotes([summary], folded)


def _sources_by_commit(picks: Sequence[PickedCommit]) -> dict[CommitId, list[CommitId]]:
    """A commit that a person squashed has several sources."""
    sources: dict[CommitId, list[CommitId]] = {}
    for pick in picks:
        sources.setdefault(pick.commit.sha, []).append(pick.source)
    return sources


def _new_clean_picks(committed: CommittedBranch) -> set[CommitId]:
    """The commits that this run made by an ordinary merge, which need not be merged again."""
    steps = zip(committed.plan.state.steps, committed.added, strict=False)
    return {commit.sha for step, commit in steps if step.kind == "pick" and not step.resolutions}
