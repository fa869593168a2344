"""Finds the changelog that a project keeps on its release branch."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backport.config.root import NO_CHANGELOG, PrepareConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.git.search import file_paths
from backport.model import TreeId
from backport.shipping.notes.changelog import ChangelogFile
from backport.tags import Tag, parse_tag
from backport.text.terminal import short_list

_USUAL_PATH = re.compile(
    r"(?!vendor/|third.?party/|node_modules/)(?:[^/]+/){0,2}"
    r"(?:change[-_]?log|changes|news|history|release[-_]?notes|releases)(?:[-_][\d.]+)?(?:\.(?:md|markdown|rst|txt))?",
    re.I,
)
_TEXT_FILE = re.compile(r".*\.(?:md|markdown|rst|txt|adoc|toml|ya?ml)", re.I)
_RECENT_RELEASES = 3  # whose sections identify the changelog. The last one alone may have none.
_FILE_MODES = ("100644", "100755")


class ChangelogPlace(NamedTuple):
    """Where a version's changes are written down."""

    path: str = ""  # of the one changelog
    why_none: str = ""
    missing_files: Sequence[str] = ()  # for a project with files for each release: those that this one lacks
    own_files: Sequence[str] = ()  # and those that it has


def find_changelog(
    repo: Repository, tree: TreeId, config: PrepareConfig, version: str, tags: Sequence[Tag]
) -> ChangelogPlace:
    """The changelog that the config names, or else the one that recent releases were written in."""
    if config.changelog == NO_CHANGELOG:
        return ChangelogPlace(why_none="the config says that there is no changelog")
    if config.changelog:
        if not _is_file(repo, tree, config.changelog):
            hint = "Create it on the release branch, or correct `changelog` in [backport.prepare]."
            raise UsageError(f"The changelog {config.changelog} is not a file on the release branch.", hint)
        return ChangelogPlace(config.changelog)
    own = parse_tag(version)
    earlier = [tag.version for tag in tags if tag.final and own and tag.rank < own.rank][-_RECENT_RELEASES:]
    paths = file_paths(repo, tree)
    kept = [
        path for path in paths if _USUAL_PATH.fullmatch(path) and _is_kept(repo, tree, path, version, earlier)
    ]
    depth = min((path.count("/") for path in kept), default=0)
    nearest = [path for path in kept if path.count("/") == depth]
    if len(nearest) == 1:
        return ChangelogPlace(nearest[0])
    if nearest:
        several = short_list(nearest)
        return ChangelogPlace(
            why_none=f"there are several changelogs ({several}); name one in [backport.prepare]"
        )
    expected = _files_for_each_release(paths, version, earlier)
    present = [path for path in expected if repo.objects.entry(tree, path)]
    missing = [path for path in expected if path not in present]
    return ChangelogPlace("", "no changelog has a section for a recent release", missing, present)


def read_changelog(repo: Repository, tree: TreeId, path: str) -> ChangelogFile:
    return ChangelogFile(repo.objects.file(tree, path) or b"", path)


def _is_file(repo: Repository, tree: TreeId, path: str) -> bool:
    entry = repo.objects.entry(tree, path)
    return entry is not None and entry.mode in _FILE_MODES


def _is_kept(repo: Repository, tree: TreeId, path: str, version: str, earlier: Sequence[str]) -> bool:
    if not _is_file(repo, tree, path):
        return False
    try:
        changelog = read_changelog(repo, tree, path)
    except UsageError:  # it is not text
        return False
    if not earlier and "/" not in path:
        return changelog.has_releases or path.lower().startswith("changelog.")
    return any(changelog.section(each) is not None for each in (version, *earlier))


def _files_for_each_release(paths: Sequence[str], version: str, earlier: Sequence[str]) -> list[str]:
    """This version's files, if the last two releases each had their own, such as `notes/1.24.1.md`."""
    if len(earlier) < 2:
        return []
    last = re.compile(rf"(?<![\d.]){re.escape(earlier[-1])}(?!\.?\d)")
    existing = set(paths)
    names = []
    for path in filter(last.search, paths):
        if _TEXT_FILE.fullmatch(path) and last.sub(earlier[-2], path) in existing:
            names.append(last.sub(version, path))
    return names
