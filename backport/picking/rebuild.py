"""Redoes a work branch on the release's tip, and keeps what people put on it."""

from backport import marks
from backport.errors import NeedsPerson
from backport.model import Commit, Item
from backport.picking.engine import Engine
from backport.picking.lanes import Lane
from backport.picking.planner import Planner
from backport.picking.screen import own_commits, pending


def is_stale(planner: Planner, lane: Lane, tree: str) -> bool:
    """Whether the work branch, with this tree, conflicts with the release's tip."""
    base = planner.base
    return not base.merger.merge(planner.screen.lanes.start_of(lane).tree, base.tree, tree).clean


def point_out_cures(planner: Planner, lane: Lane, items: list[Item], queued: list[Item]) -> None:
    """Say so where only the order of the picks, or a stale base, is in the way."""
    if not (stuck := [item for item in items if item.status == "conflict"]):
        return
    going_in = [
        item for item in items if item.status == "clean" or (item.status == "queued" and item in queued)
    ]
    trial = planner.base.fork(done=planner.screen.in_release)
    failed = [item for item in planner.selector.ordered([*going_in, *stuck]) if trial.take(item)]
    moved = planner.screen.lanes.start_of(lane).sha != planner.release.tip
    cause = "the branch's old base" if moved else "the order of the picks"
    for item in stuck if set(failed) <= set(stuck) else ():
        if item not in failed:
            item.reason = f"only {cause} is in the way: use `pick --rebuild`"


def rebuild(planner: Planner, engine: Engine, lane: Lane, items: list[Item]) -> list[Item]:
    """Replay the branch onto `engine`, with the pending items at their places. Returns the items in order.

    Our own picks are made afresh, and may now conflict. Every other commit is copied, or nothing is done.
    """
    positions = planner.release.source.positions
    owners = {sha: item for item in items for sha in own_commits(item)}
    sources = {held.commit.sha: held.source for held in lane.live}
    going = {sha for sha, item in owners.items() if item.status == "skipped"}  # taken out by this very run
    undone = _dropped_pairs(lane) | {held.commit.sha for held in lane.live if held.source in going}
    handmade = {
        owners.get(held.source) for held in lane.live if not _is_plain_pick(planner, held.source, held.commit)
    }
    waiting, order = pending(items), list[Item]()

    def flush(before: float) -> None:
        due = [item for item in waiting if positions.get(item.commit or "", len(positions)) < before]
        waiting[:] = [item for item in waiting if item not in due]
        order.extend(planner.place(engine, due))

    for commit in lane.commits:
        item = owners.get(sources.get(commit.sha, ""))
        if len(commit.parents) > 1:
            _check_merge(planner, lane, commit)
        elif commit.sha in undone or marks.trailers(commit.message, marks.NUDGE_TRAILER):
            continue
        elif not item or item in handmade:
            _copy(planner, engine, lane, commit, item)
            engine.done.update(held.source for held in lane.live if item and held.commit.sha == commit.sha)
            order += [item] if item and item not in order else []
        elif item.status == "queued" and item not in order:
            flush(positions.get(item.commit or "", len(positions)))
            item.status = "clean"
            order.extend(planner.place(engine, [item]))
            if item.status == "clean":
                item.status = "queued"
            else:
                item.backport_pr = None
    flush(float("inf"))
    if not engine.steps:
        if stuck := " ".join(item.name for item in order if item.status == "conflict"):
            raise _by_hand(planner, lane, f"{stuck} conflicts with the new tip")
        raise NeedsPerson(f"Rebuilt, {lane.branch} would hold nothing.", f"Close {lane.name}.")
    trailers = {held.source: _added(held.source, held.commit) for held in lane.live}
    engine.steps = [step._replace(kept=trailers.get(step.of.sha, ())) for step in engine.steps]
    return order


def _added(source: str, commit: Commit) -> tuple[str, ...]:
    """Who signed a pick off, and what it was taken for."""
    lines = commit.message.rpartition(marks.picked_line(source))[2].split("\n")
    return tuple(line for line in lines if line.startswith(("Signed-off-by:", marks.NEEDED_TRAILER)))


def _dropped_pairs(lane: Lane) -> set[str]:
    """The picks that `drop` took out, and its reverts."""
    reverts = {c.sha for c in lane.commits if marks.trailers(c.message, marks.DROP_TRAILER)}
    return {
        sha
        for held in lane.held
        if held.reverted_by in reverts
        for sha in (held.commit.sha, held.reverted_by)
        if sha
    }


def _is_plain_pick(planner: Planner, source: str, commit: Commit) -> bool:
    """Whether picking the source again loses nothing: nobody resolved, amended, reworded or took it over."""
    repo = planner.repo
    if not repo.resolve(source) or marks.picked_from(commit.message) != source:
        return False
    original = repo.commit(source)
    merge = planner.base.merger.pick(repo.parent_tree(commit), original)
    said = commit.message.rpartition(marks.picked_line(source))
    same_words = planner.release.workspace.options.source_repo or said[0].split() == original.message.split()
    only_ours = all(line.startswith(("Signed-off-by:", "Backport-")) for line in said[2].split("\n") if line)
    return bool(
        merge.clean
        and merge.tree == commit.tree
        and same_words
        and only_ours
        and commit.author == original.author
    )


def _copy(planner: Planner, engine: Engine, lane: Lane, commit: Commit, item: Item | None) -> None:
    if stuck := engine.apply("copy", commit, item):
        paths = ", ".join(conflict.path for conflict in stuck.merge.conflicts)
        raise _by_hand(
            planner, lane, f"A person's work in {commit.sha[:10]} conflicts with the new tip, in {paths}"
        )


def _check_merge(planner: Planner, lane: Lane, commit: Commit) -> None:
    """A merge that git would make by itself can be left out. Any other holds a person's decisions."""
    repo, (ours, theirs, *more) = planner.repo, commit.parents
    base = repo.commit(repo.merge_base(ours, theirs) or ours)
    merge = planner.base.merger.merge(base.tree, repo.commit(ours).tree, repo.commit(theirs).tree)
    if more or not merge.clean or merge.tree != commit.tree:
        raise _by_hand(planner, lane, f"The merge {commit.sha[:10]} holds a person's resolution")


def _by_hand(planner: Planner, lane: Lane, why: str) -> NeedsPerson:
    hint = f"Nothing was changed. Check out {lane.branch}, merge {planner.release.branch} into it, and push."
    return NeedsPerson(f"{why}, so {lane.branch} cannot be rebuilt without losing it.", hint)
