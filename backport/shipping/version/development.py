"""Works out the version that a release branch gets once a release is out, such as `1.24.2+dev`."""

from collections.abc import Sequence

from backport import marks
from backport.config.template import fill
from backport.git import Repository
from backport.model import Commit, CommitId
from backport.releases.tags import Tag
from backport.shipping.version.places import Place, read_lines
from backport.shipping.version.spellings import FULL, Version

_FIRST_COMMITS = 5  # after a tag, in which the development version is expected


def configured_next(template: str, shipped: Version) -> Version | None:
    return Version.parse(fill(template, version=shipped, next=shipped.next_patch))


def learned_next(
    repo: Repository, places: Sequence[Place], previous: Tag, tip: CommitId, shipped: Version
) -> Version | None:
    """Repeat what the project did just after its `previous` release. None if it left the version alone."""
    before = Version.parse(previous.version)
    if not before:
        return None
    commits = repo.log(tip, exclude=[previous.commit], first_parent=True, oldest_first=True)
    for position, commit in enumerate(commits[:-1][:_FIRST_COMMITS]):
        stated = _changed_version(repo, commit, places, before)
        if not stated:
            continue
        is_release_bump = not stated.suffix and (position > 0 or marks.prepared_version(commit.message))
        if is_release_bump:
            return None
        if stated.digits == before.digits:
            return Version(shipped.digits, stated.suffix)
        return Version(shipped.next_patch.digits, stated.suffix)
    return None


def _changed_version(
    repo: Repository, commit: Commit, places: Sequence[Place], before: Version
) -> Version | None:
    """The version that a commit states in place of `before`."""
    for place in places:
        if place.template.spellings != (FULL,):
            continue
        lines = read_lines(repo, commit.tree, place.path)
        if place.template.fill(before) in lines:
            continue
        for values in filter(None, map(place.template.read, lines)):
            stated = Version.parse(values[0])
            if stated and stated.digits in (before.digits, before.next_patch.digits):
                return stated
    return None
