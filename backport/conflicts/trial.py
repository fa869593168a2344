"""Trial picks: merges that only answer a question, and whose failure must not fail the plan."""

from backport.errors import GitError
from backport.git import Merge, Merger
from backport.model import Commit, TreeId


def try_pick(merger: Merger, onto: TreeId, commit: Commit) -> Merge | None:
    """Pick a commit onto a tree. None if git cannot, as in a clone that lacks a blob."""
    try:
        return merger.pick(onto, commit)
    except GitError:
        return None
