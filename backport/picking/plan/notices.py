"""What a person should know about a release's work branches, beyond the outcome of each change."""

from collections.abc import Iterator, Sequence

from backport.git import Repository
from backport.picking.plan.decision import Decision
from backport.picking.plan.release_plan import BranchPlan
from backport.picking.request import Request
from backport.releases.release import Release


def find_notices(
    release: Release, request: Request, plans: Sequence[BranchPlan], decisions: Sequence[Decision]
) -> list[str]:
    notices: list[str] = []
    for plan in plans:
        notices += _about_branch(release.repo, release.branch, plan)
    if request.mode == "each" and request.by_label:
        notices += _about_unrequested_pulls(release, plans, decisions)
    return notices


def _about_branch(repo: Repository, release_branch: str, plan: BranchPlan) -> Iterator[str]:
    branch = plan.branch
    if plan.stale:
        yield f"{branch.display_name} conflicts with {release_branch}, which moved: use `pick --rebuild`."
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
        if pull.number not in in_use:
            yield f"#{pull.number} has nothing that is still to be picked. It stays open."
