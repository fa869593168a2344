"""Lets `pick` and `drop` refresh the changelog of a release that has been prepared."""

from backport.commands.release.prepared import may_be_prepared
from backport.commands.workspace.load import Workspace
from backport.picking.plan.decision import ReleasePlan


def keep_changelog_current(workspace: Workspace, plan: ReleasePlan) -> ReleasePlan:
    """The plan, with a commit that refreshes the changelog if its picks change what that should say."""
    if not plan.batch or not plan.branches[0].state.steps:
        return plan
    if not may_be_prepared(plan.release, plan.branches[0].branch.tip):
        return plan
    # It loads the notes, which few picks need.
    from backport.commands.release.prepare import refresh_changelog

    return refresh_changelog(workspace, plan)
