"""A project's habits: how often it backported changes with each trait. Counts are all that is learned."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from backport.model import CommitId
from backport.suggest import weights
from backport.suggest.past_decisions import PastDecision
from backport.suggest.sign import Sign
from backport.suggest.traits import Trait

_PRIOR_CHANGES = 3  # a trait starts out as if this many average changes had it
_MIN_CHANGES_FOR_REASON = 4
_MIN_LIFT_FOR_REASON = 0.7  # in log-odds, which is twice the odds
_DESCRIPTIONS = {"path": "to {}", "first-word": 'whose title starts with "{}"', "author": "by {}"}


class _Record(NamedTuple):
    """Of the past changes with a trait: how many were backported, and how many there were."""

    taken: int
    seen: int


class Habits:
    """Scores changes by what became of similar ones. With no past decisions, every score is 0."""

    def __init__(self, decisions: Sequence[PastDecision]) -> None:
        self._traits_by_commit = {each.commit: each.traits for each in decisions if not each.was_taken}
        self._seen: Counter[Trait] = Counter()
        self._taken: Counter[Trait] = Counter()
        for decision in decisions:
            self._seen.update(decision.traits)
            if decision.was_taken:
                self._taken.update(decision.traits)
        taken = sum(decision.was_taken for decision in decisions)
        self._usual_rate = (taken + 1) / (len(decisions) + 4)

    def sign_for(self, commit: CommitId, traits: Sequence[Trait]) -> Sign:
        """That a change has been passed over so far is not held against it."""
        own = self._traits_by_commit.get(commit, ())
        records = {trait: _Record(self._taken[trait], self._seen[trait] - (trait in own)) for trait in traits}
        by_sort = defaultdict(list)
        for trait, record in records.items():
            by_sort[trait.sort].append(self._lift(record))
        weight = 0.0
        for sort, lifts in by_sort.items():
            of_mean, of_highest, of_lowest = weights.HABITS[sort]
            weight += of_mean * fmean(lifts) + of_highest * max(lifts) + of_lowest * min(lifts)
        return Sign(weight, self._reason(records, direction=1 if weight > 0 else -1))

    def _lift(self, record: _Record) -> float:
        """How much more likely a backport is with a trait than usual, in log-odds."""
        rate = (record.taken + _PRIOR_CHANGES * self._usual_rate) / (record.seen + _PRIOR_CHANGES)
        return _log_odds(rate) - _log_odds(self._usual_rate)

    def _reason(self, records: Mapping[Trait, _Record], direction: int) -> str:
        """The strongest habit for (1) or against (-1) the change, among those that a person can check."""
        strengths = {}
        for trait, record in records.items():
            if trait.sort in _DESCRIPTIONS and record.seen >= _MIN_CHANGES_FOR_REASON:
                strengths[trait] = direction * self._lift(record)
        best = max(strengths, key=strengths.__getitem__, default=None)
        if best is None or strengths[best] < _MIN_LIFT_FOR_REASON:
            return ""
        which = _DESCRIPTIONS[best.sort].format(best.value)
        return f"this project backported {records[best].taken} of {records[best].seen} changes {which}"


def _log_odds(rate: float) -> float:
    return math.log(rate / (1 - rate))
