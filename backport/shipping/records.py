"""Finds the files in which a project records each release, whatever their names and formats.

A record is a file that each of the last releases added its version to, and that keeps the earlier ones. The
changelog is the one record with sections that is nearest the root. Some projects also have a file for each
release. A file with a changelog's name is never passed over, unless it was given up long ago.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from backport.changelog.fragments import find_fragment_tool
from backport.changelog.picked import version_in_path
from backport.changelog.sections import Changelog
from backport.config.root import NO_CHANGELOG, PrepareConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.git.diffs import FileChange
from backport.git.search import file_paths
from backport.history.presence import Presence
from backport.kinds import Role, is_changelog, role
from backport.model import CommitId, TreeId
from backport.shipping.version.learn import RECENT_RELEASES, Released
from backport.shipping.version.places import Version, as_line, read_lines, text_patches
from backport.tags import mention_of

_NEAR_THE_ROOT = re.compile(r"(?!third.?party/)(?:[^/]+/){0,2}[^/]+", re.I)
_TEXT_FILE = re.compile(r".*\.(?:md|markdown|rst|txt|adoc|toml|ya?ml)", re.I)


class Records(NamedTuple):
    """Where a version has to be written down."""

    changelog: str = ""
    others: Sequence[str] = ()  # only a person can write these
    own_files: Sequence[str] = ()  # named for the version, such as `notes/1.24.1.md`


class Precedents(NamedTuple):
    """The earlier releases that are learned from, oldest first."""

    recent: Sequence[Released]
    last_patch: Sequence[Released]  # the last patch release of any line, after the one before it


def find_records(
    repo: Repository, tree: TreeId, config: PrepareConfig, version: Version, past: Precedents
) -> Records:
    if config.changelog == NO_CHANGELOG:
        return Records()
    if config.changelog:
        if not _is_file(repo, tree, config.changelog):
            hint = "Create it on the release branch, or correct `changelog` in [backport.prepare]."
            raise UsageError(f"The changelog {config.changelog} is not a file on the release branch.", hint)
        return Records(config.changelog)
    recent = [str(release.version) for release in past.recent]
    learned = [
        file for file in _read(repo, tree, _named_last(repo, past.recent)) if _is_record(repo, file, past)
    ]
    paths = [path for path in file_paths(repo, tree) if is_changelog(path) and not version_in_path(path)]
    named = _read(repo, tree, paths)
    in_use = [
        file for file in named if _NEAR_THE_ROOT.fullmatch(file.name) and _is_in_use(file, version, recent)
    ]
    is_learned = any(file.releases for file in learned)
    found = {file.name: file for file in [*learned, *_nearest([] if is_learned else in_use)]}
    nearest = _nearest([file for file in found.values() if file.releases or not recent])
    changelog = nearest[0].name if len(nearest) == 1 else ""
    others = [path for path in found if path != changelog]
    own_files = _files_for_each_release(repo, str(version), past.last_patch or past.recent[-2:])
    own_files = own_files or _files_for_each_release(repo, str(version), past.recent[-1:])
    if not found and not own_files:
        others = [
            file.name for file in named if any(names(file.data, each) for each in (str(version), *recent))
        ]
        others = others or _notes_of_last(repo, past.recent)
    return Records(changelog, others, own_files)


def read_changelog(repo: Repository, tree: TreeId, path: str) -> Changelog:
    return Changelog(repo.objects.file(tree, path) or b"", path)


def consumed_fragments(repo: Repository, writers: Sequence[CommitId], tree: TreeId) -> list[FileChange]:
    """The notes that were deleted by these commits, which wrote the changelog of `tree`."""
    deleted = [change for change in repo.all_changes(writers) if change.status == "D"]
    tool = find_fragment_tool(partial(read_text, repo, tree)) if deleted else None
    fragments = tool.fragments(each.path for each in deleted) if tool else []
    return [each for each in deleted if each.path in fragments or role(each.path) is Role.NOTE]


def is_withdrawn(release: Presence, fragment: FileChange) -> bool:
    """Whether a fragment that was built is of a source change which the release no longer has."""
    path = fragment.path
    writers = release.source.touching([path])
    if not writers or release.find_present(writers):
        return False
    # The source may have the fragment from the release, whose own fix was brought forward.
    added = [sha for sha in release.own.touching([path]) if release.diffs.files(sha)[path].status == "A"]
    return all(release.is_backport(sha) or release.removal_of_own(sha) for sha in added)


def read_text(repo: Repository, tree: TreeId, path: str) -> str | None:
    """None if there is no such file."""
    is_there = path and repo.objects.entry(tree, path)
    return "\n".join(read_lines(repo, tree, path)) if is_there else None


def names(data: bytes, version: str) -> bool:
    return version.encode() in data and bool(mention_of(version).search(as_line(data)))


def _named_last(repo: Repository, recent: Sequence[Released]) -> list[str]:
    """The files to which the last release added its version."""
    paths = []
    for patch in text_patches(repo, recent[-2].commit, recent[-1].commit) if len(recent) > 1 else ():
        path = patch.change.path
        is_written = role(path) not in (Role.VENDOR, Role.LOCK, Role.TEST) and not version_in_path(path)
        if is_written and names(b"\n".join(patch.added), str(recent[-1].version)):
            paths.append(path)
    return paths


def _notes_of_last(repo: Repository, recent: Sequence[Released]) -> list[str]:
    """The last release's own files with a changelog's name, in any format. They may be gone since."""
    paths = []
    for last in recent[-1:]:
        tree = repo.tree_of(last.commit)
        named = [
            path for path in file_paths(repo, tree) if is_changelog(re.sub(r"\.(?:html|xml)$", ".md", path))
        ]
        named = [path for path in named if not version_in_path(path)]
        paths += [path for path in named if names(repo.objects.file(tree, path) or b"", str(last.version))]
    return paths


def _is_record(repo: Repository, file: Changelog, past: Precedents) -> bool:
    """Without a changelog's name, it takes a patch release to show it, or else a section for each release."""

    def has(release: Released, version: Version) -> bool:
        return names(repo.objects.file(repo.tree_of(release.commit), file.name) or b"", str(version))

    if is_changelog(file.name) and file.find(str(past.recent[-1].version)):
        return True
    if not past.last_patch:
        return all(file.find(str(release.version)) for release in past.recent)
    before, patch = past.last_patch
    is_added = has(patch, patch.version) and has(patch, before.version) and not has(before, patch.version)
    is_habit = len(past.recent) == RECENT_RELEASES or bool(file.releases)
    return is_added and is_habit and all(has(release, release.version) for release in past.recent)


def _is_in_use(file: Changelog, version: Version, recent: Sequence[str]) -> bool:
    if any(map(file.find, (str(version), *recent))):
        return True
    if not file.releases and recent:  # its format is not known
        return all(names(file.data, each) for each in recent)
    if "/" in file.name:
        return False
    if not recent:
        return bool(file.releases) or file.name.lower().startswith("changelog.")
    major, minor = version.numbers[:2]
    lines = [section.version.number[:2] for section in file.releases if section.version]
    return any((major, minor - RECENT_RELEASES) <= line <= (major, minor) for line in lines)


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


def _files_for_each_release(repo: Repository, version: str, pair: Sequence[Released]) -> list[str]:
    """This version's files, if two releases each had their own. That of 1.24.0 may be named for 1.24.

    Given one release alone, the other may be any patch release.
    """
    if not pair:
        return []
    first = str(pair[0].version)
    names_of_first = "|".join(map(re.escape, (first, first.removesuffix(".0"))))
    other = f"(?:{names_of_first})" if len(pair) > 1 else r"\d+\.\d+\.[1-9]\d*"
    paths = file_paths(repo, repo.tree_of(pair[-1].commit))
    mention = mention_of(str(pair[-1].version))
    own = []
    for path in sorted(filter(mention.search, paths)):
        sibling = re.compile(other.join(map(re.escape, mention.split(path))))
        if _TEXT_FILE.fullmatch(path) and any(sibling.fullmatch(each) for each in paths if each != path):
            own.append(mention.sub(version, path))
    return own
