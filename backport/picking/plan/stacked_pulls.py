"""Follows a pull request that was merged into another pull request's branch."""

from collections.abc import Iterable
from enum import Enum, auto

from backport.git import Merger, Repository
from backport.history.commit_range import CommitRange
from backport.history.diffs.reader import DiffReader
from backport.model import Commit, CommitId, Pull
from backport.picking.plan.decision import Candidate
from backport.picking.plan.outside_change import Effect, OutsideChange

_HALF = 0.5


class Inside(Enum):
    """Whether a stacked PR's change is inside the commits that its parent brought to the source."""

    YES = auto()
    PERHAPS = auto()
    NO = auto()


def read_merged_change(pull: Pull, diffs: DiffReader, merger: Merger) -> OutsideChange | None:
    """What a PR added to its base branch. None if the clone lacks its merge commit, or it added nothing."""
    repo = diffs.repo
    if not pull.merge_commit or not repo.resolve(pull.merge_commit):
        return None
    last = repo.commit(pull.merge_commit)
    if last.is_merge:
        commits = repo.log(last.sha, exclude=last.parents[:1], oldest_first=True, merges=False)
        first = last
    else:
        commits = _rebased_commits(pull, last, repo) or [last]
        first = commits[0]
    if not first.parents:
        return None
    change = OutsideChange(pull, commits, first.parents[0], last.sha, diffs, merger)
    return change if change.commits and change.files else None


def _rebased_commits(pull: Pull, last: Commit, repo: Repository) -> list[Commit]:
    """The commits that a rebase merge made, oldest first. Each has the message of one of the PR's own."""
    if pull.commit_count < 2 or not repo.resolve(pull.head_sha):
        return []
    originals = repo.log(pull.head_sha, first_parent=True, limit=pull.commit_count)
    known = {(commit.message.strip(), commit.author_date) for commit in originals}
    commits = []
    for commit in repo.log(last.sha, first_parent=True, limit=pull.commit_count):
        if (commit.message.strip(), commit.author_date) not in known:
            break
        commits.append(commit)
    return commits[::-1]


def own_commits_on(source: CommitRange, change: OutsideChange) -> list[CommitId]:
    """The copies of all of a stacked PR's commits, if a rebase of its parent took them to the source."""
    copies = change.copies_on(source)
    if len(set(copies.values())) < len(change.commits):
        return []
    if any(source.commits[copy].time < source.repo.commit(sha).time for sha, copy in copies.items()):
        return []  # the source had it first, so this PR is a backport
    return sorted(copies.values(), key=source.position)


def is_on_branch_of(parent: Pull, change: OutsideChange, source: CommitRange) -> bool:
    """Whether the parent's branch has, or had, the stacked PR. It may have been rebased since."""
    repo = source.repo
    if not repo.resolve(parent.head_sha):
        return False
    if repo.is_ancestor(change.end, parent.head_sha):
        return True
    subjects = [commit.subject for commit in change.commits if commit.subject]
    same_subject = repo.log(parent.head_sha, exclude=[source.tip], containing=subjects)
    if any(change.copies_of(commit, same_subject) for commit in change.commits):
        return True
    return change.effect_on(parent.head_sha) is Effect.NOTHING


def check_inside(change: OutsideChange, outer: Candidate, repo: Repository, *, was_on_branch: bool) -> Inside:
    """Compare a stacked PR with `outer`, which brought its base branch to the source."""
    assert outer.commit
    effect = change.effect_on(outer.commit)
    share = change.share_in(outer.commits)
    if effect is Effect.NOTHING and (was_on_branch or share):
        return Inside.YES if change.is_added_by(outer.commits) else Inside.PERHAPS
    if not was_on_branch:  # the name of the branch was used twice, or the parent was merged first
        is_later = repo.commit(outer.commit).time >= repo.commit(change.end).time
        return Inside.PERHAPS if is_later and share >= _HALF else Inside.NO
    if effect is Effect.CHANGES:  # the parent took it out again, or moved it
        return Inside.PERHAPS if share else Inside.NO
    return Inside.YES if share >= _HALF else Inside.PERHAPS  # the parent changed the same lines


def possible_parents(same_branch: Iterable[Pull]) -> list[Pull]:
    """The PRs from a branch of this repository, oldest first."""
    return sorted((pull for pull in same_branch if not pull.head_repo), key=lambda pull: pull.number)
