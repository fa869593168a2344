"""Builds the public report from a plan and from what publishing did with it."""

from backport.model import Item
from backport.picking.plan.decision import ConflictDetails, Decision, Reason
from backport.picking.plan.release_plan import BranchPlan, ReleasePlan
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.report import ReleaseReport


def to_item(decision: Decision, backport_pr: int | None = None) -> Item:
    """A decision as reports show it. `backport_pr` is the PR that this run put the change in."""
    candidate = decision.candidate
    conflict = decision.conflict or ConflictDetails(conflicts=())
    return Item(
        pr=candidate.pr,
        commit=candidate.commit,
        title=candidate.title,
        status=decision.status,
        commits=candidate.commits,
        pull=candidate.pull,
        named=candidate.named,
        reason=decision.explanation,
        evidence=decision.evidence,
        stuck_at=conflict.failed_commit,
        conflicts=list(conflict.conflicts),
        needs=list(conflict.prerequisites),
        suspects=list(conflict.suspects),
        missing_symbols=list(decision.missing_symbols),
        proposal=conflict.proposal,
        diff=conflict.diff,
        warnings=list(decision.warnings),
        needed_for=decision.needed_for,
        needs_person=decision.needs_person,
        backport_pr=backport_pr or decision.backport_pr,
        needs_rebuild=decision.reason in (Reason.CONFLICT_WITH_OLD_BASE, Reason.CONFLICT_WITH_ORDER),
        blocked_by=list(conflict.blocked_by),
        prerequisites=conflict.whole_prerequisites,
        remedy=conflict.remedy,
        verification=decision.breakage,
        dependents=list(decision.dependents),
    )


def to_report(plan: ReleasePlan, outcome: PublishOutcome | None = None) -> ReleaseReport:
    """The report of a plan. Give `outcome` if it was published, in whole or in part."""
    outcome = outcome or PublishOutcome()
    release = plan.release
    existing_pulls = [each.branch.pull for each in plan.branches if each.branch.pull]
    report = ReleaseReport(
        release=release.name,
        branch=release.branch,
        base=release.tip,
        pull_requests=[*existing_pulls, *outcome.opened],
        items=[_published_item(decision, outcome) for decision in plan.decisions],
        notices=list(dict.fromkeys([*plan.notices, *outcome.notices])),
        stale=any(each.stale for each in plan.branches),
        verification=plan.verification,
    )
    report.has_new_reverts = any(map(_adds_reverts, plan.branches))
    if plan.batch:
        batch = plan.branches[0]
        report.tree = batch.state.tree
        if batch.branch.commits or batch.state.steps:
            report.work_branch = batch.branch.name
    return report


def _published_item(decision: Decision, outcome: PublishOutcome) -> Item:
    draft = outcome.drafts.get(decision.candidate)
    if draft:
        decision = decision.because(Reason.CONFLICT_IN_DRAFT, draft)
    return to_item(decision, outcome.backport_pr(decision))


def _adds_reverts(plan: BranchPlan) -> bool:
    """Whether a branch gains revert commits, and would still have a pick after a rebuild."""
    has_picks = any(decision.status in ("clean", "queued") for decision in plan.decisions)
    return has_picks and not plan.rebuilt and any(step.kind == "revert" for step in plan.state.steps)
