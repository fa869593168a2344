"""Whose version a merge keeps. The target's stands, also where git would take the release's.

A version line is one in which the release replaced another version with one of its own. Some projects keep no
development version, and their target states the last release. Their earlier merges show that, and then the
higher version stands.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from backport.changelog.headings import VERSION
from backport.conflicts.formats.version_number import is_version_line
from backport.errors import UsageError
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.kinds import Role, role
from backport.model import CommitId, TreeId
from backport.shipping.version.declarations import configured_places
from backport.shipping.version.learn import RECENT_RELEASES, follow_line
from backport.shipping.version.places import (
    STAGE_KEY,
    Place,
    Template,
    VersionEdit,
    as_line,
    read_lines,
    text_patches,
)
from backport.shipping.version.spellings import FULL, Version
from backport.tags import RECENT_TAGS, Tag, parse_tag
from backport.text.files import MAX_LINE_LENGTH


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
        own = _version_in(self.target.line) if self.target else None
        new = _version_in(self.release.line)
        return self.is_untouched or bool(own and new and own.rank < new.rank)

    def edits(self, *, takes_release: bool) -> list[VersionEdit | None]:
        """For the base, the target and the release: the same line for all, so that there is no conflict."""
        line = self.release.line if takes_release or not self.target else self.target.line
        places = self.base, self.target, self.release
        return [place and VersionEdit(place.path, place.number, place.line, line) for place in places]


def find_version_lines(
    repo: Repository, trees: Sequence[TreeId], tags: Sequence[Tag], configured: Mapping[str, Sequence[str]]
) -> list[VersionLine]:
    """`trees` are those of the base, the target and the release. `tags` are the release's own."""
    base, target, release = trees
    patches = [
        patch
        for patch in text_patches(repo, base, release)
        if patch.change.status == "M" and role(patch.change.path) not in (Role.NOTE, Role.VENDOR)
    ]
    declared = {(place.path, place.number): place for place in _configured(repo, release, configured)}
    for patch in patches:
        declared.update(((place.path, place.number), place) for place in _declarations(patch))
    stated = [_version_in(place.line) for place in declared.values()]
    texts = {tag.version for tag in (*stated, *tags[-RECENT_RELEASES:]) if tag}
    versions = list(filter(None, map(Version.parse, sorted(texts))))
    pairs = [pair for patch in patches for pair in _replaced_lines(patch, versions, declared)]
    paths = frozenset(old.path for old, _ in pairs)
    hunks = {
        each.change.path: each.hunks for each in (text_patches(repo, base, target, paths) if paths else ())
    }
    found = []
    for path, group in groupby(pairs, lambda pair: pair[0].path):
        lines = read_lines(repo, target, path)
        for old, new in group:
            numbers = follow_line(old, hunks.get(path, []))
            own = old._replace(number=numbers[0], line=lines[numbers[0] - 1]) if len(numbers) == 1 else None
            found.append(VersionLine(old, own, new, (path, new.number) in declared))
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
    """Whether a recent merge of a release gave the target that release's version, in one of these files."""
    merged = repo.ancestors_among([tag.commit for tag in tags], target)
    recent = [tag for tag in tags if tag.commit in merged][-RECENT_TAGS:]
    for sha in repo.merges_touching(paths, target, recent[0].commit) if recent else ():
        merge = repo.commit(sha)
        patches = repo.patches_between(merge.parents[0], sha, paths)
        added = [as_line(line) for patch in patches for line in patch.added]
        stated = {version.rank for version in map(_version_in, added) if version}
        if any(tag.rank in stated and repo.is_ancestor(tag.commit, merge.parents[1]) for tag in recent):
            return True
    return False


def _configured(repo: Repository, tree: TreeId, files: Mapping[str, Sequence[str]]) -> list[Place]:
    try:
        return configured_places(repo, tree, files)
    except UsageError:  # the config is for newer releases
        return []


def _declarations(patch: FilePatch) -> Iterator[Place]:
    path = patch.change.path
    for hunk in patch.hunks:
        for number, line in enumerate(map(as_line, hunk.added), hunk.new_start):
            if is_version_line(path, line.encode(errors="surrogateescape")):
                yield Place(path, number, line, Template((line,)))


def _replaced_lines(
    patch: FilePatch, versions: Sequence[Version], declared: Mapping[tuple[str, int], Place]
) -> Iterator[tuple[Place, Place]]:
    """Each old line with the new one that differs from it only in the version."""
    path = patch.change.path
    for hunk in patch.hunks:
        removed = dict(enumerate(map(as_line, hunk.removed), hunk.old_start))
        for number, line in enumerate(map(as_line, hunk.added) if removed else (), hunk.new_start):
            for template in _templates(line[:MAX_LINE_LENGTH], versions, (path, number) in declared):
                old = next((each for each in removed if template.fits(removed[each])), None)
                if old is not None:
                    yield Place(path, old, removed.pop(old), template), Place(path, number, line, template)
                    break


def _templates(line: str, versions: Sequence[Version], is_declaration: bool) -> Iterator[Template]:
    """A number that is only a part of a version counts only in a declaration."""
    for version in versions:
        template = Template.of(line, version)
        if template.spellings and (is_declaration or FULL in template.spellings):
            yield template
    if is_declaration and STAGE_KEY.match(line):
        yield Template((line,))


def _version_in(line: str) -> Tag | None:
    match = VERSION.search(line[:MAX_LINE_LENGTH])
    return parse_tag(match[0]) if match else None
