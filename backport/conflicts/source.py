"""What advice on a conflict needs to know about the source branch. `history` provides it."""

from collections.abc import Mapping
from typing import Protocol

from backport.git.repository import Repository
from backport.model import Change, Commit, CommitId


class Source(Protocol):
    """The commits that `tip` has and the release at `base` lacks, oldest first."""

    repo: Repository
    tip: CommitId
    base: CommitId

    @property
    def commits(self) -> Mapping[CommitId, Commit]: ...

    def position(self, sha: CommitId) -> int: ...

    def change(self, sha: CommitId) -> Change: ...
