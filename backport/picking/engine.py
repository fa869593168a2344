"""Applies picks to a tree, in memory. `pick` commits exactly the trees that are made here."""

import copy
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from backport.git import Merge, Merger, Repository
from backport.model import Commit, Item


class Step(NamedTuple):
    """One commit to write. `of` is the source commit to pick, or the work branch's to revert or copy."""

    kind: Literal["pick", "revert", "copy"]
    of: Commit
    tree: str
    item: Item | None = None
    resolved: tuple[str, ...] = ()  # how its conflicts were settled
    kept: tuple[str, ...] = ()  # the trailers that it had before a rebuild


class Stuck(NamedTuple):
    commit: Commit
    onto: str
    merge: Merge


class Engine:
    """`done` has the source commits that the tree already holds."""

    def __init__(self, repo: Repository, tree: str, done: Iterable[str] = ()) -> None:
        self.repo, self.start, self.tree = repo, tree, tree
        self.done, self.steps = set(done), list[Step]()
        self._mergers = {tree: Merger(repo, tree)}
        self._attributes = tree

    def fork(self, tree: str | None = None, done: Iterable[str] | None = None) -> "Engine":
        """A copy to try things on. With `tree`, it starts afresh from there."""
        other = copy.copy(self)
        other.done, other.steps = set(self.done if done is None else done), [] if tree else list(self.steps)
        other.start, other.tree = (tree, tree) if tree else (self.start, self.tree)
        return other

    def adopt(self, other: "Engine") -> None:
        vars(self).update(vars(other))

    @property
    def merger(self) -> Merger:
        if self._attributes not in self._mergers:
            self._mergers[self._attributes] = Merger(self.repo, self._attributes)
        return self._mergers[self._attributes]

    def lacking(self, item: Item) -> list[str]:
        return [sha for sha in item.commits if sha not in self.done]

    def take(self, item: Item) -> Stuck | None:
        """Pick the item whole, or change nothing."""
        commits, merged = self.lacking(item), item.commit if item.commit not in item.commits else None
        untouched = merged and len(commits) == len(item.commits)
        trial = self.fork()
        stuck = trial.pick(item, [merged] if merged and untouched and not self.adds_up(item) else commits)
        if (
            stuck and merged and untouched and stuck.commit.sha != merged
        ):  # its commits clash, their sum may not
            trial = self.fork()
            stuck = stuck if trial.pick(item, [merged]) else None
        if not stuck:
            trial.done.update(item.commits)
            self.adopt(trial)
        return stuck

    def adds_up(self, item: Item) -> bool:
        """Whether a merged PR's commits give its merge commit's diff. A merge may have changes of its own."""
        merge = self.repo.commit(item.commit or "")
        tree = self.repo.parent_tree(merge)
        for sha in item.commits:
            result = self.merger.pick(tree, self.repo.commit(sha))
            if not result.clean:
                return False
            tree = result.tree
        return tree == merge.tree

    def pick(self, item: Item, shas: Sequence[str]) -> Stuck | None:
        """Pick commits in turn, as far as they apply."""
        return next(filter(None, (self.apply("pick", self.repo.commit(sha), item) for sha in shas)), None)

    def apply(
        self, kind: Literal["pick", "revert", "copy"], commit: Commit, item: Item | None = None
    ) -> Stuck | None:
        merge = (self.merger.revert if kind == "revert" else self.merger.pick)(self.tree, commit)
        if not merge.clean:
            return Stuck(commit, self.tree, merge)
        self.add(Step(kind, commit, merge.tree, item))
        return None

    def add(self, step: Step) -> None:
        if step.kind == "pick":
            self.done.add(step.of.sha)
        was_empty = step.kind == "copy" and step.of.tree == self.repo.parent_tree(step.of)
        if step.tree != self.tree or was_empty:
            self.steps.append(step)
            self.tree = step.tree
            files = self.repo.changes([step.of.sha])[step.of.sha]
            if any(file.path.rpartition("/")[2] == ".gitattributes" for file in files):
                self._attributes = step.tree  # as on a checkout, they rule the picks that follow

    def spans(self) -> list[tuple[Item, str, str]]:
        """Each picked item, with the trees before and after it."""
        spans: list[tuple[Item, str, str]] = []
        for before, step in zip([self.start, *(step.tree for step in self.steps)], self.steps, strict=False):
            if step.item and step.kind == "pick":
                start = spans.pop()[1] if spans and spans[-1][0] is step.item else before
                spans.append((step.item, start, step.tree))
        return spans
