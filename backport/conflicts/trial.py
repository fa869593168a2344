"""Trial picks of commits that nobody asked for."""

from backport.errors import GitError
from backport.git import Merge, Merger
from backport.model import Commit


def try_pick(merger: Merger, onto: str, commit: Commit) -> Merge | None:
    """None when git cannot tell, as in a clone that lacks a blob. That must not fail the plan."""
    try:
        return merger.pick(onto, commit)
    except GitError:
        return None
