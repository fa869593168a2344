"""Applies commits to a tree, in memory. `pick` commits exactly the trees that are made here."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from backport.git.merge import Merge, Merger
from backport.git.repository import Repository
from backport.model import Commit, CommitId, Conflict, TreeId

KEPT_RULE = "kept by config"

# pick: a source commit. revert and copy: a commit of the work branch; a copy keeps its message.
StepKind = Literal["pick", "revert", "copy"]
# The paths in which a clean pick of a commit, from one tree to another, is a conflict all the same.
Guard = Callable[[Repository, Commit, TreeId, TreeId], list[Conflict]]


class Step(NamedTuple):
    """One commit to write: what is done with `commit`, and the tree that results."""

    kind: StepKind
    commit: Commit
    tree: TreeId
    resolutions: tuple[str, ...] = ()  # how its conflicts were resolved
    kept_trailers: tuple[str, ...] = ()  # those that it had before a rebuild


@dataclass(frozen=True)
class TreeState:
    """A tree, and the steps that led to it from `start`."""

    start: TreeId
    tree: TreeId
    attributes: TreeId  # the tree whose .gitattributes files rule the next merge
    base: TreeId  # the tree of the release's commit that `start` descends from
    picked: frozenset[CommitId] = frozenset()  # the source commits that are in the tree
    steps: tuple[Step, ...] = ()
    kept: frozenset[str] = frozenset()  # the paths in which a pick's change was not taken
    regenerated: frozenset[str] = frozenset()  # the paths that a generator rewrote

    @classmethod
    def at(cls, tree: TreeId) -> "TreeState":
        """The state before any step."""
        return cls(start=tree, tree=tree, attributes=tree, base=tree)

    def with_picked(self, shas: Iterable[CommitId]) -> "TreeState":
        """The same state, in which these source commits count as picked."""
        return replace(self, picked=self.picked.union(shas))

    def with_regenerated(self, paths: Iterable[str]) -> "TreeState":
        """The same state, which also records that a generator rewrote these paths."""
        return replace(self, regenerated=self.regenerated.union(paths))


class FailedPick(NamedTuple):
    """A commit that conflicts, and the state to which it does not apply."""

    commit: Commit
    state: TreeState
    merge: Merge


class TreeBuilder:
    """Makes each new `TreeState` from an old one. To try something out, ignore the result.

    A pick does not change the paths for which `keeps` is true.
    """

    def __init__(
        self, repo: Repository, keeps: Callable[[str], bool] | None = None, guard: Guard | None = None
    ) -> None:
        self._guard = guard
        self.repo = repo
        self._keeps = keeps
        self._mergers: dict[TreeId, Merger] = {}

    def merger(self, state: TreeState) -> Merger:
        """The merger that obeys this state's attributes."""
        if state.attributes not in self._mergers:
            self._mergers[state.attributes] = Merger(self.repo, state.attributes)
        return self._mergers[state.attributes]

    def apply(self, state: TreeState, kind: StepKind, commits: Iterable[Commit]) -> TreeState | FailedPick:
        """Pick, revert or copy these commits in turn, up to the first conflict."""
        for commit in commits:
            merge, kept = self._merge(state, kind, commit)
            if not merge.clean:
                return FailedPick(commit, state, merge)
            resolutions = tuple(f"{path}: {KEPT_RULE}" for path in kept)
            state = self.add_step(state, Step(kind, commit, merge.tree, resolutions))
            state = replace(state, kept=state.kept.union(kept))
        return state

    def changes_only_kept_paths(self, shas: Sequence[CommitId]) -> bool:
        """Whether these commits change a kept path, and no other."""
        if not self._keeps:
            return False
        paths = self.repo.changed_paths(shas)
        return bool(paths) and all(map(self._keeps, paths))

    def _merge(self, state: TreeState, kind: StepKind, commit: Commit) -> tuple[Merge, list[str]]:
        """The merge for one step, and the paths in which its change was not taken."""
        merger = self.merger(state)
        if kind == "revert":
            return merger.revert(state.tree, commit), []
        if kind == "copy":
            return merger.pick(state.tree, commit), []
        if self.changes_only_kept_paths([commit.sha]):
            return Merge(state.tree, True, []), sorted(self.repo.changed_paths([commit.sha]))
        merge = merger.pick(state.tree, commit)
        kept = self._kept_paths(state, merge)
        if kept:
            merge = self.restore(state.tree, merge, kept)
        if (
            self._guard
            and merge.clean
            and (conflicts := self._guard(self.repo, commit, state.tree, merge.tree))
        ):
            return Merge(merge.tree, False, conflicts), kept
        return merge, kept

    def _kept_paths(self, state: TreeState, merge: Merge) -> list[str]:
        """The kept paths that a merge changes. A conflict stays one, unless keeping the path caused it."""
        if not self._keeps:
            return []
        conflicting = {conflict.path for conflict in merge.conflicts}
        changed = {change.path for change in self.repo.changes_between(state.tree, merge.tree)}
        return sorted(filter(self._keeps, (changed - conflicting) | (conflicting & state.kept)))

    def restore(self, before: TreeId, merge: Merge, paths: Collection[str]) -> Merge:
        """A merge with these paths as they were `before` it."""
        objects = self.repo.objects
        tree = objects.edit_tree(merge.tree, {path: objects.entry(before, path) for path in paths})
        conflicts = [conflict for conflict in merge.conflicts if conflict.path not in paths]
        is_resolved = bool(merge.conflicts) and not conflicts
        return Merge(tree, merge.clean or is_resolved, conflicts)

    def add_step(self, state: TreeState, step: Step) -> TreeState:
        """The state after a step. One that changes nothing is dropped, unless its message matters."""
        if step.kind == "pick":
            state = state.with_picked([step.commit.sha])
        copies_empty_commit = step.kind == "copy" and self.repo.is_empty(step.commit)
        records_drop = step.kind == "revert"
        records_resolution = bool(step.resolutions)  # without it, the next run would miss the commit
        message_matters = copies_empty_commit or records_drop or records_resolution
        if step.tree == state.tree and not message_matters:
            return state
        state = replace(state, tree=step.tree, steps=(*state.steps, step))
        paths = self.repo.changed_paths([step.commit.sha])
        if any(path.rpartition("/")[2] == ".gitattributes" for path in paths):
            return replace(state, attributes=step.tree)  # as in a checkout, they rule the picks that follow
        return state

    def pick_change(
        self,
        state: TreeState,
        commits: Sequence[CommitId],
        merge_commit: CommitId | None,
        skip: Collection[CommitId] = (),
    ) -> TreeState | FailedPick:
        """Pick the commits of one change, except those in `skip` and those that are already picked.

        A change that was merged with `merge_commit` is picked as that one commit when its own commits
        do not give the merge's diff, or when they conflict and their sum does not.
        """
        remaining = [sha for sha in commits if sha not in state.picked and sha not in skip]
        if not merge_commit or len(remaining) < len(commits):
            result = self._pick(state, remaining)
        elif not self._add_up(state, commits, merge_commit):
            result = self._pick(state, [merge_commit])
        else:
            result = self._pick(state, commits)
            if isinstance(result, FailedPick):
                as_one = self._pick(state, [merge_commit])
                result = result if isinstance(as_one, FailedPick) else as_one
        if isinstance(result, FailedPick):
            return result
        return result.with_picked(commits)

    def _pick(self, state: TreeState, shas: Sequence[CommitId]) -> TreeState | FailedPick:
        return self.apply(state, "pick", map(self.repo.commit, shas))

    def _add_up(self, state: TreeState, commits: Sequence[CommitId], merge_commit: CommitId) -> bool:
        """Whether a change's commits give its merge commit's diff. A merge may have changes of its own."""
        merge = self.repo.commit(merge_commit)
        tree = self.repo.parent_tree(merge)
        for sha in commits:
            result = self.merger(state).pick(tree, self.repo.commit(sha))
            if not result.clean:
                return False
            tree = result.tree
        return tree == merge.tree
