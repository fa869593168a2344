"""Which remedies the request allows for each change."""

from collections.abc import Sequence

from backport.conflicts.resolvers.other_releases import REUSED_RULE
from backport.model import Proposal
from backport.picking.plan.decision import Candidate, Decision, commits_of
from backport.picking.plan.select import Selector
from backport.picking.request import Request


class ChosenRemedies:
    """A remedy that is chosen for one change replaces those that are chosen for all.

    With `reuses_resolutions`, a labelled change takes a proposal that repeats another release's resolution.
    """

    def __init__(self, request: Request, selector: Selector, *, reuses_resolutions: bool = False) -> None:
        self._reuses_resolutions = reuses_resolutions
        self._request = request
        self._named_for_prerequisites = selector.named(request.prerequisites_for)
        self._named_for_proposal = selector.named(request.proposal_for)
        self._with_prerequisites = commits_of(self._named_for_prerequisites)
        self._with_proposal = commits_of(self._named_for_proposal)

    def takes_prerequisites(self, candidate: Candidate) -> bool:
        if candidate.all_commits & self._with_prerequisites:
            return True
        return self._request.with_prerequisites and not candidate.all_commits & self._with_proposal

    def takes_proposals(self, candidate: Candidate) -> bool:
        if candidate.all_commits & self._with_proposal:
            return True
        is_wanted = bool(self._request.accept_proposals) or self._may_reuse(candidate)
        return is_wanted and not candidate.all_commits & self._with_prerequisites

    def accepts(self, candidate: Candidate, proposal: Proposal) -> bool:
        """For a change that takes proposals: whether this one is good enough."""
        is_named = bool(candidate.all_commits & self._with_proposal)
        if is_named or self._request.accept_proposals in ("all", proposal.confidence):
            return True
        is_reused = all(rule.startswith(REUSED_RULE) for rule in proposal.rules.values())
        passes_checks = all(
            check.state != "failed" or check.name == "independent-merge" for check in proposal.checks
        )
        return self._may_reuse(candidate) and is_reused and passes_checks and proposal.verified is not False

    def _may_reuse(self, candidate: Candidate) -> bool:
        """A named change stays a conflict, so that `resolve` can open it."""
        return self._reuses_resolutions and not candidate.named

    def notices(self, decisions: Sequence[Decision]) -> list[str]:
        """A notice for each change that has a remedy, but is not in the plan."""
        planned = commits_of(decision.candidate for decision in decisions)
        notices = []
        for candidate in (*self._named_for_prerequisites, *self._named_for_proposal):
            if candidate.all_commits.isdisjoint(planned):
                notices.append(
                    f"{candidate.name} is not requested, so its remedy was not used. Name it as a REF too."
                )
        return notices
