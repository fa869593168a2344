"""The first half of a plan, for `status`, `where` and `audit`: where changes stand, without picking them."""

from collections.abc import Sequence
from functools import partial

from backport.git.refs import RefStore
from backport.picking.plan.carried import settle_carried
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.plan.filter import Exclusions, mark_drafted, mark_present, mark_queued_elsewhere
from backport.picking.plan.order import in_source_order
from backport.picking.plan.superseded import mark_superseded
from backport.releases.release import Release


def classify(release: Release, remote: RefStore, candidates: Sequence[Candidate]) -> list[Decision]:
    """A decision for each change, by the same rules as `plan`. A pending one is still to be picked."""
    ordered = in_source_order(release.source, candidates)
    decisions = mark_present(release, [Decision.initial(candidate) for candidate in ordered])
    decisions = mark_queued_elsewhere(release, remote, decisions)
    decisions = mark_superseded(release, remote, Exclusions(release).mark(decisions))
    going_in = [decision.candidate for decision in decisions if decision.status == "queued"]
    result = []
    for decision in decisions:
        if decision.is_pending:
            evidence = release.presence.check_by_picking(decision.candidate, after=going_in)
            if evidence:
                decision = decision.present(evidence)
            else:
                going_in.append(decision.candidate)
        result.append(decision)
    return settle_carried(release, mark_drafted(release, result), partial(classify, release, remote))
