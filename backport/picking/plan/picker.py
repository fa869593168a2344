"""Picks candidates onto trees in memory, skipping the commits that the release already has."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from backport.config.root import ConflictsConfig
from backport.conflicts.checks.types import CleanPick
from backport.git import Merger
from backport.git.tree_builder import FailedPick, TreeBuilder, TreeState
from backport.history.presence import Presence
from backport.model import CommitId
from backport.picking.plan.decision import Candidate


class Picker:
    """A `TreeBuilder` for one release. `start` is the state at the release's tip."""

    def __init__(self, presence: Presence, config: ConflictsConfig | None = None) -> None:
        self.config = config or ConflictsConfig()
        self.repo = presence.source.repo
        self.diffs = presence.diffs
        self.builder = TreeBuilder(self.repo, self.config.keeps if self.config.keep else None)
        self.start = TreeState.at(self.repo.tree_of(presence.tip))
        self._presence = presence

    @property
    def merger(self) -> Merger:
        """The merger that obeys the attributes of the release's tip."""
        return self.builder.merger(self.start)

    def remaining_commits(self, state: TreeState, candidate: Candidate) -> list[CommitId]:
        """Those of a change's commits that neither the release nor this state has."""
        in_release = self._presence.commits_present(candidate)
        return [sha for sha in candidate.commits if sha not in state.picked and sha not in in_release]

    def pick(self, state: TreeState, candidate: Candidate) -> TreeState | FailedPick:
        """Pick a change whole."""
        in_release = self._presence.commits_present(candidate)
        return self.builder.pick_change(state, candidate.commits, candidate.merge_commit, in_release)

    def pick_all(self, state: TreeState, candidates: Iterable[Candidate]) -> TreeState | None:
        """Pick these changes in turn. None if any conflicts."""
        for candidate in candidates:
            result = self.pick(state, candidate)
            if isinstance(result, FailedPick):
                return None
            state = result
        return state

    def would_apply(self, state: TreeState, candidates: Iterable[Candidate]) -> bool:
        """Like `pick_all`, but only a trial, which leaves no objects in the clone."""
        for candidate in candidates:
            skip = self._presence.commits_present(candidate)
            result = self._trial_builder.pick_change(state, candidate.commits, candidate.merge_commit, skip)
            if isinstance(result, FailedPick):
                return False
            state = result
        return True

    @cached_property
    def _trial_builder(self) -> TreeBuilder:
        return TreeBuilder(self.repo.scratch, self.config.keeps if self.config.keep else None)

    def pick_what_applies(self, candidates: Sequence[Candidate]) -> tuple[TreeState, list[Candidate]]:
        """Pick these changes in turn onto the release's tip. Returns the result, and those that conflict."""
        self._presence.check(candidates)
        state = self.start
        failed = []
        for candidate in candidates:
            result = self.pick(state, candidate)
            if isinstance(result, FailedPick):
                failed.append(candidate)
            else:
                state = result
        return state, failed


def clean_picks(state: TreeState, candidates: Iterable[Candidate]) -> dict[Candidate, CleanPick]:
    """Those of these changes that the state's steps picked, with the trees before and after each."""
    owners: dict[CommitId, Candidate] = {}
    for candidate in candidates:
        owners.update(dict.fromkeys(candidate.all_commits, candidate))
    picks: dict[Candidate, CleanPick] = {}
    before = state.start
    for step in state.steps:
        owner = owners.get(step.commit.sha)
        if owner and step.kind == "pick":
            first_before = picks[owner].before if owner in picks else before
            picks[owner] = CleanPick(owner.commits, first_before, step.tree)
        before = step.tree
    return picks
