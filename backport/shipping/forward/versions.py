"""Whose version a merge keeps. The target's stands, also where git would take the release's.

Some projects keep no development version, and their target states the last release. Their earlier merges show
that, and then the higher version stands.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from backport.changelog.headings import VERSION
from backport.git import Repository
from backport.model import CommitId, TreeId
from backport.shipping.version.changes import OwnVersions, find_version_changes
from backport.shipping.version.learn import follow_line
from backport.shipping.version.places import (
    Place,
    VersionEdit,
    as_line,
    read_lines,
    text_patches,
)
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
    repo: Repository, trees: Sequence[TreeId], commits: Sequence[CommitId], own: OwnVersions
) -> list[VersionLine]:
    """`trees` are those of the base, the target and the release, whose `commits` are merged.

    A mention counts only in a file that was changed together with a declaration.
    """
    base, target, release = trees
    changes = find_version_changes(repo, text_patches(repo, base, release), release, own)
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


def _version_in(line: str) -> Tag | None:
    match = VERSION.search(line[:MAX_LINE_LENGTH])
    return parse_tag(match[0]) if match else None
