"""The one `pick` that takes every remedy which works, and what it will leave.

The prediction is the plan of that very request, so the command gives the same result.
"""

import logging
from collections.abc import Callable
from dataclasses import replace

from backport.picking.plan.decision import ReleasePlan, commits_of
from backport.picking.plan.joint_remedies import Trial, choose_remedies
from backport.picking.plan.remedies import unattended_remedies
from backport.picking.report import NextPick, to_report
from backport.picking.request import PICK_OPTIONS, Request

log = logging.getLogger(__name__)


def has_remedies(plan: ReleasePlan) -> bool:
    """Whether some conflict may be settled with no work by a person."""
    return any(each.needs_rebuild or unattended_remedies(plan.release.repo, each) for each in plan.decisions)


def following_request(request: Request, plan: ReleasePlan, *, is_published: bool) -> Request:
    """The `pick` for what a run has not picked. It has only options that a command line can give."""
    unpicked = [
        each.candidate
        for each in plan.decisions
        if each.status == "conflict" or (each.status == "clean" and not is_published and not each.needed_for)
    ]
    labels_suffice = request.by_label and not request.choose and not any(each.named for each in unpicked)
    return Request(
        refs=[] if labels_suffice or request.takes_own_work else [each.ref for each in unpicked],
        takes_own_work=request.takes_own_work,
        rebuild=request.rebuild and not is_published,
        **{name: getattr(request, name) for name in PICK_OPTIONS},
    )


def find_next_pick(
    plan: ReleasePlan, request: Request, make_plan: Callable[[Request], ReleasePlan]
) -> NextPick | None:
    """Add remedies for the conflicts of `plan` to the following `request`. None if they settle none."""
    log.info("Trying the remedies together")
    start = Trial(request, plan)
    needs_rebuild = any(each.stale for each in plan.branches) or any(
        each.needs_rebuild for each in plan.decisions
    )
    if needs_rebuild and not request.rebuild:
        request = replace(request, rebuild=True)
        start = Trial(request, make_plan(request))
    best = choose_remedies(start, make_plan)
    conflicts = commits_of(each.candidate for each in plan.decisions if each.status == "conflict")
    predicted = to_report(best.plan)
    if conflicts.isdisjoint(best.going_in) or (request.strict and predicted.blocked):
        return None
    return NextPick(
        request=best.request,
        tree=predicted.tree,
        takes=[item for item in predicted.items if item.status == "clean"],
        leaves=[item for item in predicted.items if item.status == "conflict" or item.needs_person],
    )
