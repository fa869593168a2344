"""Chooses remedies that work together, by planning with them as `pick` would.

Each conflict's advice is found as if the others stayed conflicts. So one remedy can defeat another, or a
pick that applied, and it can free a change that was blocked. Remedies are kept if, in one plan:

- each brings its change in, with `high` proposals or modest prerequisites, and
- nothing is lost that went in without them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.model import CommitId, Remedy
from backport.picking.plan.decision import Decision, ReleasePlan, by_commit, commits_of
from backport.picking.plan.remedies import are_modest, measure, unattended_remedies
from backport.picking.request import Request


class Trial(NamedTuple):
    """A request, and the plan that it gives."""

    request: Request
    plan: ReleasePlan

    @property
    def going_in(self) -> set[CommitId]:
        return commits_of(each.candidate for each in self.plan.decisions if each.is_going_in)


class _Choice(NamedTuple):
    """One remedy for one change."""

    commit: CommitId
    ref: str
    remedy: Remedy


def choose_remedies(start: Trial, make_plan: Callable[[Request], ReleasePlan]) -> Trial:
    """The request of `start` with the remedies that work together. It is `start` itself if none does."""
    first = _Search(start, make_plan, preferred="proposal")
    best = first.run()
    if not first.had_alternative or not first.has_left_a_remedy:
        return best
    # A proposal works around the earlier change that another conflict may need. Both can take that change.
    other = _Search(start, make_plan, preferred="prerequisites").run()
    return other if _count_failures(other) < _count_failures(best) else best


def _count_failures(trial: Trial) -> int:
    return sum(decision.has_failed for decision in trial.plan.decisions)


class _Search:
    """Adds remedies until no conflict has one that was not tried."""

    def __init__(self, start: Trial, make_plan: Callable[[Request], ReleasePlan], preferred: Remedy) -> None:
        self._best = start
        self._make_plan = make_plan
        self._preferred = preferred
        self._repo = start.plan.release.repo
        self._tried: set[_Choice] = set()
        self._kept: list[_Choice] = []
        self.had_alternative = False  # a conflict had both remedies

    @property
    def has_left_a_remedy(self) -> bool:
        """Whether a change that had a remedy is still out."""
        return not {choice.commit for choice in self._tried} <= self._best.going_in

    def run(self) -> Trial:
        while choices := self._next_choices():
            self._tried.update(choices)
            self._add(choices)
        return self._best

    def _next_choices(self) -> list[_Choice]:
        """For each conflict that remains, its best remedy that was not tried."""
        choices = []
        for decision in self._best.plan.decisions:
            remedies = unattended_remedies(self._repo, decision)
            self.had_alternative |= len(remedies) > 1
            remedies.sort(key=lambda remedy: remedy != self._preferred)
            candidate = decision.candidate
            possible = [_Choice(candidate.summary().commit, candidate.ref, each) for each in remedies]
            choices += [choice for choice in possible if choice not in self._tried][:1]
        return choices

    def _add(self, choices: Sequence[_Choice]) -> None:
        """Keep those of these that work. Usually all do, which takes one plan."""
        choices = [choice for choice in choices if choice.commit not in self._best.going_in]
        if not choices:
            return
        request = _with_choices(self._best.request, choices)
        trial = Trial(request, self._make_plan(request))
        working = [choice for choice in choices if self._works(choice, trial.plan)]
        if working == choices and not self._loses_a_pick(trial):
            self._best = trial
            self._kept += choices
        elif working and working != choices:
            self._add(working)
            self._add([choice for choice in choices if choice not in working])
        elif len(choices) > 1 and trial.going_in != self._best.going_in:
            self._add(choices[: len(choices) // 2])
            self._add(choices[len(choices) // 2 :])

    def _works(self, choice: _Choice, plan: ReleasePlan) -> bool:
        """Whether the remedy was needed, and is still one to recommend at its place among the picks."""
        decision = by_commit(plan.decisions).get(choice.commit)
        if not decision or not decision.is_going_in:
            return False
        if choice.remedy == "proposal":
            proposal = decision.conflict and decision.conflict.proposal
            return bool(proposal and proposal.confidence == "high")
        needed = [each.candidate for each in plan.decisions if _is_needed_for(each, choice.commit)]
        return bool(needed) and are_modest(self._repo, decision.candidate, measure(self._repo, needed))

    def _loses_a_pick(self, trial: Trial) -> bool:
        """Whether a change that went in fails now, or a remedy that was kept no longer works."""
        failed = commits_of(each.candidate for each in trial.plan.decisions if each.has_failed)
        kept_work = all(self._works(choice, trial.plan) for choice in self._kept)
        return not kept_work or not failed.isdisjoint(self._best.going_in)


def _is_needed_for(decision: Decision, commit: CommitId) -> bool:
    return decision.needed_for is not None and decision.needed_for.commit == commit


def _with_choices(request: Request, choices: Sequence[_Choice]) -> Request:
    prerequisites = [choice.ref for choice in choices if choice.remedy == "prerequisites"]
    proposals = [choice.ref for choice in choices if choice.remedy == "proposal"]
    return replace(
        request,
        prerequisites_for=[*request.prerequisites_for, *prerequisites],
        proposal_for=[*request.proposal_for, *proposals],
    )
