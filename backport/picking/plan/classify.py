"""The first half of a plan, for `status`, `where` and `audit`: where changes stand, without picking them."""

from collections.abc import Sequence

from backport.git.refs import RefStore
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.plan.filter import Exclusions, mark_present, mark_queued_elsewhere
from backport.releases.release import Release


def classify(release: Release, remote: RefStore, candidates: Sequence[Candidate]) -> list[Decision]:
    """A decision for each change, by the same rules as `plan`. A pending one is still to be picked."""
    decisions = []
    for decision in mark_present(release, [Decision.initial(candidate) for candidate in candidates]):
        evidence = release.presence.check_by_picking(decision.candidate) if decision.is_pending else None
        decisions.append(decision.present(evidence) if evidence else decision)
    decisions = mark_queued_elsewhere(release, remote, decisions)
    return Exclusions(release).mark(decisions)
