"""Finds reverts that would reach the release without the requested change that applies the fix again."""

from collections.abc import Sequence

from backport.history.diffs import compare
from backport.picking.plan.decision import Candidate, Decision, Reason
from backport.picking.plan.release_plan import ReleasePlan
from backport.picking.plan.superseded import applies_again, says_revert
from backport.releases.release import Release


def mark_lone_reverts(release: Release, decisions: Sequence[Decision], *, batch: bool) -> list[Decision]:
    """Leave such a revert to a person. Its reapplication conflicts, or is not in the same pull request."""
    going_in = [each for each in decisions if each.status in ("clean", "queued")]
    outside = [each for each in decisions if each.status in ("conflict", "broken")]
    picks = [each.candidate for each in going_in]
    for decision in filter(_is_present_for_now, decisions):
        stays_present = batch and release.presence.check_by_picking(decision.candidate, after=picks)
        if not stays_present:
            outside.append(decision)
    if not batch:
        outside += going_in
    changed: dict[Decision, Decision] = {}
    for revert in going_in:
        reland = next((each for each in outside if _undoes(release, each.candidate, revert.candidate)), None)
        if not reland:
            continue
        warning = f"{reland.candidate.name} undoes it, but is not in the same PR: do not merge it alone"
        changed[revert] = revert.left_to_person(warning)
        if reland.status == "present":
            changed[reland] = reland.because(Reason.AFTER_REVERT, revert.candidate.name)
    return [changed.get(decision, decision) for decision in decisions]


def affects_other_changes(plan: ReleasePlan) -> bool:
    """Whether a plan picks or reverts lines of a requested change that it leaves out."""
    written = []
    for branch in plan.branches:
        written += [step.commit.sha for step in branch.state.steps]
    paths = plan.release.repo.changed_paths(written)
    diffs = plan.release.presence.diffs
    for decision in plan.decisions:
        commits = decision.candidate.commits
        is_left_out = decision.status == "skipped" or _is_present_for_now(decision)
        if not is_left_out or paths.isdisjoint(plan.release.repo.changed_paths(commits)):
            continue
        if diffs.changed_lines(*commits) & diffs.changed_lines(*written):
            return True
    return False


def _undoes(release: Release, later: Candidate, earlier: Candidate) -> bool:
    if not later.commits or not earlier.commits:
        return False
    if release.source.position(later.commits[0]) <= release.source.position(earlier.commits[-1]):
        return False
    if release.repo.changed_paths(earlier.commits).isdisjoint(release.repo.changed_paths(later.commits)):
        return False
    if says_revert(release, earlier) and applies_again(release, later.commits, earlier):
        return True
    return compare.undoes_all(release.presence.diffs, earlier.commits, later.commits)


def _is_present_for_now(decision: Decision) -> bool:
    """Whether the only evidence is that a pick onto the release's tip would be empty."""
    return decision.status == "present" and bool(decision.evidence and decision.evidence.kind == "empty")
