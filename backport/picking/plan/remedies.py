"""What is done about a pick that conflicts: `try_all` tries to resolve it, and `explain` describes it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.conflicts.advisor import ConflictAdvisor
from backport.conflicts.resolvers.other_releases import REUSED_RULE
from backport.git.tree_builder import FailedPick, Step, TreeState
from backport.history.releases.release import Release
from backport.model import Change, CommitId, Prerequisites, Proposal
from backport.picking.plan.advice import measure
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, Reason, commits_of
from backport.picking.plan.order import in_source_order
from backport.picking.plan.picker import Picker
from backport.picking.plan.proposals import Proposer
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import Exclusions, mark_present
from backport.picking.request import Request
from backport.text import marks

log = logging.getLogger(__name__)


def _is_ruled_out(decision: Decision) -> bool:
    return decision.status in ("skipped", "broken")


class Attempt(NamedTuple):
    """The result of trying one pick: the new state, the decision, and what was picked before it."""

    state: TreeState
    decision: Decision
    prerequisites: tuple[Decision, ...] = ()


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


class Remedies:
    """Applies the remedies that are `chosen`."""

    def __init__(
        self,
        release: Release,
        request: Request,
        chosen: ChosenRemedies,
        selector: Selector,
        exclusions: Exclusions,
        picker: Picker,
        advisor: ConflictAdvisor,
        proposer: Proposer,
    ) -> None:
        self._release = release
        self._request = request
        self._chosen = chosen
        self._selector = selector
        self._exclusions = exclusions
        self._picker = picker
        self._advisor = advisor
        self._proposer = proposer

    def try_all(
        self, state: TreeState, decision: Decision, failure: FailedPick, known: Mapping[Candidate, Decision]
    ) -> Attempt:
        """Try each remedy in turn. If none works, the decision stays a conflict.

        `known` has the decisions about the other requested changes.
        """
        attempt = Attempt(state, decision)
        candidate = decision.candidate
        if self._chosen.takes_prerequisites(candidate):
            commits = self._picker.remaining_commits(state, candidate)
            needs = self._advisor.find_prerequisites(state.tree, commits, state.picked)
            attempt = self._with_prerequisites(state, decision, needs, known)
        if self._chosen.takes_proposals(candidate) and attempt.decision.status == "conflict":
            attempt = self._with_proposals(state, attempt.decision, failure)
        return attempt

    def explain(
        self, state: TreeState, decision: Decision, failure: FailedPick, known: Mapping[Candidate, Decision]
    ) -> Decision:
        """Add everything that helps a person with a conflict that remains."""
        candidate = decision.candidate
        log.info("Explaining the conflict of %s", candidate.name)
        sha = failure.commit.sha
        commits = self._commits_to_pick(state, candidate, failure)
        prerequisites = self._advisor.find_prerequisites(state.tree, commits, state.picked)
        suspects = [] if prerequisites else self._advisor.find_suspects(sha, failure.merge, state.picked)
        proposal, warnings = self._proposer.propose(failure, commits)
        whole = self._as_they_would_be_taken(state, candidate, prerequisites, known)
        diff = None
        if proposal and self._request.diff:
            diff = self._picker.repo.diff_text(failure.state.tree, proposal.tree)
        details = ConflictDetails(
            conflicts=tuple(failure.merge.conflicts),
            proposal=proposal,
            failed_commit=sha,
            commits_to_pick=tuple(commits),
            prerequisites=tuple(self._selector.with_numbers(prerequisites)),
            suspects=tuple(self._selector.with_numbers(suspects)),
            diff=diff,
            whole_prerequisites=whole,
        )
        return replace(decision.with_warnings(*warnings), conflict=details)

    def _as_they_would_be_taken(
        self,
        state: TreeState,
        candidate: Candidate,
        needs: Sequence[Change],
        known: Mapping[Candidate, Decision],
    ) -> Prerequisites | None:
        """What `_with_prerequisites` would take, or None if that would fail."""
        if not needs:
            return None
        needed = self._whole_changes(candidate, [change.commit for change in needs], known)
        changes = [each.candidate for each in needed]
        if any(map(_is_ruled_out, needed)) or not self._picker.would_apply(state, [*changes, candidate]):
            return None
        return measure(self._picker.repo, changes)

    def _with_prerequisites(
        self,
        state: TreeState,
        decision: Decision,
        needs: Sequence[Change],
        known: Mapping[Candidate, Decision],
    ) -> Attempt:
        """Pick the whole changes around the commits that a change `needs`, and then the change."""
        if not needs:
            return Attempt(state, decision)
        candidate = decision.candidate
        needed = self._whole_changes(candidate, [change.commit for change in needs], known)
        for prerequisite in needed:
            if _is_ruled_out(prerequisite):
                name = prerequisite.candidate.name
                warning = f"its prerequisite {name} was not taken: {prerequisite.explanation}"
                return Attempt(state, decision.with_warnings(warning))
        after = self._picker.pick_all(state, [*(each.candidate for each in needed), candidate])
        if not after:
            warning = "its prerequisites do not apply as whole pull requests; name their commits"
            return Attempt(state, decision.with_warnings(warning))
        taken = [replace(each.because(Reason.APPLIES), needed_for=candidate.summary()) for each in needed]
        return Attempt(after, decision.because(Reason.APPLIES), tuple(taken))

    def _whole_changes(
        self, candidate: Candidate, needed: Sequence[CommitId], known: Mapping[Candidate, Decision]
    ) -> list[Decision]:
        """The whole changes that a pick needs before it, oldest first, each with what rules it out."""
        owners: dict[CommitId, Candidate] = {}
        for other in known:
            if other is not candidate:
                owners.update(dict.fromkeys(other.commits, other))
        unrequested = self._selector.whole_changes([sha for sha in needed if sha not in owners])
        owners.update(unrequested)
        new = [Decision.initial(each) for each in dict.fromkeys(unrequested.values())]
        decisions = dict(known)
        for decision in self._exclusions.mark(mark_present(self._release, new)):
            decisions[decision.candidate] = decision
        ordered = in_source_order(self._release.source, [owners[sha] for sha in needed])
        return [decisions[each] for each in ordered]

    def _with_proposals(self, state: TreeState, decision: Decision, first: FailedPick) -> Attempt:
        """Resolve every conflicting commit of a change with a proposal, or none."""
        builder = self._picker.builder
        commits = [
            builder.repo.commit(sha) for sha in self._commits_to_pick(state, decision.candidate, first)
        ]
        rules: set[str] = set()
        details = None
        result: TreeState | FailedPick = first
        while isinstance(result, FailedPick):
            proposal = self._proposer.propose(result, [commit.sha for commit in commits]).proposal
            if not proposal or not self._chosen.accepts(decision.candidate, proposal):
                return Attempt(state, decision)
            rules.update(proposal.rules.values())
            details = ConflictDetails(tuple(result.merge.conflicts), proposal)
            resolutions = marks.proposal_resolutions(proposal.rules, proposal.confidence)
            step = Step("pick", result.commit, proposal.tree, resolutions)
            resolved = builder.add_step(result.state, step)
            result = builder.apply(
                resolved, "pick", [each for each in commits if each.sha not in resolved.picked]
            )
        if result.tree == state.tree:
            return Attempt(state, decision.with_warnings("with the proposal, the pick would be empty"))
        decision = decision.because(Reason.RESOLVED_BY_PROPOSAL, "; ".join(sorted(rules)))
        return Attempt(result, replace(decision, conflict=details))

    def _commits_to_pick(self, state: TreeState, candidate: Candidate, failure: FailedPick) -> list[CommitId]:
        """A change's remaining commits, or its merge commit if it has to be picked as one."""
        if failure.commit.sha in candidate.commits:
            return self._picker.remaining_commits(state, candidate)
        return [failure.commit.sha]
