"""Warns about a clean pick that changes the version number, or adds to the notes of a shipped version."""

from backport.conflicts.checks.types import CleanPick
from backport.conflicts.edits import Lines, split_lines
from backport.conflicts.formats.changelog import (
    ShippedVersions,
    is_changelog,
    shipped_section_with_new_lines,
    shipped_version_in_path,
)
from backport.conflicts.formats.version_number import changes_version, is_version_line
from backport.git import Repository
from backport.history.diffs.paths import is_release_note
from backport.model import TreeId


def find_release_file_warnings(repo: Repository, pick: CleanPick, shipped: ShippedVersions) -> list[str]:
    return _version_warnings(repo, pick) + _changelog_warnings(repo, pick, shipped)


def _version_warnings(repo: Repository, pick: CleanPick) -> list[str]:
    paths = set()
    for patches in repo.patches(pick.commits).values():
        for patch in patches:
            if any(is_version_line(patch.change.path, line) for line in patch.removed):
                paths.add(patch.change.path)
    warnings = []
    for path in sorted(paths):
        after = _lines(repo, pick.after, path)
        if after and changes_version(path, _lines(repo, pick.before, path), after):
            warnings.append(f"it changes the release's version number in {path}")
    return warnings


def _changelog_warnings(repo: Repository, pick: CleanPick, shipped: ShippedVersions) -> list[str]:
    paths = set(filter(is_release_note, repo.changed_paths(pick.commits)))
    if any(not repo.objects.entry(pick.after, path) for path in paths):  # git may have followed a rename
        paths = {change.path for change in repo.changes_between(pick.before, pick.after)}
    source_tree = repo.tree_of(pick.commits[-1])
    warnings = []
    for path in sorted(filter(is_release_note, paths)):
        before = _lines(repo, pick.before, path)
        after = _lines(repo, pick.after, path)
        version = shipped_version_in_path(path, before, after, shipped)
        if not version and is_changelog(path):
            version = shipped_section_with_new_lines(
                path, before, after, _lines(repo, source_tree, path), shipped
            )
        if version:
            warnings.append(f"{path} gets an entry under {version}, which has shipped")
    return warnings


def _lines(repo: Repository, tree: TreeId, path: str) -> Lines:
    entry = repo.objects.entry(tree, path)
    return split_lines((entry and repo.objects.read_text(entry.oid)) or b"")
