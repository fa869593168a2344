"""Finds the files in which a project records each release, whatever their names and formats.

A record is a file that the last release added its version to, and that keeps the earlier ones. The changelog
is the one record with sections that is nearest the root. Some projects also have a file for each release.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from backport.changelog.sections import Changelog
from backport.config.root import NO_CHANGELOG, PrepareConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.git.search import file_paths
from backport.kinds import Role, is_changelog, role
from backport.model import TreeId
from backport.shipping.version.learn import RECENT_RELEASES, Released
from backport.shipping.version.places import as_line, text_patches

_NEAR_THE_ROOT = re.compile(r"(?!third.?party/)(?:[^/]+/){0,2}[^/]+", re.I)
_TEXT_FILE = re.compile(r".*\.(?:md|markdown|rst|txt|adoc|toml|ya?ml)", re.I)


class Records(NamedTuple):
    """Where a version has to be written down."""

    changelog: str = ""
    others: Sequence[str] = ()  # only a person can write these
    own_files: Sequence[str] = ()  # named for the version, such as `notes/1.24.1.md`


def find_records(
    repo: Repository, tree: TreeId, config: PrepareConfig, version: str, earlier: Sequence[Released]
) -> Records:
    if config.changelog == NO_CHANGELOG:
        return Records()
    if config.changelog:
        if not _is_file(repo, tree, config.changelog):
            hint = "Create it on the release branch, or correct `changelog` in [backport.prepare]."
            raise UsageError(f"The changelog {config.changelog} is not a file on the release branch.", hint)
        return Records(config.changelog)
    paths = file_paths(repo, tree)
    recent = [str(release.version) for release in earlier]
    learned = [
        file for file in _read(repo, tree, _named_last(repo, earlier)) if _keeps_releases(file, recent)
    ]
    usual = [path for path in paths if _NEAR_THE_ROOT.fullmatch(path) and is_changelog(path)]
    named = [file for file in _read(repo, tree, usual) if _is_in_use(file, version, recent)]
    is_learned = any(file.releases for file in learned)
    found = {file.name: file for file in [*learned, *_nearest([] if is_learned else named)]}
    nearest = _nearest([file for file in found.values() if file.releases or not recent])
    changelog = nearest[0].name if len(nearest) == 1 else ""
    others = [path for path in found if path != changelog]
    return Records(changelog, others, _files_for_each_release(paths, version, recent))


def read_changelog(repo: Repository, tree: TreeId, path: str) -> Changelog:
    return Changelog(repo.objects.file(tree, path) or b"", path)


def names(text: str, version: str) -> bool:
    """Whether a text has a version, and not only a longer one."""
    return bool(_pattern(version).search(text))


def _pattern(version: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d)(?<!\d\.){re.escape(version)}(?!\.?\d)")


def _named_last(repo: Repository, earlier: Sequence[Released]) -> list[str]:
    """The files to which the last release added its version."""
    if len(earlier) < 2:
        return []
    version = str(earlier[-1].version)
    paths = []
    for patch in text_patches(repo, earlier[-2].commit, earlier[-1].commit):
        is_written = role(patch.change.path) not in (Role.VENDOR, Role.LOCK, Role.TEST)
        if is_written and version.encode() in patch.text and names(as_line(b"\n".join(patch.added)), version):
            paths.append(patch.change.path)
    return paths


def _keeps_releases(file: Changelog, recent: Sequence[str]) -> bool:
    """A changelog's name or sections show it. In any other file, it takes a run of patch releases."""
    if file.find(recent[-1]) and (is_changelog(file.name) or file.find(recent[-2])):
        return True
    lines = {tuple(version.split(".")[:2]) for version in recent[-2:]}
    is_run = len(recent) == RECENT_RELEASES and len(lines) == 1
    return is_run and all(names("\n".join(file.lines), version) for version in recent)


def _is_in_use(file: Changelog, version: str, recent: Sequence[str]) -> bool:
    if not recent and "/" not in file.name:
        return bool(file.releases) or file.name.lower().startswith("changelog.")
    if not file.releases:  # its format is not known
        return bool(recent) and all(names("\n".join(file.lines), each) for each in recent)
    return any(map(file.find, (version, *recent)))


def _nearest(files: Sequence[Changelog]) -> list[Changelog]:
    depth = min((file.name.count("/") for file in files), default=0)
    return [file for file in files if file.name.count("/") == depth]


def _read(repo: Repository, tree: TreeId, paths: Sequence[str]) -> list[Changelog]:
    files = []
    for path in paths:
        with suppress(UsageError):  # it is not text
            files += [read_changelog(repo, tree, path)] if _is_file(repo, tree, path) else []
    return files


def _is_file(repo: Repository, tree: TreeId, path: str) -> bool:
    entry = repo.objects.entry(tree, path)
    return entry is not None and entry.mode in ("100644", "100755")


def _files_for_each_release(paths: Sequence[str], version: str, recent: Sequence[str]) -> list[str]:
    """This version's files, if the last two releases each had their own."""
    if len(recent) < 2:
        return []
    last = _pattern(recent[-1])
    existing = set(paths)
    own = [path for path in filter(last.search, paths) if _TEXT_FILE.fullmatch(path)]
    return [last.sub(version, path) for path in own if last.sub(recent[-2], path) in existing]
