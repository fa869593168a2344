"""Finds the lines in which a diff sets a release's version. Unlike `learn.py`, this needs no earlier release.

A declaration is a file's own version line, if it gets a version of this release. A mention is any other line
that goes from the version of such a declaration to the next. A dependency's version is neither.

In a merge the target's version stands, also where git would take the release's. Some projects keep no
development version, and their target states the last release. Their earlier merges show that, and then the
higher version stands.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from backport.changelog.headings import VERSION
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.kinds import Role, is_product, role
from backport.model import CommitId, TreeId
from backport.shipping.version.declarations import is_first_declaration
from backport.shipping.version.learn import NEARBY_LINES, follow_line
from backport.shipping.version.places import (
    FULL,
    STAGE_KEY,
    Place,
    Template,
    Version,
    VersionEdit,
    as_line,
    read_lines,
    text_patches,
)
from backport.tags import RECENT_TAGS, Tag, parse_tag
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


def _find_changes(
    repo: Repository, patches: Sequence[FilePatch], tree: TreeId, own: OwnVersions
) -> list[VersionChange]:
    """`patches` lead to `tree`. The result is in the order of the paths."""
    rewritten = [
        (patch.change.path, old, new)
        for patch in patches
        if patch.change.status == "M" and role(patch.change.path) not in (Role.NOTE, Role.VENDOR)
        for old, new in _rewritten_lines(patch)
    ]
    stated = dict.fromkeys(filter(None, (_version_in(new.text) for _, _, new in rewritten)))
    own = own._replace(recent=[*own.recent, *(each for each in stated if each.numbers[:2] in own.lines)])
    found = [
        each for path, old, new in rewritten if (each := _as_declaration(repo, tree, path, old, new, own))
    ]
    declared = {(each.new.path, each.new.number) for each in found}
    steps = {(_version_in(each.old.line), _version_in(each.new.line)) for each in found}
    for path, old, new in rewritten:
        is_beside = any(
            path == each and abs(number - new.number) <= NEARBY_LINES for each, number in declared
        )
        if (path, new.number) in declared:
            continue
        if is_beside and STAGE_KEY.match(new.text):
            found += _change(path, old, new, Template((new.text,)), is_declaration=True)
        elif step := next((each for each in steps if _follows(old, new, *each)), None):
            template = Template.of(new.text, _version_in(new.text, like=step[1]) or Version(""))
            found += _change(path, old, new, template, is_declaration=False)
    return sorted(found, key=lambda each: (each.old.path, each.old.number))


def only_sets_version(repo: Repository, patches: Sequence[FilePatch], tree: TreeId, own: OwnVersions) -> bool:
    """Whether a diff sets the version, and changes no other product file than one named for a version."""
    changes = _find_changes(repo, patches, tree, own)
    for patch in patches:
        path = patch.change.path
        count = sum(change.new.path == path for change in changes)
        if (
            is_product(path)
            and not _version_in(path.rpartition(".")[0])
            and max(len(patch.added), len(patch.removed), 1) > count
        ):
            return False
    return bool(changes)


def _version_in(line: str, like: Version | None = None) -> Version | None:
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
    stated = _version_in(new.text)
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
    was = _version_in(old.text)
    if not before or not after or not was or not _version_in(new.text, like=after):
        return False
    return bool(_version_in(old.text, like=before)) or was.numbers[:2] == after.numbers[:2]


def _change(
    path: str, old: _Line, new: _Line, template: Template, *, is_declaration: bool
) -> Iterator[VersionChange]:
    """None, unless the version is all that changed."""
    if (is_declaration or FULL in template.spellings) and template.fits(old.text):
        before, after = (Place(path, line.number, line.text, template) for line in (old, new))
        yield VersionChange(before, after, is_declaration)


# Whose version a merge keeps


class VersionLine(NamedTuple):
    """One line on the three sides of a merge. The target may have lost it."""

    base: Place
    target: Place | None
    release: Place
    is_declaration: bool  # it sets the version, and does not only mention it

    @property
    def is_untouched(self) -> bool:
        return self.target is not None and self.target.line == self.base.line

    @property
    def is_release_ahead(self) -> bool:
        """A part of a version, such as its patch number, does not show that."""
        if self.base.template.has_part:
            return False
        own = _tag_in(self.target.line) if self.target else None
        new = _tag_in(self.release.line)
        return self.is_untouched or bool(own and new and own.rank < new.rank)

    def edits(self, *, takes_release: bool) -> list[VersionEdit | None]:
        """For the base, the target and the release: the same line for all, so that there is no conflict."""
        line = self.release.line if takes_release or not self.target else self.target.line
        places = self.base, self.target, self.release
        return [place and VersionEdit(place.path, place.number, place.line, line) for place in places]


def find_version_lines(
    repo: Repository, trees: Sequence[TreeId], commits: Sequence[CommitId], own: OwnVersions
) -> list[VersionLine]:
    """`trees` are those of the base, the target and the release, whose `commits` are merged.

    A mention counts only in a file that was changed together with a declaration.
    """
    base, target, release = trees
    changes = _find_changes(repo, text_patches(repo, base, release), release, own)
    declaring = {change.old.path for change in changes if change.is_declaration}
    bumps = [sha for sha in commits if not declaring.isdisjoint(repo.changed_paths([sha]))]
    paths = frozenset(change.old.path for change in changes) & (declaring | repo.changed_paths(bumps))
    hunks = {
        each.change.path: each.hunks for each in (text_patches(repo, base, target, paths) if paths else ())
    }
    lines = {path: read_lines(repo, target, path) for path in paths}
    found = []
    for old, new, is_declaration in changes:
        if old.path in paths:
            numbers = follow_line(old, hunks.get(old.path, []))
            places = [old._replace(number=number, line=lines[old.path][number - 1]) for number in numbers]
            found.append(VersionLine(old, places[0] if len(places) == 1 else None, new, is_declaration))
    return found


def choose_sides(lines: Sequence[VersionLine], follows_releases: Callable[[], bool]) -> dict[str, bool]:
    """For each file, whether it takes the release's version. One that is left out is merged as usual."""
    has_moved_on = any(line.is_declaration and not line.is_untouched for line in lines)
    sides = {}
    for path, group in groupby(lines, lambda line: line.base.path):
        in_file = list(group)
        names_last_release = all(line.is_untouched and not line.is_declaration for line in in_file)
        if not (has_moved_on and names_last_release):
            is_ahead = all(line.is_release_ahead for line in in_file)
            sides[path] = is_ahead and follows_releases()
    return sides


def follows_releases(repo: Repository, target: CommitId, paths: Sequence[str], tags: Sequence[Tag]) -> bool:
    """Whether a recent merge of a patch release gave the target its version, in one of these files."""
    merged = repo.ancestors_among([tag.commit for tag in tags if any(tag.number[2:])], target)
    recent = [tag for tag in tags if tag.commit in merged][-RECENT_TAGS:]
    for sha in repo.merges_touching(paths, target, recent[0].commit) if recent else ():
        merge = repo.commit(sha)
        patches = repo.patches_between(merge.parents[0], sha, paths)
        added = [as_line(line) for patch in patches for line in patch.added]
        stated = {version.rank for version in map(_tag_in, added) if version}
        if any(tag.rank in stated and repo.is_ancestor(tag.commit, merge.parents[1]) for tag in recent):
            return True
    return False


def _tag_in(line: str) -> Tag | None:
    match = VERSION.search(line[:MAX_LINE_LENGTH])
    return parse_tag(match[0]) if match else None
