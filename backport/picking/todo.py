"""A work branch is a todo list, as in `git rebase -i`: one entry for each commit.

`pick` appends to it (`plan/apply.py`), and `drop` appends an inverse (`plan/drop.py`). A rebuild replays it
on the release's tip (`plan/rebuild.py`), and the search for a broken pick replays a part of it
(`plan/verification.py`).

An entry's origin says how it can be done again. Only trees prove an origin: a person can amend or squash
anything into one of our commits, and its trailers stay.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from backport.git import Merger, Repository
from backport.history.landings import Landing
from backport.history.presence import PickedCommit
from backport.model import Commit, CommitId, TreeId
from backport.text import marks


class Origin(Enum):
    """Who made a commit of a work branch."""

    OURS = auto()  # nobody has touched it, so it can be picked afresh
    EDITED = auto()  # a pick that a person resolved, amended or reworded
    PERSON = auto()
    VOID = auto()  # a dropped pick, our plain revert of it, or our empty commit for CI


class Amendments(NamedTuple):
    """What a person changed in a pick's commit, and what becomes of that when the pick is dropped."""

    without_pick: TreeId  # the commit's tree with the pick taken out
    kept: Sequence[str] = ()  # the paths whose amendments are still in that tree
    lost: Sequence[str] = ()  # the paths whose amendments cannot be separated from the pick
    resolved: Sequence[str] = ()  # the paths in which a conflict was resolved; that is a part of the pick


class Entry(NamedTuple):
    """A commit of a work branch, and the picks in it that were not reverted. A squash has several."""

    commit: Commit
    picks: tuple[PickedCommit, ...]

    @property
    def sources(self) -> list[CommitId]:
        return [pick.source for pick in self.picks]

    def amendments(self, merger: Merger) -> Amendments:
        """Compare the commit with what picking its sources gives."""
        repo = merger.repo
        before = repo.parent_tree(self.commit)
        as_picked = before
        rules = marks.trailers(self.commit.message, marks.RESOLVED_TRAILER)
        resolved = {rule.rpartition(": ")[0] for rule in rules} & repo.changed_paths([self.commit.sha])
        for source in self.sources:
            if not repo.resolve(source):
                return Amendments(before, resolved=sorted(repo.changed_paths([self.commit.sha])))
            merge = merger.pick(as_picked, repo.commit(source))
            resolved.update(conflict.path for conflict in merge.conflicts)
            as_picked = merge.tree
        as_picked = repo.objects.edit_tree(
            as_picked, {path: repo.objects.entry(self.commit.tree, path) for path in resolved}
        )
        if as_picked == self.commit.tree:
            return Amendments(before, resolved=sorted(resolved))
        undone = merger.merge(as_picked, self.commit.tree, before)
        lost = sorted({conflict.path for conflict in undone.conflicts})
        entries = {path: repo.objects.entry(before, path) for path in lost}
        without_pick = repo.objects.edit_tree(undone.tree, entries)
        return Amendments(without_pick, changed_between(repo, before, without_pick), lost, sorted(resolved))


@dataclass(frozen=True)
class TodoList:
    """The commits that a branch has and the release lacks, oldest first, and the picks among them."""

    commits: tuple[Commit, ...]
    picks: tuple[PickedCommit, ...]

    @cached_property
    def unreverted_picks(self) -> list[PickedCommit]:
        return [pick for pick in self.picks if not pick.reverted_by]

    @property
    def sources(self) -> list[CommitId]:
        """The source commits that the branch has."""
        return [pick.source for pick in self.unreverted_picks]

    @cached_property
    def entries(self) -> list[Entry]:
        inside = defaultdict(list)
        for pick in self.unreverted_picks:
            inside[pick.commit.sha].append(pick)
        return [Entry(commit, tuple(inside[commit.sha])) for commit in self.commits]

    def picks_of(self, change: Landing) -> list[PickedCommit]:
        """The unreverted picks of a change's commits."""
        commits = change.all_commits
        return [pick for pick in self.unreverted_picks if pick.source in commits]

    def origins(self, merger: Merger, *, rewrites_messages: bool) -> dict[CommitId, Origin]:
        """The origin of each commit. In a fork, we rewrite the references in picked messages."""
        origins = {}
        for commit, picks in self.entries:
            if is_our_empty_commit(merger.repo, commit):
                origins[commit.sha] = Origin.VOID
            elif not picks:
                origins[commit.sha] = Origin.PERSON
            elif all(_is_unedited(merger, pick, may_rewrite_message=rewrites_messages) for pick in picks):
                origins[commit.sha] = Origin.OURS
            else:
                origins[commit.sha] = Origin.EDITED
        for pick in self.picks:
            revert = pick.reverted_by
            if revert and _is_our_plain_revert(merger, merger.repo.commit(revert), pick.commit):
                origins[pick.commit.sha] = origins[revert] = Origin.VOID
        return origins


def _is_unedited(merger: Merger, pick: PickedCommit, *, may_rewrite_message: bool) -> bool:
    """Whether picking the source again loses nothing: nobody resolved, amended or reworded the pick."""
    repo = merger.repo
    if not pick.has_trailer or marks.BY_HAND in pick.resolutions or not repo.resolve(pick.source):
        return False
    original = repo.commit(pick.source)
    merge = merger.pick(repo.parent_tree(pick.commit), original)
    if not merge.clean or merge.tree != pick.commit.tree or pick.commit.author != original.author:
        return False
    message, trailers = split_message(pick)
    if message.split() != original.message.split() and not may_rewrite_message:
        return False
    return all(line.startswith(("Signed-off-by:", "Backport-")) for line in trailers)


def _is_our_plain_revert(merger: Merger, revert: Commit, pick: Commit) -> bool:
    """Whether a commit is the revert that `drop` made of a whole pick, with nothing else in it."""
    if revert.sha == pick.sha or not marks.trailers(revert.message, marks.DROP_TRAILER):
        return False
    merge = merger.revert(merger.repo.parent_tree(revert), pick)
    return merge.clean and merge.tree == revert.tree


def is_our_empty_commit(repo: Repository, commit: Commit) -> bool:
    """Whether a commit is the one that we add so that CI runs, and is still empty."""
    return bool(marks.trailers(commit.message, marks.NUDGE_TRAILER)) and repo.is_empty(commit)


def resolved_in_merge(merger: Merger, commit: Commit) -> list[str]:
    """The paths in which a merge commit differs from what git would make by itself."""
    repo = merger.repo
    ours, *others = commit.parents
    tree = repo.tree_of(ours)
    conflicts = []
    for theirs in others:
        base = repo.merge_base(ours, theirs)
        merge = merger.merge(repo.tree_of(base) if base else repo.empty_tree, tree, repo.tree_of(theirs))
        conflicts += [conflict.path for conflict in merge.conflicts]
        tree = merge.tree
    return sorted({*conflicts, *changed_between(repo, tree, commit.tree)})


def split_message(pick: PickedCommit) -> tuple[str, list[str]]:
    """A pick's message before its cherry-pick line, and the lines after it."""
    before, _, after = pick.commit.message.rpartition(marks.picked_line(pick.source))
    return before, [line for line in after.split("\n") if line]


def changed_between(repo: Repository, old: TreeId, new: TreeId) -> list[str]:
    """The paths that differ between two trees."""
    return [] if old == new else [change.path for change in repo.changes_between(old, new)]
