"""Finds picks in a squash-merged round whose diff no longer looks like them, because they were resolved."""

from collections.abc import Sequence

from backport import marks
from backport.git import Merger
from backport.model import Commit, Evidence, Item, Pull
from backport.picking.lanes import Held, Lanes, read_picks


def resolved_in_rounds(lanes: Lanes, items: Sequence[Item]) -> dict[Item, Evidence]:
    """The table only says where to look. The proof is the pick among the merged PR's own commits."""
    wanted, found = {(item.commit or "")[:10]: item for item in items}, {}
    for pull in lanes.ours("MERGED") if items else ():
        rows = marks.table_rows(marks.without_notes(pull.body)) if pull.trusted else []
        listed = [wanted[sha] for sha, _ in rows if sha in wanted]
        if listed and pull.merge_commit in lanes.release.ledger.commits:
            lanes.workspace.remote.fetch(commits=[pull.head_sha])
            commits = lanes.commits_past_release(pull.head_sha)
            for item in (item for item in listed if _landed(lanes, pull, commits, item)):
                found[item] = Evidence("table", pull.merge_commit or "")
    return found


def _landed(lanes: Lanes, pull: Pull, commits: list[Commit], item: Item) -> bool:
    repo, squash = lanes.repo, pull.merge_commit or ""
    picks = [h for h in read_picks(commits) if h.source in (*item.commits, item.commit) and not h.reverted_by]
    if not any(held.resolved for held in picks) and all(len(commit.parents) < 2 for commit in commits):
        return False
    changes = repo.changes([squash, *(held.commit.sha for held in picks)])
    touched = {file.path for file in changes[squash]}
    return any(file.path in touched for held in picks for file in changes[held.commit.sha]) and not any(
        _is_missing(lanes, held) or lanes.release.ledger.reverted_by(held.source, squash) for held in picks
    )


def _is_missing(lanes: Lanes, held: Held) -> bool:
    """A pick that would apply once more was taken out, before the merge or since."""
    tree = lanes.repo.commit(lanes.release.tip).tree
    again = Merger(lanes.repo, tree).pick(tree, held.commit)
    return again.clean and again.tree != tree
