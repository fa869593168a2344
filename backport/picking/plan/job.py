"""What every step of planning and publishing works with: the release, the request and the tools."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from backport.config.root import Config, ConflictsConfig
from backport.conflicts.advisor import ConflictAdvisor
from backport.conflicts.checks.names import CleanPick
from backport.git import Merger, Repository
from backport.git.refs import RefStore
from backport.git.tree_builder import FailedPick, Guard, Step, TreeBuilder, TreeState
from backport.history.presence import Presence
from backport.history.releases.release import Release
from backport.model import CommitId, MissingSymbol, TreeId
from backport.picking.plan.decision import Candidate, ConflictDetails
from backport.picking.plan.generated import GeneratedFiles
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import Exclusions
from backport.picking.request import Request
from backport.picking.verdicts import Verdicts
from backport.picking.work_branch import WorkBranches

if TYPE_CHECKING:
    from backport.conflicts.resolvers.external import ExternalResolver
    from backport.history.own_work import OwnWork
    from backport.picking.plan.newer_lines import NewerLines
    from backport.picking.plan.own_changes import OwnChanges
    from backport.picking.verify import Build


class Picker:
    """Picks changes onto trees in memory, without the commits that the release already has.

    `start` is the state at the release's tip.
    """

    def __init__(
        self, presence: Presence, config: ConflictsConfig | None = None, guard: Guard | None = None
    ) -> None:
        self._guard = guard
        self.repo = presence.source.repo
        self.start = TreeState.at(self.repo.tree_of(presence.tip))
        self._presence = presence
        self._keeps = config.keeps if config and config.keep else None
        self.builder = TreeBuilder(self.repo, self._keeps, self._guard)

    @property
    def merger(self) -> Merger:
        """The merger that obeys the attributes of the release's tip."""
        return self.builder.merger(self.start)

    def at(self, tree: TreeId, base: TreeId) -> TreeState:
        """The state at a tree that continues the release from where that had the tree `base`."""
        return replace(self.start, start=tree, tree=tree, base=base)

    def merge_into_release(self, state: TreeState) -> TreeId | None:
        """The files that the release would have after a merge of this state. None if they conflict."""
        if state.base == self.start.tree:
            return state.tree
        merge = self.merger.merge(state.base, self.start.tree, state.tree)
        return merge.tree if merge.clean else None

    def tree_to_build(self, state: TreeState) -> TreeId:
        """A build judges what a merge would give. What cannot be merged is built as it stands."""
        return self.merge_into_release(state) or state.tree

    def remaining_commits(self, state: TreeState, candidate: Candidate) -> list[CommitId]:
        """Those of a change's commits that neither the release nor this state has."""
        in_release = self._presence.commits_present(candidate)
        return [sha for sha in candidate.commits if sha not in state.picked and sha not in in_release]

    def commits_to_resolve(
        self, state: TreeState, candidate: Candidate, failure: FailedPick
    ) -> list[CommitId]:
        """A change's remaining commits, or its merge commit if it has to be picked as one."""
        if failure.commit.sha in candidate.commits:
            return self.remaining_commits(state, candidate)
        return [failure.commit.sha]

    def pick(
        self, state: TreeState, candidate: Candidate, *, is_trial: bool = False
    ) -> TreeState | FailedPick:
        """Pick a change whole. A trial leaves no objects in the clone."""
        builder = self._trial_builder if is_trial else self.builder
        in_release = self._presence.commits_present(candidate)
        return builder.pick_change(state, candidate.commits, candidate.merge_commit, in_release)

    def pick_all(
        self, state: TreeState, candidates: Iterable[Candidate], *, is_trial: bool = False
    ) -> TreeState | None:
        """Pick these changes in turn. None if any conflicts."""
        for candidate in candidates:
            result = self.pick(state, candidate, is_trial=is_trial)
            if isinstance(result, FailedPick):
                return None
            state = result
        return state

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

    @cached_property
    def _trial_builder(self) -> TreeBuilder:
        return TreeBuilder(self.repo.scratch, self._keeps, self._guard)


class ProjectCommands(NamedTuple):
    """The commands for one release. They remember their results, so planning again repeats none."""

    build: Build | None = None
    resolver: ExternalResolver | None = None

    @property
    def generator(self) -> Build | None:
        """What runs the commands of generated paths. Their output cannot pass through a record."""
        return None if not self.build or self.build.record else self.build


@dataclass(frozen=True)
class PickJob:
    """One run of `plan`, `pick` or `drop` for one release. `commands/workspace/` makes it."""

    release: Release
    request: Request
    config: Config
    remote: RefStore  # has the commits of the release's pull requests
    selector: Selector
    work_branches: WorkBranches
    advisor: ConflictAdvisor
    commands: ProjectCommands
    newer_lines: NewerLines | None  # with `newest_first`
    own_work: OwnWork | None = None  # of the source, for `forward`
    retries_broken: bool = False  # take the changes that were found broken, for a build to judge anew
    explained: Sequence[ConflictDetails] = ()  # advice that need not be found again; no pick depends on it

    @property
    def repo(self) -> Repository:
        return self.release.repo

    @property
    def is_batch(self) -> bool:
        """Whether all changes share one pull request."""
        return (self.request.mode or self.config.mode) == "batch"

    @cached_property
    def picker(self) -> Picker:
        guard = self.advisor.guard(regenerates=self.commands.generator is not None)
        return Picker(self.release.presence, self.config.conflicts, guard)

    @cached_property
    def generated(self) -> GeneratedFiles:
        return GeneratedFiles(self.picker.builder, self.config.conflicts, self.commands.generator)

    @cached_property
    def exclusions(self) -> Exclusions:
        return Exclusions(self.release, None if self.retries_broken else self.verdicts)

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.release)

    @cached_property
    def own_changes(self) -> OwnChanges | None:
        """What `forward` requests."""
        if not self.own_work:
            return None
        from backport.picking.plan.own_changes import find_own_changes

        return find_own_changes(self.own_work, self.release.source, self.selector)

    @cached_property
    def prerequisites_for(self) -> list[Candidate]:
        return self.selector.named(self.request.prerequisites_for)

    @cached_property
    def proposal_for(self) -> list[Candidate]:
        return self.selector.named(self.request.proposal_for)

    def missing_symbols(
        self, state: TreeState, candidates: Iterable[Candidate]
    ) -> dict[Candidate, tuple[MissingSymbol, ...]]:
        """The names that the release lacks, for those of these changes that the state's steps picked."""
        owners = {sha: candidate for candidate in candidates for sha in candidate.all_commits}
        picks: dict[Candidate, CleanPick] = {}
        for before, step in steps_with_trees(state):
            owner = owners.get(step.commit.sha)
            if owner and step.kind == "pick":
                first_before = picks[owner].before if owner in picks else before
                picks[owner] = CleanPick(owner.commits, first_before, step.tree)
        if not picks:
            return {}
        return dict(zip(picks, self.advisor.missing_symbols(list(picks.values())), strict=True))


def steps_with_trees(state: TreeState) -> Iterator[tuple[TreeId, Step]]:
    """Each step, with the tree before it."""
    return zip([state.start, *(step.tree for step in state.steps)], state.steps, strict=False)
