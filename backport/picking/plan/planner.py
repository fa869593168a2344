"""Plans the backport for one release. `make_plan` shows the steps."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from backport.history.links import Links
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.branch_planner import (
    check_resolution_went_in,
    is_unwanted,
    plan_branch,
    plan_drops,
)
from backport.picking.plan.decision import (
    BranchPlan,
    Candidate,
    Decision,
    Reason,
    ReleasePlan,
    commits_of,
    pending,
)
from backport.picking.plan.drafts import mark_drafted
from backport.picking.plan.job import PickJob
from backport.picking.plan.notices import find_notices, with_follow_up_warnings
from backport.picking.plan.select import in_source_order
from backport.picking.plan.standing import (
    mark_present,
    mark_queued_elsewhere,
    mark_queued_on_branch,
    settle_carried,
)
from backport.picking.plan.superseded import mark_lone_reverts, mark_superseded
from backport.picking.work_branch import WorkBranch, open_drafts

# Source commits that this run must not pick, each with the reason.
Excluded = Mapping[CommitId, Reason]


def make_plan(job: PickJob, excluded: Excluded) -> ReleasePlan:
    """Decide what happens to each requested change, and compute the trees of the commits to write."""
    release = job.release

    # 1. Find the requested changes, and the commits that are to be taken out.
    candidates, unwanted = _select(job)

    # 2. Mark those that the release branch, or their work branch, already has.
    decisions = mark_present(release, candidates)
    assignments = _assign_to_branches(job, decisions, unwanted)
    branches = [branch for branch, _ in assignments]
    on_branches = {each.candidate: each for _, group in assignments for each in group}
    decisions = [on_branches.get(each.candidate, each) for each in decisions]

    # 3. A change to take out may be in another of our PRs, such as one opened in the other mode.
    others = [
        plan_drops(job, each, [], unwanted) for each in job.work_branches.others_with(unwanted, branches)
    ]
    dropped_elsewhere = [
        each for plan in others for each in plan.decisions if is_unwanted(job, each.candidate, unwanted)
    ]
    gone = commits_of(each.candidate for each in dropped_elsewhere) & unwanted
    decisions = [each for each in decisions if not (each.is_pending and each.candidate.all_commits & gone)]

    # 4. Mark those that another PR brings, or that must not be picked.
    decisions = _rule_out(job, decisions, branches, excluded)

    # 5. Pick the rest. Meanwhile another git process lists the files that the follow-up warnings need.
    later = Links(release.source, release.presence.diffs).may_rewrite(commits_of(pending(decisions)))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(job.repo.changes, later)
        plans, decisions = _plan_branches(job, assignments, decisions, unwanted)
    plan = ReleasePlan(release, job.is_batch, (*plans, *others), (*decisions, *dropped_elsewhere))
    settled = dict(zip(plan.decisions, settle_carried(release, job.remote, plan.decisions), strict=True))
    plan = plan.with_decisions(lambda decision: settled.get(decision, decision))
    check_resolution_went_in(job, branches, plan.decisions)

    # 6. Add what a person should know.
    decisions = mark_drafted(release, plan.decisions)
    decisions = mark_lone_reverts(release, decisions, batch=job.is_batch)
    plan = replace(plan, decisions=tuple(with_follow_up_warnings(release.presence, decisions)))
    plan = replace(plan, notices=tuple(find_notices(job, plan)))
    if not plan.has_conflicts:
        return plan
    from backport.picking.plan.remedies import with_advice

    return with_advice(plan)


class _Assignment(NamedTuple):
    """A work branch, and the requested changes that belong on it."""

    branch: WorkBranch
    decisions: list[Decision]


def _select(job: PickJob) -> tuple[list[Candidate], set[CommitId]]:
    """The requested changes in the source's order, and the commits that must leave the work branches."""
    to_drop = job.selector.named(job.request.drops, to_drop=True)
    named = job.selector.named(job.request.refs)
    own = job.own_changes
    candidates = in_source_order(
        job.release.source, [*to_drop, *named, *job.selector.labelled(), *(own.candidates if own else ())]
    )
    with_skip_label = [candidate for candidate in candidates if is_unwanted(job, candidate)]
    return candidates, commits_of([*to_drop, *with_skip_label, *(own.unwanted if own else ())])


def _assign_to_branches(
    job: PickJob, decisions: list[Decision], unwanted: set[CommitId]
) -> list[_Assignment]:
    """Find the work branch for each change, and mark the changes that are already on theirs."""
    branches = job.work_branches
    branches.fetch_open()
    if job.is_batch:
        groups = [(branches.for_batch(), decisions)]
    else:
        groups = [(branches.for_change(each.candidate), [each]) for each in decisions if each.is_pending]
    assignments = []
    for branch, group in groups:
        branch = branch.ready_to_drop(unwanted)
        assignments.append(_Assignment(branch, mark_queued_on_branch(job.release, branch, group)))
    return assignments


def _rule_out(
    job: PickJob, decisions: Sequence[Decision], branches: Sequence[WorkBranch], excluded: Excluded
) -> list[Decision]:
    """The steps of `standing.py` that remain, with what this run drops or excludes in between."""
    on_own_branch = {decision.candidate for decision in decisions if decision.status == "queued"}
    marked = []
    for decision in mark_queued_elsewhere(job.release, job.remote, decisions, branches):
        candidate = decision.candidate
        reasons = [excluded[sha] for sha in candidate.all_commits if sha in excluded]
        if candidate.to_drop and candidate not in on_own_branch:
            decision = _drop_from_outside(job.release, decision)
        elif reasons and decision.is_pending:
            decision = decision.because(reasons[0])
        marked.append(decision)
    marked = mark_superseded(job.release, job.remote, job.exclusions.mark(marked))
    return job.newer_lines.hold_back(marked) if job.newer_lines else marked


def _drop_from_outside(release: Release, decision: Decision) -> Decision:
    """The decision for a change to drop that none of our work branches has."""
    number = decision.backport_pr
    if decision.status == "present":
        advice = f"revert it there, and label it {release.labels.skip}"
        return decision.left_to_person(f"{release.branch} already has it: {advice}")
    if decision.status != "queued":
        return decision.because(Reason.DROPPED) if decision.is_pending else decision
    if any(draft.number == number for draft in open_drafts(release)):
        return decision.left_to_person(f"its draft #{number} is finished: close that PR, and drop it again")
    return decision.left_to_person(
        f"#{number} still has it: drop it there, or give --fork if that PR is from your fork"
    )


def _plan_branches(
    job: PickJob, assignments: Sequence[_Assignment], decisions: Sequence[Decision], unwanted: set[CommitId]
) -> tuple[list[BranchPlan], list[Decision]]:
    """A plan for each branch, and all decisions in the order of the report."""
    if job.is_batch:
        plan = plan_branch(job, assignments[0].branch, decisions, unwanted)
        return [replace(plan, sees_all_requests=job.request.by_label or job.request.takes_own_work)], list(
            plan.decisions
        )
    # With a branch for each change, the branch's decisions stand in the place of that change.
    current = {decision.candidate: [decision] for decision in decisions}
    plans = []
    for branch, [requested] in assignments:
        plans.append(plan_branch(job, branch, current.get(requested.candidate, []), unwanted))
        if requested.candidate in current:
            current[requested.candidate] = list(plans[-1].decisions)
    return plans, [decision for group in current.values() for decision in group]
