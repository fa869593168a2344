"""Chooses the other release branches that an audit compares a release with."""

from typing import NamedTuple

from backport.history.landings import DAY
from backport.history.releases.branches import ReleaseBranches, Target
from backport.history.releases.naming import Naming
from backport.history.releases.release import Release
from backport.versions import version_key

_DORMANT_AFTER = 60 * DAY  # with no commit for this long, a newer line has ended, unless it is the newest


class Neighbours(NamedTuple):
    """The branches that users upgrade from, and those that they upgrade to."""

    older: list[Target]  # the branch just before, and the last one of the line before
    newer: list[Target]  # the last branch of the next line that is still in use


def find_neighbours(
    release: Release, branches: ReleaseBranches, naming: Naming, source_name: str
) -> Neighbours:
    """Fetch the nearest release branches, and choose among them."""
    version = naming.of_branch(release.branch) or ""
    if not version_key(version):
        return Neighbours([], [])
    targets = []
    for name, tip in branches.fetch_neighbours(release.branch).items():
        other = naming.of_branch(name) or ""
        if name != source_name and version_key(other) and not naming.is_retired(other):
            targets.append(Target(other, name, tip))

    before = [each for each in targets if version_key(each.release) < version_key(version)]
    earlier_lines = [each for each in before if _line(each.release) != _line(version)]
    older = {each.branch: each for each in before[-1:] + earlier_lines[-1:]}

    repo = release.repo
    active_since = repo.commit(release.tip).time - _DORMANT_AFTER
    later_lines = [each for each in targets if _line(each.release) > _line(version)]
    active = [each for each in later_lines if repo.commit(each.tip).time >= active_since]
    active = active or later_lines[-1:]
    next_line = [each for each in active if _line(each.release) == _line(active[0].release)]
    return Neighbours(list(older.values()), next_line[-1:])


def _line(version: str) -> tuple[int, ...]:
    """The major and minor number."""
    return version_key(version)[:2]
