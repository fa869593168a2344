"""Which remedies the request allows for each change."""

from collections.abc import Sequence

from backport.model import Proposal
from backport.picking.plan.decision import Candidate, Decision, commits_of
from backport.picking.plan.select import Selector
from backport.picking.request import Request


class ChosenRemedies:
    """A remedy that is chosen for one change replaces those that are chosen for all."""

    def __init__(self, request: Request, selector: Selector) -> None:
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
        return bool(self._request.accept_proposals) and not candidate.all_commits & self._with_prerequisites

    def accepts(self, candidate: Candidate, proposal: Proposal) -> bool:
        """For a change that takes proposals: whether this one is good enough."""
        is_named = bool(candidate.all_commits & self._with_proposal)
        return is_named or self._request.accept_proposals in ("all", proposal.confidence)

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
