"""A release that a command was asked to work on."""

from dataclasses import dataclass, field

from backport.errors import BackportError
from backport.model import NO_COMMIT, CommitId


@dataclass
class Target:
    """A release and its branch. With `error`, or with no `branch` yet, there is nothing to work on."""

    release: str
    branch: str = ""
    tip: CommitId = NO_COMMIT
    labels: list[str] = field(default_factory=list)  # known beforehand only with --all-releases
    error: BackportError | None = None
    milestones: list[str] = field(default_factory=list)  # by title; known beforehand only with --all-releases
