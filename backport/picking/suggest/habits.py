"""Learns what a project usually backports, from what it decided for earlier releases."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from backport.history.landings import DAY, CommitRange, title_of
from backport.history.messages.titles import title_key
from backport.history.presence import Presence
from backport.model import CommitId
from backport.picking.suggest.signs import HABITS, ChangeFacts, Neighbour, Sign, Trait

_PRIOR_CHANGES = 3  # a trait starts out as if this many average changes had it
_MIN_LIFT_FOR_REASON = 0.7  # in log-odds, which is twice the odds
_DESCRIPTIONS = {"path": "to {}", "first-word": 'whose title starts with "{}"', "author": "by {}"}

_MAX_CHANGES = 2000  # the newest on the source branch: each costs a diff, and habits change
_TIME_TO_DECIDE = 7 * DAY  # a younger change may still be picked


class _Record(NamedTuple):
    """Of the past changes with a trait: how many were backported, and how many there were."""

    taken: int
    seen: int


class PastDecision(NamedTuple):
    """A change that some release branch could have taken."""

    commit: CommitId
    traits: list[Trait]
    was_taken: bool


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
            of_mean, of_highest, of_lowest = HABITS[sort]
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
            if trait.sort in _DESCRIPTIONS and record.seen > _PRIOR_CHANGES:
                strengths[trait] = direction * self._lift(record)
        best = max(strengths, key=strengths.__getitem__, default=None)
        if best is None or strengths[best] < _MIN_LIFT_FOR_REASON:
            return ""
        which = _DESCRIPTIONS[best.sort].format(best.value)
        return f"this project backported {records[best].taken} of {records[best].seen} changes {which}"


def _log_odds(rate: float) -> float:
    return math.log(rate / (1 - rate))


class _Backports(NamedTuple):
    """What one branch took, and the stretch of the source that it was choosing from."""

    taken: set[CommitId]  # landings
    first_position: int
    last_time: int


def read_past_decisions(presence: Presence, neighbours: Sequence[Neighbour]) -> list[PastDecision]:
    """The decisions of the release and of the other branches. Messages alone show what was taken."""
    repo = presence.source.repo
    line = repo.log(presence.source.tip, first_parent=True, limit=_MAX_CHANGES + 1)
    source = CommitRange(repo, presence.source.tip, line[-1].sha, presence.project)
    branches = [_read_backports(presence, source, presence.tip, repo.merge_base(source.tip, presence.tip))]
    branches += [_read_backports(presence, source, each.tip, each.branch_point) for each in neighbours]
    taken = set().union(*(branch.taken for branch in branches))
    decided = []
    for commit in line[:-1]:
        position = source.position(commit.sha)
        was_on_offer = any(
            each.first_position < position and commit.time < each.last_time for each in branches
        )
        if was_on_offer or commit.sha in taken:
            decided.append(commit)
    files = repo.changes(commit.sha for commit in decided)
    decisions = []
    for commit in decided:
        commits = [source.commits[sha] for sha in source.brought_by(commit.sha)]
        facts = ChangeFacts(title_of(commit), commits, files[commit.sha])
        decisions.append(PastDecision(commit.sha, facts.traits(), commit.sha in taken))
    return decisions


def _read_backports(
    presence: Presence, source: CommitRange, tip: CommitId, branch_point: CommitId | None
) -> _Backports:
    repo = source.repo
    if not branch_point or repo.commit(tip).time < repo.commit(source.base).time:
        return _Backports(set(), 0, 0)
    branch = presence.of_range(source, tip, since=branch_point)
    unmerged = repo.reachable([source.tip], exclude=tip)  # to merge the source is no choice
    taken = set()
    last_time = 0
    for sha, commit in branch.own.commits.items():
        named = branch.claims.named_by(sha)
        for each in named:
            original = source.commits[each]
            # A title such as `Update the plugin list` names every commit that has it.
            is_ambiguous = len(named) > 1 and source.is_generic(title_key(title_of(original)))
            if each in unmerged and original.time <= commit.time and not is_ambiguous:
                taken.add(source.landing(each))
                last_time = max(last_time, commit.time - _TIME_TO_DECIDE)
    return _Backports(taken, source.position(branch_point), last_time)
