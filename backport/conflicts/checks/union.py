"""Warns about picks that are clean only because `merge=union` keeps the lines of both sides."""

from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath

from backport.conflicts.checks.types import CleanPick
from backport.conflicts.regions import Region, merge_into_regions
from backport.git import Merger, Repository
from backport.model import CommitId


def find_union_merges(
    repo: Repository, tip: CommitId, get_merger: Callable[[], Merger], picks: Sequence[CleanPick]
) -> list[list[str]]:
    """The warnings for each pick onto the release at `tip`. `get_merger` is called only when needed."""
    commits: list[CommitId] = []
    for pick in picks:
        commits += pick.commits
    paths = repo.changed_paths(commits)
    if not _may_use_union(repo, tip, paths):
        return [[] for _ in picks]
    drivers = get_merger().merge_drivers(paths)
    union_paths = {path for path, driver in drivers.items() if driver == "union"}
    return [_warnings(repo, pick, union_paths) for pick in picks]


def _warnings(repo: Repository, pick: CleanPick, union_paths: Collection[str]) -> list[str]:
    """Merge each such file again without the attribute, and see whether it conflicts."""
    changes = [change for change in repo.all_changes(pick.commits) if change.path in union_paths]
    warnings = []
    for path in dict.fromkeys(change.path for change in changes):
        file_changes = [change for change in changes if change.path == path]
        base = repo.objects.read(file_changes[0].old) or b""
        ours = repo.objects.file(pick.before, path) or b""
        theirs = repo.objects.read(file_changes[-1].new) or b""
        parts = merge_into_regions(repo, base, ours, theirs) or []
        if any(isinstance(part, Region) for part in parts):
            warnings.append(f"{path} merged only because of merge=union: look for duplicate lines.")
    return warnings


def _may_use_union(repo: Repository, tip: CommitId, paths: Collection[str]) -> bool:
    """A quick no for most repositories: asking git for attributes can cost a walk of the whole tree."""
    folders: set[PurePosixPath] = set()
    for path in paths:
        folders.update(PurePosixPath(path).parents)
    for folder in folders:
        attributes = repo.objects.lookup(f"{tip}:{folder / '.gitattributes'}")
        if attributes and b"union" in attributes.data:
            return True
    local_attributes = repo.common_dir / "info" / "attributes"
    return local_attributes.is_file() and b"union" in local_attributes.read_bytes()
