"""What a resolver is, what it is given and what it returns: for a whole file, and for a region of text."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from backport.config.root import ConflictsConfig
from backport.conflicts.edits import Lines
from backport.conflicts.file_history import FileHistory
from backport.conflicts.formats.changelog import ShippedVersions
from backport.conflicts.hunks import Hunk
from backport.conflicts.regions import Region
from backport.git import FileChange, Merge, Repository
from backport.history.commit_range import CommitRange
from backport.model import Commit, Conflict, Entry, TreeId


class Move(NamedTuple):
    """A hunk of the pick that belongs in another file on the release."""

    path: str
    hunk: Hunk


class Resolution(NamedTuple):
    """What becomes of one conflicting file. The checks decide how far it can be trusted."""

    entries: dict[str, Entry | None]  # by path; None deletes it. A moved file has both of its paths
    rule: str
    moves: Sequence[Move] = ()


class ConflictedPick(NamedTuple):
    """The pick of one commit onto the tree `onto`, and all that a resolver may consult."""

    repo: Repository  # a scratch view, so a resolver may write blobs
    config: ConflictsConfig
    source: CommitRange
    history: FileHistory  # of the source branch, up to the commit
    shipped: ShippedVersions
    commit: Commit
    onto: TreeId
    merge: Merge
    on_other_releases: Callable[[], Mapping[str, Resolution]]  # by path. The first call is slow
    differences_from_source: Callable[[], Sequence[FileChange]]  # from `onto` to the commit's parent
    regenerates: bool = False  # the commands of the generated paths will run on the proposal

    def on_release(self, path: str) -> Entry | None:
        """What is at a path before the pick."""
        return self.repo.objects.entry(self.onto, path)

    def in_merge(self, path: str) -> Entry | None:
        """What git's conflicted merge has at a path."""
        return self.repo.objects.entry(self.merge.tree, path)

    def read(self, entry: Entry | None) -> bytes | None:
        """An entry's content. None if there is no entry, or its blob is missing, binary or huge."""
        return self.repo.objects.read_text(entry.oid) if entry else None

    def may_edit(self, path: str) -> bool:
        """False for a path that the config keeps or generates."""
        return not self.config.keeps(path) and not self.config.command_for(path)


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


class RegionRule(Protocol):
    """Resolves one shape of conflicting region. To add one, list it in `text.REGION_RULES`."""

    def __call__(self, path: str, region: Region, /) -> RegionResolution | None:
        """The resolution, or None to let the next rule try."""
