"""Picks that are clean only because `merge=union` keeps the lines of both sides."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from backport.conflicts import regions
from backport.git import Merger, Repository
from backport.model import Item


def warn_of_unions(
    repo: Repository, tip: str, merger: Callable[[], Merger], picks: Sequence[tuple[Item, str, str]]
) -> None:
    changes = repo.changes(sha for item, _, _ in picks for sha in item.commits)
    paths = {change.path for files in changes.values() for change in files}
    if not _may_use_union(repo, tip, paths):
        return
    united = {path for path, driver in merger().merge_drivers(paths).items() if driver == "union"}
    for item, before, _ in picks:
        own = [change for sha in item.commits for change in changes[sha] if change.path in united]
        for path in dict.fromkeys(change.path for change in own):
            steps = [change for change in own if change.path == path]
            base, theirs = (repo.objects.read(oid) or b"" for oid in (steps[0].old, steps[-1].new))
            parts = regions.split(repo, base, repo.objects.file(before, path) or b"", theirs)
            if parts and len(parts) > 1:
                item.warnings.append(f"{path} merged only through merge=union: look for doubled lines.")


def _may_use_union(repo: Repository, tip: str, paths: set[str]) -> bool:
    """A quick no for most repositories: asking git for attributes can cost a walk of the whole tree."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    if any(
        b"union" in (repo.objects.read(f"{tip}:{folder / '.gitattributes'}") or b"") for folder in folders
    ):
        return True
    local = repo.common_dir / "info" / "attributes"
    return local.is_file() and b"union" in local.read_bytes()
