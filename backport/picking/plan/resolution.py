"""Adds a person's conflict resolution to a work branch, and fails if it would be lost."""

from collections.abc import Iterable, Sequence

from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, TreeState
from backport.model import Commit
from backport.picking.plan.decision import Candidate, Decision, Reason
from backport.picking.plan.picker import Picker
from backport.picking.work_branch import WorkBranch
from backport.text import marks


class ResolutionConflicts(NeedsPerson):
    """The work branch moved under a person, and their resolution conflicts with its new `tip`."""

    def __init__(self, branch: WorkBranch) -> None:
        super().__init__(f"{branch.name} has moved.", "Resolve the new conflict.")
        self.tip = branch.tip


def find_resolved(resolution: Sequence[Commit], decisions: Iterable[Decision]) -> Decision | None:
    """The decision about the change that these commits resolve."""
    sources = {marks.picked_from(commit.message) for commit in resolution}
    for decision in decisions:
        if decision.candidate.all_commits & sources:
            return decision
    return None


def how_resolved(resolution: Sequence[Commit]) -> str:
    """Says for the report whether the person edited anything, or only took proposals."""
    values = []
    for commit in resolution:
        values += marks.trailers(commit.message, marks.RESOLVED_TRAILER)
    if marks.BY_HAND not in values and any(map(marks.is_unchanged_proposal, values)):
        return "by a proposal, accepted unchanged"
    return marks.BY_HAND


def add_resolution(
    picker: Picker, state: TreeState, branch: WorkBranch, resolution: Sequence[Commit], candidate: Candidate
) -> TreeState:
    """The state with a person's commits copied onto it."""
    result = picker.builder.apply(state, "copy", resolution)
    if isinstance(result, FailedPick):
        raise ResolutionConflicts(branch)
    return result.with_picked(candidate.commits)


def check_not_lost(
    picker: Picker,
    resolution: Sequence[Commit],
    branches: Iterable[WorkBranch],
    decisions: Iterable[Decision],
) -> None:
    """A resolution that does not go in must be there already, as after a run that died after its push."""
    decision = find_resolved(resolution, decisions)
    if decision and decision.reason is Reason.RESOLVED_BY_HAND:
        return
    before = picker.repo.parent_tree(resolution[0])
    after = resolution[-1].tree
    trees = [picker.start.tree]
    for branch in branches:
        trees += [commit.tree for commit in reversed(branch.commits)]
    for tree in trees:
        merge = picker.merger.merge(before, tree, after)
        if merge.clean and merge.tree == tree:
            return
    now = "It is gone"
    if decision:
        now = f"{decision.candidate.name} is {decision.status} now"
        if decision.explanation:
            now += f" ({decision.explanation})"
    hint = "Its worktree keeps it for a later `backport continue`. `backport abort --force` discards it."
    raise NeedsPerson(f"{now}, so your resolution did not go in.", hint)
