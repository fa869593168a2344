"""Plans the backport for one release. `ReleasePlanner.plan` shows the steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from backport.config.root import ConflictsConfig
from backport.conflicts.advisor import ConflictAdvisor
from backport.git.refs import RefStore
from backport.history.links import Links
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.advice import with_advice
from backport.picking.plan.branch_planner import BranchPlanner
from backport.picking.plan.carried import settle_carried
from backport.picking.plan.decision import (
    BranchPlan,
    Candidate,
    Decision,
    Reason,
    ReleasePlan,
    commits_of,
    pending,
)
from backport.picking.plan.notices import find_notices, with_follow_up_warnings
from backport.picking.plan.order import in_source_order
from backport.picking.plan.picker import Picker
from backport.picking.plan.queued import mark_queued_on_branch
from backport.picking.plan.remedies import ChosenRemedies
from backport.picking.plan.resolution import check_not_lost
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import Exclusions, classify, mark_drafted, mark_present, rule_out
from backport.picking.plan.superseded import mark_lone_reverts
from backport.picking.request import ProjectCommands, Request
from backport.picking.work_branch import WorkBranch, WorkBranches

# Source commits that this run must not pick, each with the reason.
Excluded = Mapping[CommitId, Reason]
# Marks the pending changes that have to reach a newer release first.
HoldBack = Callable[[Sequence[Decision]], list[Decision]]


class _Assignment(NamedTuple):
    """A work branch, and the requested changes that belong on it."""

    branch: WorkBranch
    candidates: list[Candidate]


class ReleasePlanner:
    """Makes a `ReleasePlan`. `request.mode` must be set. `remote` has the release's open pull requests."""

    def __init__(
        self,
        release: Release,
        request: Request,
        selector: Selector,
        work_branches: WorkBranches,
        advisor: ConflictAdvisor,
        remote: RefStore,
        config: ConflictsConfig,
        commands: ProjectCommands,
        hold_back: HoldBack | None = None,
    ) -> None:
        self._hold_back = hold_back
        self._release = release
        self._request = request
        self._selector = selector
        self._work_branches = work_branches
        self._remote = remote
        self._batch = request.mode == "batch"
        self._exclusions = Exclusions(release)
        self._picker = Picker(release.presence, config)
        self._chosen = ChosenRemedies(request, selector, reuses_resolutions=hold_back is not None)
        self._branch_planner = BranchPlanner(
            release, request, self._chosen, selector, self._exclusions, self._picker, advisor, commands
        )

    def plan(self, excluded: Excluded) -> ReleasePlan:
        """Decide what happens to each requested change, and compute the trees of the commits to write."""
        # 1. Find the requested changes, and the commits that are to be taken out.
        candidates, unwanted = self._select()

        # 2. Mark those that the release branch, or their work branch, already has.
        decisions = mark_present(self._release, [Decision.initial(candidate) for candidate in candidates])
        assignments, decisions = self._assign_to_branches(decisions, unwanted)
        branches = [assignment.branch for assignment in assignments]

        # 3. A change to take out may be in another of our PRs, such as one opened in the other mode.
        other_branches = self._work_branches.others_with(unwanted, branches)
        other_plans = [self._branch_planner.starting_plan(branch, [], unwanted) for branch in other_branches]
        dropped_elsewhere = self._unwanted_in(other_plans, unwanted)
        decisions = _without(decisions, commits_of(each.candidate for each in dropped_elsewhere) & unwanted)

        # 4. Mark those that another PR brings, or that must not be picked.
        decisions = self._rule_out(decisions, branches, excluded)
        if self._hold_back:
            decisions = self._hold_back(decisions)

        # 5. Pick the rest.
        with self._reading_later_commits(decisions):
            plans, decisions = self._plan_branches(assignments, decisions, unwanted)
        decisions += dropped_elsewhere
        plans += other_plans
        settled = settle_carried(self._release, decisions, partial(classify, self._release, self._remote))
        changed = dict(zip(decisions, settled, strict=True))
        plans = [
            replace(plan, decisions=tuple(changed.get(each, each) for each in plan.decisions))
            for plan in plans
        ]
        decisions = settled
        if self._request.resolution:
            resolution = [self._picker.repo.commit(sha) for sha in self._request.resolution]
            check_not_lost(self._picker, resolution, branches, decisions)

        # 6. Add what a person should know.
        decisions = mark_drafted(self._release, decisions)
        decisions = mark_lone_reverts(self._release, decisions, batch=self._batch)
        decisions = with_follow_up_warnings(self._release.presence, decisions)
        notices = find_notices(self._release, self._request, plans, decisions)
        notices += self._chosen.notices(decisions)
        plan = ReleasePlan(self._release, self._batch, tuple(plans), tuple(decisions), tuple(notices))
        return with_advice(plan)

    def _select(self) -> tuple[list[Candidate], set[CommitId]]:
        """The requested changes in the source's order, and the commits that must leave the work branches."""
        to_drop = self._selector.named(self._request.drops, to_drop=True)
        named = self._selector.named(self._request.refs)
        labelled = self._selector.labelled()
        candidates = in_source_order(self._release.source, [*to_drop, *named, *labelled])
        with_skip_label = filter(self._branch_planner.is_unwanted, candidates)
        return candidates, commits_of([*to_drop, *with_skip_label])

    def _assign_to_branches(
        self, decisions: Sequence[Decision], unwanted: set[CommitId]
    ) -> tuple[list[_Assignment], list[Decision]]:
        """Find the work branch for each change, and mark the changes that are already on theirs."""
        self._work_branches.fetch_open()
        if self._batch:
            groups = [(self._work_branches.for_batch(), list(decisions))]
        else:
            groups = [
                (self._work_branches.for_change(each.candidate), [each])
                for each in decisions
                if each.is_pending
            ]
        updated = {decision.candidate: decision for decision in decisions}
        assignments = []
        for branch, group in groups:
            branch = branch.ready_to_drop(unwanted)
            for decision in mark_queued_on_branch(self._release, branch, group):
                updated[decision.candidate] = decision
            assignments.append(_Assignment(branch, [decision.candidate for decision in group]))
        return assignments, list(updated.values())

    def _unwanted_in(self, plans: Sequence[BranchPlan], unwanted: set[CommitId]) -> list[Decision]:
        found = []
        for plan in plans:
            found += [
                each for each in plan.decisions if self._branch_planner.is_unwanted(each.candidate, unwanted)
            ]
        return found

    def _rule_out(
        self, decisions: Sequence[Decision], branches: Sequence[WorkBranch], excluded: Excluded
    ) -> list[Decision]:
        """Mark the changes that another PR brings, that are to be dropped, or that are excluded."""
        on_own_branch = {decision.candidate for decision in decisions if decision.status == "queued"}

        def overrule(decision: Decision) -> Decision:
            candidate = decision.candidate
            if candidate.to_drop and candidate not in on_own_branch:
                return self._drop_from_outside(decision)
            reasons = [excluded[sha] for sha in candidate.all_commits if sha in excluded]
            return decision.because(reasons[0]) if reasons and decision.is_pending else decision

        return rule_out(self._release, self._remote, decisions, branches, overrule)

    def _drop_from_outside(self, decision: Decision) -> Decision:
        """The decision for a change to drop that none of our work branches has."""
        if decision.status == "queued":
            drafts = filter(self._release.work_branch_names.is_conflict_draft, self._release.pulls.our_open)
            if decision.backport_pr in [pull.number for pull in drafts]:
                return decision.left_to_person(
                    f"its draft #{decision.backport_pr} is finished: close that PR, and drop it again"
                )
            return decision.left_to_person(
                f"#{decision.backport_pr} still has it: drop it there, "
                "or give --fork if that PR is from your fork"
            )
        if decision.status == "present":
            return decision.left_to_person(f"{self._release.branch} already has it: revert it there")
        if decision.is_pending:
            return decision.because(Reason.DROPPED)
        return decision

    def _plan_branches(
        self, assignments: Sequence[_Assignment], decisions: Sequence[Decision], unwanted: set[CommitId]
    ) -> tuple[list[BranchPlan], list[Decision]]:
        """A plan for each branch, and all decisions in the order of the report."""
        current = {decision.candidate: decision for decision in decisions}
        plans = []
        for branch, candidates in assignments:
            group = [current[candidate] for candidate in candidates if candidate in current]
            plans.append(self._branch_planner.plan(branch, group, unwanted))
        if self._batch:
            plan = replace(plans[0], sees_all_requests=self._request.by_label)
            return [plan], list(plan.decisions)
        # With a branch for each change, the branch's decisions stand in the place of that change.
        plan_of = {
            assignment.candidates[0]: plan for assignment, plan in zip(assignments, plans, strict=True)
        }
        final: list[Decision] = []
        for candidate, decision in current.items():
            final += plan_of[candidate].decisions if candidate in plan_of else [decision]
        return plans, final

    @contextmanager
    def _reading_later_commits(self, decisions: Sequence[Decision]) -> Iterator[None]:
        """While the block merges, another git process lists the files that the follow-up warnings need."""
        later = Links(self._release.source, self._picker.diffs).may_rewrite(commits_of(pending(decisions)))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self._release.repo.changes, later)
            yield


def _without(decisions: Sequence[Decision], commits: set[CommitId]) -> list[Decision]:
    """Leave out the pending changes that have one of these commits."""
    duplicates = {candidate for candidate in pending(decisions) if candidate.all_commits & commits}
    return [decision for decision in decisions if decision.candidate not in duplicates]
