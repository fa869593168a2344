"""What a resolver is, what it is given and what it returns: for a whole file, and for a region of text."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from backport.config.conflicts import ConflictsConfig
from backport.conflicts.edits import Lines
from backport.conflicts.file_history import FileHistory
from backport.conflicts.regions import Region
from backport.git import Merge, Repository
from backport.model import Conflict, Entry, TreeId


class Resolution(NamedTuple):
    """What becomes of one conflicting file."""

    entries: dict[str, Entry | None]  # by path; None deletes it. A moved file has both of its paths
    rule: str
    confident: bool


class ConflictedPick(NamedTuple):
    """The pick of one commit onto the tree `onto`, and all that a resolver may consult."""

    repo: Repository  # a scratch view, so a resolver may write blobs
    config: ConflictsConfig
    history: FileHistory  # of the source branch, up to the commit
    onto: TreeId
    merge: Merge
    on_other_releases: Callable[[], Mapping[str, Resolution]]  # by path. The first call is slow
    regenerates: bool = False  # the commands of the generated paths will run on the proposal

    def on_release(self, path: str) -> Entry | None:
        """What is at a path before the pick."""
        return self.repo.objects.entry(self.onto, path)

    def in_merge(self, path: str) -> Entry | None:
        """What git's conflicted merge has at a path."""
        return self.repo.objects.entry(self.merge.tree, path)

    def read(self, entry: Entry | None) -> bytes | None:
        """An entry's content. None if there is no entry, or the clone lacks the blob."""
        return self.repo.objects.read(entry.oid) if entry else None


class Resolver(Protocol):
    """Resolves one kind of conflicting file. To add one, list it in `proposal.RESOLVERS`."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        """Whether this resolver decides about the conflict. If so, no later one is asked."""

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        """The resolution, or None if the conflict needs a person."""


class RegionResolution(NamedTuple):
    """The lines that replace one conflicting region."""

    lines: Lines
    rule: str
    confident: bool


class RegionRule(Protocol):
    """Resolves one shape of conflicting region. To add one, list it in `text.REGION_RULES`."""

    def __call__(self, path: str, region: Region, /) -> RegionResolution | None:
        """The resolution, or None to let the next rule try."""
