"""What a person should know about a release's work branches, beyond the outcome of each change."""

from collections.abc import Iterator, Sequence

from backport import marks
from backport.model import Pull
from backport.picking.plan.decision import Decision
from backport.picking.plan.former_commits import former_release_commits
from backport.picking.plan.release_plan import BranchPlan
from backport.picking.request import Request
from backport.releases.release import Release


def find_notices(
    release: Release, request: Request, plans: Sequence[BranchPlan], decisions: Sequence[Decision]
) -> list[str]:
    notices: list[str] = []
    for plan in plans:
        notices += _about_branch(release, plan)
    if request.mode == "each" and request.by_label:
        notices += _about_unrequested_pulls(release, plans, decisions)
    return notices


def _about_branch(release: Release, plan: BranchPlan) -> Iterator[str]:
    repo = release.repo
    branch = plan.branch
    if plan.rebuilt:
        yield f"The rebuild replaces {branch.name}. To recover it, use its old tip, {branch.tip}."
    for commit in former_release_commits(release, branch):
        yield (
            f'{branch.display_name} has {commit.sha[:10]} "{commit.subject}", which seems to have been '
            f"force-pushed off {release.branch}. A merge would bring it back. Revert it on {branch.name} "
            "if it must stay out."
        )
    if not branch.commits and plan.state.steps and plan.state.tree == plan.state.start:
        yield f"The picks for {branch.name} cancel each other out, so there is nothing to merge."
    if plan.stale:
        yield f"{branch.display_name} conflicts with {release.branch}, which moved: use `pick --rebuild`."
    if branch.pull and plan.dropped and plan.state.tree == repo.tree_of(branch.base):
        yield f"{branch.display_name} is left with no change. It stays open."
    if branch.unpushed and branch.local_tip and not repo.is_ancestor(branch.local_tip, branch.tip):
        yield (
            f"Your local {branch.name} was never pushed, and the remote's differs. It is not used "
            "until you rebase it on that."
        )


def _about_unrequested_pulls(
    release: Release, plans: Sequence[BranchPlan], decisions: Sequence[Decision]
) -> Iterator[str]:
    in_use = {decision.backport_pr for decision in decisions}
    in_use.update(plan.branch.pull.number for plan in plans if plan.branch.pull)
    for pull in release.pulls.our_open:
        if release.work_branch_names.is_conflict_draft(pull):
            continue
        if pull.number not in in_use and not _is_from_another_source(release, pull):
            yield f"#{pull.number} has nothing that is still to be picked. It stays open."


def _is_from_another_source(release: Release, pull: Pull) -> bool:
    """The development branch may have open forward-ports from several release branches."""
    listed = tuple(row.short_sha for row in marks.listed_changes(pull.body))
    return bool(listed) and not any(sha.startswith(listed) for sha in release.source.commits)
