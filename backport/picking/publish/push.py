"""Moves a work branch to its new commits: on the remote, or only in the clone."""

from collections.abc import Iterable

from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.refs import RefStore
from backport.git.writer import GitWriter, PushRefused
from backport.model import Pull
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.work_branch import UNPUSHED_REFS, WorkBranches
from backport.views.text.terminal import count


def push_branch(git: GitWriter, committed: CommittedBranch) -> None:
    """Push, provided that the branch is as the plan found it. Only a rebuild forces."""
    branch = committed.plan.branch
    git.push(branch.name, committed.tip, branch.remote_tip, force=committed.plan.rebuilt)
    if branch.unpushed and branch.tip == branch.local_tip:
        git.delete_ref(UNPUSHED_REFS + branch.name)


def take_back_push(git: GitWriter, committed: CommittedBranch, pull: Pull, outcome: PublishOutcome) -> None:
    """Undo a push that came after `pull` was merged or closed, if only this run's commits are lost."""
    branch = committed.plan.branch
    if branch.remote_tip not in (pull.head_sha, None):  # the branch had more than the PR did
        return
    has_only_our_commits = branch.tip == branch.remote_tip or not branch.commits
    recreated_it = not branch.remote_tip and pull.head_sha != committed.tip
    try:
        if (pull.state == "MERGED" or recreated_it) and has_only_our_commits:
            git.delete_merged_branch(branch.name, committed.tip)
        elif branch.remote_tip and committed.plan.rebuilt and has_only_our_commits:
            git.push(branch.name, branch.remote_tip, committed.tip, force=True)  # or it cannot be reopened
        else:
            outcome.notices.append(f"{branch.name} has commits that came too late for #{pull.number}.")
    except PushRefused as error:
        if not error.branch_moved:
            outcome.notices.append(error.message)


def move_local_branch(
    repo: Repository, git: GitWriter, work_branches: WorkBranches, committed: CommittedBranch
) -> None:
    """Leave the new commits on a local branch, for --no-push and --offline."""
    branch = committed.plan.branch
    if not committed.added:
        return
    if not branch.local_tip and not branch.remote_tip:
        work_branches.check_can_create(branch.name)
    if branch.local_tip and repo.is_checked_out(branch.name):
        hint = "Switch to another branch, and run again."
        raise NeedsPerson(f"{branch.name} is checked out, so it cannot be updated.", hint)
    if branch.local_tip and not repo.is_ancestor(branch.local_tip, branch.tip):
        hint = "Push, rebase or rename it, and run again."
        raise NeedsPerson(f"Your {branch.name} has commits that the remote's lacks.", hint)
    git.move_local_branch(branch.name, committed.tip, branch.local_tip, count(len(committed.added), "commit"))
    git.set_ref(UNPUSHED_REFS + branch.name, committed.tip)


def delete_merged_branches(
    git: GitWriter, remote: RefStore, merged: Iterable[Pull], outcome: PublishOutcome
) -> None:
    """Delete the work branches of merged PRs, except any that has more than was merged."""
    for pull in merged:
        if remote.branches.get(pull.head) != pull.head_sha:
            continue
        try:
            git.delete_merged_branch(pull.head, pull.head_sha)
        except PushRefused as error:
            outcome.notices.append(error.message)
