"""Another release branch, whose picks are evidence for this one."""

from typing import NamedTuple

from backport.model import CommitId


class Neighbour(NamedTuple):
    """A release branch, and its merge base with the source."""

    release: str
    tip: CommitId
    branch_point: CommitId | None
