"""The result of planning. It is all that publishing needs to know about what was decided."""

from dataclasses import dataclass

from backport.git.tree_builder import TreeState
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


@dataclass(frozen=True)
class BranchPlan:
    """What happens to one work branch."""

    branch: WorkBranch
    decisions: tuple[Decision, ...]  # in the order they are applied
    state: TreeState  # its steps are the commits to write
    dropped: tuple[Candidate, ...] = ()  # by this run
    rebuilt: bool = False  # the steps start at the release's tip, and replace the branch
    stale: bool = False  # the branch conflicts with the release's tip
    sees_all_requests: bool = False  # `decisions` has all that is asked of this branch


@dataclass(frozen=True)
class ReleasePlan:
    """What happens to one release."""

    release: Release
    batch: bool  # one PR for all changes, whose plan comes first; otherwise one for each
    branches: tuple[BranchPlan, ...]
    decisions: tuple[Decision, ...]  # of all branches, and those that concern none
    notices: tuple[str, ...]

    @property
    def blocked(self) -> bool:
        """Whether any change needs a person."""
        return any(decision.status == "conflict" or decision.needs_person for decision in self.decisions)
