"""Finds out when `pick --rebuild` would help a work branch."""

from collections.abc import Sequence

from backport.model import TreeId
from backport.picking.plan.decision import Decision, Reason
from backport.picking.plan.order import in_source_order
from backport.picking.plan.picker import Picker
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


def is_stale(picker: Picker, branch: WorkBranch, tree: TreeId) -> bool:
    """Whether the work branch, with this tree, conflicts with the release's tip."""
    return not picker.merger.merge(picker.repo.tree_of(branch.base), picker.start.tree, tree).clean


def suggest_rebuild(
    release: Release,
    picker: Picker,
    branch: WorkBranch,
    on_branch: Sequence[Decision],
    new: Sequence[Decision],
) -> list[Decision]:
    """`new`, with a hint on each conflict that only the order of the picks or an old base causes."""
    conflicts = [decision.candidate for decision in new if decision.reason is Reason.CONFLICT]
    if not conflicts:
        return list(new)
    going_in = [decision.candidate for decision in on_branch if decision.status in ("queued", "clean")]
    going_in += [decision.candidate for decision in new if decision.status == "clean"]
    _, failed = picker.pick_what_applies(in_source_order(release.source, [*going_in, *conflicts]))
    if not set(failed) <= set(conflicts):  # a rebuild would break what applies now
        return list(new)
    cured = set(conflicts) - set(failed)
    reason = Reason.CONFLICT_WITH_ORDER if branch.base == release.tip else Reason.CONFLICT_WITH_OLD_BASE
    return [decision.because(reason) if decision.candidate in cured else decision for decision in new]
