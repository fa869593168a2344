"""Puts a person's resolution on a work branch, or makes sure that it is not needed."""

from collections.abc import Sequence

from backport import marks
from backport.errors import NeedsPerson
from backport.model import Commit, Item
from backport.picking.engine import Engine
from backport.picking.lanes import Lane
from backport.picking.screen import own_commits

RESOLVED = "resolved by hand"


class ResolutionConflicts(NeedsPerson):
    """The work branch moved under a person's resolution, to `tip`."""

    tip = ""


def resolved_item(commits: Sequence[Commit], items: Sequence[Item]) -> Item | None:
    sources = {marks.picked_from(commit.message) for commit in commits}
    return next((item for item in items if own_commits(item) & sources), None)


def add_resolution(engine: Engine, lane: Lane, commits: Sequence[Commit], item: Item) -> None:
    if any(engine.apply("copy", commit, item) for commit in commits):
        error = ResolutionConflicts(f"{lane.branch} has moved.", "Resolve the new conflict.")
        error.tip = lane.tip
        raise error
    engine.done.update(item.commits)
    item.reason = RESOLVED


def check_not_lost(
    release: Engine, lanes: Sequence[Lane], commits: Sequence[Commit], items: Sequence[Item]
) -> None:
    """A resolution that does not go in must be there already, as after a run that died past its push."""
    item = resolved_item(commits, items)
    if item and item.reason == RESOLVED:
        return
    before, after = release.repo.parent_tree(commits[0]), commits[-1].tree
    for tree in (release.tree, *(commit.tree for lane in lanes for commit in reversed(lane.commits))):
        merge = release.merger.merge(before, tree, after)
        if merge.clean and merge.tree == tree:
            return
    now = (
        f"{item.name} is {item.status} now{f' ({item.reason})' * bool(item.reason)}" if item else "It is gone"
    )
    raise NeedsPerson(
        f"{now}, so your resolution did not go in.",
        "Its worktree keeps it for a later `backport continue`. `backport abort --force` throws it away.",
    )
