"""The result of planning. It is all that publishing needs to know about what was decided."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from backport.git.tree_builder import TreeState
from backport.model import Verification, VerificationState
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


class BranchVerification(NamedTuple):
    """The result of the verify command on a branch's planned tree."""

    command: str
    state: VerificationState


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
    verification: BranchVerification | None = None


@dataclass(frozen=True)
class ReleasePlan:
    """What happens to one release."""

    release: Release
    batch: bool  # one PR for all changes, whose plan comes first; otherwise one for each
    branches: tuple[BranchPlan, ...]
    decisions: tuple[Decision, ...]  # of all branches, and those that concern none
    notices: tuple[str, ...]
    verification: Verification | None = None

    @property
    def blocked(self) -> bool:
        """Whether any change needs a person, or the build fails."""
        if self.verification and self.verification.state != "passed":
            return True
        return any(decision.status == "conflict" or decision.needs_person for decision in self.decisions)

    def with_decisions(self, update: Callable[[Decision], Decision]) -> "ReleasePlan":
        """The same plan, with `update` applied to every decision."""
        branches = [replace(each, decisions=tuple(map(update, each.decisions))) for each in self.branches]
        return replace(self, branches=tuple(branches), decisions=tuple(map(update, self.decisions)))
