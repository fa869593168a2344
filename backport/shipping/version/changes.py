"""Finds the lines in which a diff sets a release's version. Unlike `learn.py`, this needs no earlier release.

A declaration is a file's own version line, if it gets a version of this release. A mention is any other line
that goes from the version of such a declaration to the next. A dependency's version is neither.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from backport.changelog.headings import VERSION
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.kinds import Role, is_product, role
from backport.model import TreeId
from backport.shipping.version.declarations import is_first_declaration
from backport.shipping.version.learn import NEARBY_LINES
from backport.shipping.version.places import STAGE_KEY, Place, Template, as_line, read_lines
from backport.shipping.version.spellings import FULL, Version
from backport.text.files import MAX_LINE_LENGTH


class OwnVersions(NamedTuple):
    """What is known of a release: its lines, such as (1, 24), and its last versions."""

    lines: Collection[tuple[int, ...]]
    recent: Sequence[Version]
    configured: Collection[str] = ()  # the paths of `version_files`


class VersionChange(NamedTuple):
    """A line before and after the diff."""

    old: Place
    new: Place
    is_declaration: bool


def find_version_changes(
    repo: Repository, patches: Sequence[FilePatch], tree: TreeId, own: OwnVersions
) -> list[VersionChange]:
    """`patches` lead to `tree`. The result is in the order of the paths."""
    rewritten = [
        (patch.change.path, old, new)
        for patch in patches
        if patch.change.status == "M" and role(patch.change.path) not in (Role.NOTE, Role.VENDOR)
        for old, new in _rewritten_lines(patch)
    ]
    found = [
        each for path, old, new in rewritten if (each := _as_declaration(repo, tree, path, old, new, own))
    ]
    declared = {(each.new.path, each.new.number) for each in found}
    steps = {(version_in(each.old.line), version_in(each.new.line)) for each in found}
    for path, old, new in rewritten:
        is_beside = any(
            path == each and abs(number - new.number) <= NEARBY_LINES for each, number in declared
        )
        if (path, new.number) in declared:
            continue
        if is_beside and STAGE_KEY.match(new.text):
            found += _change(path, old, new, Template((new.text,)), is_declaration=True)
        elif step := next((each for each in steps if _follows(old, new, *each)), None):
            template = Template.of(new.text, version_in(new.text, like=step[1]) or Version(""))
            found += _change(path, old, new, template, is_declaration=False)
    return sorted(found, key=lambda each: (each.old.path, each.old.number))


def only_sets_version(repo: Repository, patches: Sequence[FilePatch], tree: TreeId, own: OwnVersions) -> bool:
    """Whether a diff sets the version, and changes no other product file than one named for a version."""
    changes = find_version_changes(repo, patches, tree, own)
    for patch in patches:
        path = patch.change.path
        count = sum(change.new.path == path for change in changes)
        if (
            is_product(path)
            and not version_in(path.rpartition(".")[0])
            and max(len(patch.added), len(patch.removed), 1) > count
        ):
            return False
    return bool(changes)


def version_in(line: str, like: Version | None = None) -> Version | None:
    """The first version in a line. With `like`, the first that has its numbers."""
    versions = map(Version.parse, (text.lstrip("vV") for text in VERSION.findall(line[:MAX_LINE_LENGTH])))
    return next((each for each in versions if each and (not like or each.numbers == like.numbers)), None)


class _Line(NamedTuple):
    number: int
    text: str


def _rewritten_lines(patch: FilePatch) -> Iterator[tuple[_Line, _Line]]:
    """Each removed line, with the added line of its hunk that starts alike and has another value."""
    for hunk in patch.hunks:
        removed: dict[str, list[_Line]] = {}
        for number, text in enumerate(map(as_line, hunk.removed), hunk.old_start):
            removed.setdefault(_key(text), []).append(_Line(number, text))
        for number, text in enumerate(map(as_line, hunk.added) if removed else (), hunk.new_start):
            if len(text) <= MAX_LINE_LENGTH and (alike := removed.get(_key(text))):
                yield alike.pop(0), _Line(number, text)


def _key(line: str) -> str:
    return re.split(r"[\d=]", line, maxsplit=1)[0]


def _as_declaration(
    repo: Repository, tree: TreeId, path: str, old: _Line, new: _Line, own: OwnVersions
) -> VersionChange | None:
    if not is_product(path) and path not in own.configured:
        return None
    stated = version_in(new.text)
    if stated and (stated.numbers[:2] in own.lines or not own.lines):
        if path in own.configured or is_first_declaration(path, new.number, read_lines(repo, tree, path)):
            return next(_change(path, old, new, Template.of(new.text, stated), is_declaration=True), None)
        return None
    for version in own.recent:  # a version in parts, or one number that packs them
        template = Template.of(new.text, version)
        if template.spellings and (
            not template.has_part or _has_minor_nearby(repo, tree, path, new, version)
        ):
            return next(_change(path, old, new, template, is_declaration=True), None)
    return None


def _has_minor_nearby(repo: Repository, tree: TreeId, path: str, line: _Line, version: Version) -> bool:
    start = max(line.number - 1 - NEARBY_LINES, 0)
    nearby = read_lines(repo, tree, path)[start : line.number + NEARBY_LINES]
    minor = re.compile(rf"(?i)(?:minor|patchlevel)\D{{0,25}}(?<!\d){version.numbers[1]}(?!\.?\d)")
    return any(map(minor.search, nearby))


def _follows(old: _Line, new: _Line, before: Version | None, after: Version | None) -> bool:
    """A mention may have missed a release or two, but it stays on the same line."""
    was = version_in(old.text)
    if not before or not after or not was or not version_in(new.text, like=after):
        return False
    return bool(version_in(old.text, like=before)) or was.numbers[:2] == after.numbers[:2]


def _change(
    path: str, old: _Line, new: _Line, template: Template, *, is_declaration: bool
) -> Iterator[VersionChange]:
    """None, unless the version is all that changed."""
    if (is_declaration or FULL in template.spellings) and template.fits(old.text):
        before, after = (Place(path, line.number, line.text, template) for line in (old, new))
        yield VersionChange(before, after, is_declaration)
