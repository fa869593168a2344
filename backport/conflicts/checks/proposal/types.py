"""What a check of a proposal is given, and what it returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backport.conflicts.edits import Lines, split_lines
from backport.conflicts.formats.changelog import ShippedVersions
from backport.conflicts.formats.pins import is_vendored
from backport.git import Repository
from backport.git.objects import SUBMODULE_MODE, TREE_MODE
from backport.history.commit_range import CommitRange
from backport.model import Commit, Conflict, Entry, TreeId
from backport.views.text.terminal import short_list

_MAX_QUOTED = 60  # characters


class CheckFailure(NamedTuple):
    """Something that is wrong with a proposal. If it is `fatal`, the proposal is discarded."""

    detail: str
    fatal: bool = False


CheckFailures = list[CheckFailure] | None  # None if the check has nothing to look at


class Texts(NamedTuple):
    """The four versions of a file, with plain line ends. One that does not exist has no lines."""

    base: Lines
    ours: Lines
    theirs: Lines
    proposed: Lines


@dataclass
class ProposedFile:
    """A file that the proposal decides about, or that the pick changes without a conflict."""

    repo: Repository
    path: str
    base: Entry | None  # before the source commit
    ours: Entry | None  # on the release
    theirs: Entry | None  # after the source commit
    proposed: Entry | None

    @cached_property
    def texts(self) -> Texts | None:
        """None unless every version is text of a moderate size."""
        versions = []
        for entry in (self.base, self.ours, self.theirs, self.proposed):
            if entry and entry.mode in (SUBMODULE_MODE, TREE_MODE):
                return None
            data = self.repo.objects.read_text(entry.oid) if entry else b""
            if data is None:
                return None
            versions.append(split_lines(data.replace(b"\r\n", b"\n")))
        return Texts(*versions)


@dataclass
class ProposedPick:
    """A proposal for the pick of `commit` onto the tree `onto`. `tree` is its result."""

    repo: Repository  # a view that has the proposal's objects
    source: CommitRange
    shipped: ShippedVersions
    commit: Commit
    onto: TreeId
    tree: TreeId
    conflicts: Sequence[Conflict]
    paths: Collection[str]  # those that the proposal decides about
    is_configured: Callable[[str], bool]  # the config decides about this path, so it is not checked
    is_regenerated: Callable[[str], bool]
    merged_by_rules: Callable[[], Mapping[str, Entry | None]]  # for paths that something else resolved
    from_command: bool  # a resolver command made it

    @cached_property
    def resolved(self) -> list[ProposedFile]:
        """The files that the proposal decides about."""
        return [self._file(path) for path in self.paths if not self.is_configured(path)]

    @cached_property
    def changed(self) -> list[ProposedFile]:
        """Those, and the files that git merged, apart from copies of dependencies."""
        files = list(self.resolved)
        for change in self.repo.changes_between(self.onto, self.tree):
            path = change.path
            if path not in self.paths and not self.is_configured(path) and not is_vendored(path):
                files.append(self._file(path))
        return files

    def _file(self, path: str) -> ProposedFile:
        entry = self.repo.objects.entry
        base = entry(self.repo.parent_tree(self.commit), path)
        theirs = entry(self.commit.tree, path)
        for conflict in self.conflicts:
            if conflict.path == path and (conflict.base or conflict.kind != "file location"):
                base, theirs = conflict.base, conflict.theirs  # git has followed any rename
            elif conflict.path == path and entry(self.tree, path):
                theirs = conflict.theirs
        return ProposedFile(self.repo, path, base, entry(self.onto, path), theirs, entry(self.tree, path))


def with_texts(files: Sequence[ProposedFile]) -> list[tuple[str, Texts]]:
    """The path and the versions of each text file that exists in the proposal."""
    return [(file.path, file.texts) for file in files if file.proposed and file.texts]


def quoted(names: Collection[bytes]) -> str:
    """Names or lines for a message, such as: `a`, `b` and 3 more."""
    return short_list([f"`{name.decode(errors='replace')[:_MAX_QUOTED]}`" for name in sorted(names)])
