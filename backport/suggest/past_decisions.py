"""Reads from the release branches which past changes a project backported, and which it passed over."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.history.commit_range import DAY, CommitRange, title_of
from backport.history.presence import Presence
from backport.history.titles import title_key
from backport.model import CommitId
from backport.suggest.neighbour import Neighbour
from backport.suggest.traits import ChangeFacts, Trait

_MAX_CHANGES = 2000  # the newest on the source branch
_TIME_TO_DECIDE = 7 * DAY  # a younger change may still be picked


class PastDecision(NamedTuple):
    """A change that some release branch could have taken."""

    commit: CommitId
    traits: list[Trait]
    was_taken: bool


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
    taken = set()
    last_time = 0
    for sha, commit in branch.own.commits.items():
        named = branch.claims.named_by(sha)
        for each in named:
            original = source.commits[each]
            # A title such as `Update the plugin list` names every commit that has it.
            is_ambiguous = len(named) > 1 and source.is_generic(title_key(title_of(original)))
            if original.time <= commit.time and not is_ambiguous:
                taken.add(source.landing(each))
                last_time = max(last_time, commit.time - _TIME_TO_DECIDE)
    return _Backports(taken, source.position(branch_point), last_time)
