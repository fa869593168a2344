"""Where git's clean result cannot be trusted, the pick is a conflict, with one of these kinds.

version     it changes the release's version number
shipped     it files a note under a version that has shipped
union       `merge=union` gave the file other lines than the pick's
generated   a generated file was merged as text, and its command cannot run
renamed     git took an unrelated, similar file for one that the release lacks
"""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from backport.changelog.shipped import ShippedVersions
from backport.config.root import ConflictsConfig
from backport.conflicts.checks.names import CleanPick
from backport.conflicts.edits import Lines, is_regular_file, split_lines
from backport.conflicts.formats.version_number import changes_version, is_version_line
from backport.errors import UsageError
from backport.git import Merger, Repository, encode
from backport.git.objects import MAX_TEXT_BYTES
from backport.kinds import Role, role
from backport.model import Commit, CommitId, Conflict, TreeId
from backport.text.files import TextFile


@dataclass(frozen=True)
class PickGuard:
    """The guard for picks onto the commit `release`. `merger` is called only when needed."""

    release: CommitId
    shipped: ShippedVersions
    config: ConflictsConfig
    merger: Callable[[], Merger]
    regenerates: bool = False

    def __call__(self, repo: Repository, commit: Commit, before: TreeId, after: TreeId) -> list[Conflict]:
        pick = CleanPick((commit.sha,), before, after)
        paths = pick.changed_paths(repo)
        found = {
            "generated": {} if self.regenerates else self._stale(repo, commit, after, paths),
            "union": self._doubled(repo, commit, pick, paths),
            "shipped": entries_under_shipped(repo, pick, self.shipped),
            "version": version_changes(repo, pick, _with_version_lines(repo, commit), self.shipped),
            "renamed": self._misplaced(repo, commit, before, paths),
        }
        trees = repo.parent_tree(commit), before, commit.tree
        conflicts = {}
        for kind, objections in found.items():
            for path, objection in objections.items():
                base, ours, theirs = (repo.objects.entry(tree, path) for tree in trees)
                conflicts[path] = Conflict(path, kind, base, ours, theirs, objection)
        return list(conflicts.values())

    def _stale(self, repo: Repository, commit: Commit, after: TreeId, paths: Sequence[str]) -> dict[str, str]:
        """A generated file that comes out as on the source is as good as it was there."""
        entry = repo.objects.entry
        merged = [
            path
            for path in filter(self.config.command_for, paths)
            if entry(after, path) != entry(commit.tree, path)
        ]
        return {
            path: f"{path} is generated, and was merged as text; --verify regenerates it" for path in merged
        }

    def _doubled(
        self, repo: Repository, commit: Commit, pick: CleanPick, paths: Sequence[str]
    ) -> dict[str, str]:
        objections = {}
        for path in self._union_paths(repo, pick.before, paths):
            trees = repo.parent_tree(commit), commit.tree, pick.before, pick.after
            base, theirs, ours, merged = (
                Counter(filter(bytes.strip, _lines(repo, tree, path))) for tree in trees
            )
            if merged - ours - (theirs - base) or (base - theirs) - (ours - merged):
                objections[path] = (
                    f"{path} merged only because of merge=union, and has lines twice or too many"
                )
        return objections

    def _union_paths(self, repo: Repository, tree: TreeId, paths: Sequence[str]) -> list[str]:
        """Asking git can cost a walk of the tree, so that comes last."""
        folders = {folder for path in paths for folder in PurePosixPath(path).parents}
        if not any(
            b"union" in (repo.objects.file(tree, str(each / ".gitattributes")) or b"") for each in folders
        ):
            return []
        return [path for path, driver in self.merger().merge_drivers(paths).items() if driver == "union"]

    def _misplaced(
        self, repo: Repository, commit: Commit, before: TreeId, paths: Sequence[str]
    ) -> dict[str, str]:
        """In a real rename, the source once had the release's name, or the release had the source's."""
        own = repo.changed_paths([commit.sha])
        strange = [path for path in paths if path not in own and repo.objects.entry(before, path)]
        fork = repo.merge_base(self.release, commit.sha) if strange else None
        if not fork or not any(not repo.objects.entry(repo.tree_of(fork), path) for path in strange):
            return {}
        lacking = [path for path in own if path not in paths and not repo.objects.entry(before, path)]
        if not lacking or any(_has_had(repo, fork, self.release, path) for path in lacking):
            return {}
        unrelated = [path for path in strange if not _has_had(repo, fork, commit.sha, path)]
        return {
            path: f"git would change {path} in place of {lacking[0]}, which the release lacks"
            for path in unrelated
        }


def version_changes(
    repo: Repository, pick: CleanPick, paths: Sequence[str], shipped: ShippedVersions
) -> dict[str, str]:
    """An objection for each of these files in which a pick changes the release's version number."""
    objections = {}
    for path in paths:
        after = _lines(repo, pick.after, path)
        if after and changes_version(path, _lines(repo, pick.before, path), after, shipped.line):
            objections[path] = f"it changes the release's version number in {path}"
    return objections


def entries_under_shipped(repo: Repository, pick: CleanPick, shipped: ShippedVersions) -> dict[str, str]:
    """An objection for each changelog or fragment in which a pick adds to a version that has shipped."""
    objections = {}
    for path in pick.changed_paths(repo):
        if role(path) is Role.NOTE:
            from backport.changelog.picked import shipped_version_with_new_entry

            trees = (pick.before, pick.after, repo.tree_of(pick.commits[-1]))
            before, after, on_source = (_lines(repo, tree, path) for tree in trees)
            if version := shipped_version_with_new_entry(path, before, after, on_source, shipped):
                objections[path] = f"{path} gets an entry under {version}, which has shipped"
    return objections


def _with_version_lines(repo: Repository, commit: Commit) -> list[str]:
    """The files in which a commit may replace a version line."""
    paths = []
    for patch in repo.patches([commit.sha])[commit.sha]:
        path = patch.change.path
        may_be_utf_16 = not patch.added and not patch.removed  # git calls that binary
        if may_be_utf_16 or any(is_version_line(path, line.removeprefix(BOM_UTF8)) for line in patch.removed):
            paths.append(path)
    return paths


def _has_had(repo: Repository, fork: CommitId, tip: CommitId, path: str) -> bool:
    return bool(repo.objects.entry(repo.tree_of(fork), path) or repo.commits_touching([path], tip, fork))


def _lines(repo: Repository, tree: TreeId, path: str) -> Lines:
    """The lines of a file in UTF-8, however it was saved. A missing or binary file has none."""
    entry = repo.objects.entry(tree, path)
    data = repo.objects.read(entry.oid, MAX_TEXT_BYTES) if entry and is_regular_file(entry.mode) else None
    try:
        return split_lines(encode(TextFile.decode(data or b"", path).text))
    except (UsageError, UnicodeEncodeError):
        return []
