"""Tells what we wrote on a work branch from what people added to it. Only the trees count as proof.

A person can amend or squash anything into one of our commits, and its trailers stay.
"""

from collections.abc import Sequence
from typing import NamedTuple

from backport.git import Merger, Repository
from backport.history.presence import PickedCommit
from backport.model import Commit, CommitId, TreeId
from backport.text import marks


class Amendments(NamedTuple):
    """What a person changed in a pick's commit, and what becomes of that when the pick is dropped."""

    without_pick: TreeId  # the commit's tree with the pick taken out
    kept: Sequence[str] = ()  # the paths whose amendments are still in that tree
    lost: Sequence[str] = ()  # the paths whose amendments cannot be separated from the pick


def find_amendments(merger: Merger, commit: Commit, sources: Sequence[CommitId]) -> Amendments:
    """Compare a commit with what picking its `sources` gives."""
    repo = merger.repo
    before = repo.parent_tree(commit)
    as_picked = before
    for source in sources:
        merge = merger.pick(as_picked, repo.commit(source)) if repo.resolve(source) else None
        if not merge or not merge.clean:
            # Any of its edits may be a part of the resolution, which must go out with the pick.
            return Amendments(before, lost=sorted(repo.changed_paths([commit.sha])))
        as_picked = merge.tree
    if as_picked == commit.tree:
        return Amendments(before)
    undone = merger.merge(as_picked, commit.tree, before)
    lost = sorted({conflict.path for conflict in undone.conflicts})
    without_pick = repo.objects.edit_tree(
        undone.tree, {path: repo.objects.entry(before, path) for path in lost}
    )
    return Amendments(without_pick, changed_between(repo, before, without_pick), lost)


def is_unedited_pick(merger: Merger, pick: PickedCommit, *, may_rewrite_message: bool) -> bool:
    """Whether picking the source again loses nothing: nobody resolved, amended or reworded the pick."""
    repo = merger.repo
    if not pick.has_trailer or not repo.resolve(pick.source):
        return False
    original = repo.commit(pick.source)
    merge = merger.pick(repo.parent_tree(pick.commit), original)
    if not merge.clean or merge.tree != pick.commit.tree or pick.commit.author != original.author:
        return False
    message, trailers = split_message(pick)
    if message.split() != original.message.split() and not may_rewrite_message:
        return False
    return all(line.startswith(("Signed-off-by:", "Backport-")) for line in trailers)


def is_our_plain_revert(merger: Merger, revert: Commit, pick: Commit) -> bool:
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
