"""The lines that go with the version: a build number, a release date, a chart's own version.

Such a line changed only in its numbers, in the commit that set the version, in each of the last two releases.
It is unfinished while it stands as in the previous release. A date can be written, and so can a number that
rose by one both times. Any other is left for a person.
"""

import datetime
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backport.changelog.titles import find_date, with_date
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.kinds import Role, role
from backport.model import TreeId
from backport.shipping.version.learn import Released
from backport.shipping.version.places import Place, Template, as_line, read_lines

_Key = tuple[str, str]  # a path, and the shape of a line
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


class Companion(NamedTuple):
    path: str
    number: int
    line: str
    new: str | None  # None if we cannot tell


def unfinished_companions(
    repo: Repository, releases: Sequence[Released], places: Sequence[Place], previous: TreeId, tree: TreeId
) -> list[Companion]:
    """`places` are the version lines of the last of the `releases`."""
    steps = [_changed_with_version(repo, old, new, places) for old, new in pairwise(releases)]
    version_paths = {place.path for place in places}
    companions = []
    for key in steps[-1] if places else ():
        path, shape = key
        if not all(key in step for step in steps) or (len(steps) == 1 and path not in version_paths):
            continue
        found = [each for each in enumerate(read_lines(repo, tree, path), 1) if _shape(each[1]) == shape]
        if len(found) != 1 or found[0][1] not in read_lines(repo, previous, path):
            continue
        [(number, line)] = found
        new = _next_value(line, [step[key] for step in steps])
        if new != line:
            companions.append(Companion(path, number, line, new))
    return companions


def _changed_with_version(
    repo: Repository, old: Released, new: Released, places: Sequence[Place]
) -> dict[_Key, tuple[str, str]]:
    """The lines, before and after, in which the commit that set a release's version changed other numbers."""
    stated = {(place.path, place.template.fill(new.version)) for place in places if place.template.spellings}
    changed: dict[_Key, tuple[str, str]] = {}
    for sha in repo.commits_touching({path for path, _ in stated}, new.commit, old.commit) if stated else ():
        patches = repo.patches([sha])[sha]
        if any((patch.change.path, as_line(line)) in stated for patch in patches for line in patch.added):
            for patch in patches:
                changed |= _renumbered(patch, new)
            break
    return changed


def _renumbered(patch: FilePatch, release: Released) -> dict[_Key, tuple[str, str]]:
    path = patch.change.path
    if role(path) not in (Role.CODE, Role.MANIFEST):
        return {}
    before = {_shape(line): line for line in map(as_line, patch.removed)}
    after = {_shape(line): line for line in map(as_line, patch.added)}
    pairs = {(path, shape): (before[shape], after[shape]) for shape in after if shape in before}
    return {key: pair for key, pair in pairs.items() if not Template.of(pair[1], release.version).spellings}


def _shape(line: str) -> str:
    """A line without its date and numbers. A year alone stays, since it does not follow releases."""
    date = find_date(line)
    return re.sub(r"\b(?!20\d\d\b)\d+", "0", line.replace(date[0], "") if date else line)


def _next_value(line: str, history: Sequence[tuple[str, str]]) -> str | None:
    if find_date(line):
        is_day = not re.search(r"\d:\d\d", line)
        return with_date(line, datetime.date.today(), [old for old, _ in history]) if is_day else None
    is_counted = len(history) > 1 and all(_plus_one(old) == new for old, new in history)
    return _plus_one(line) if is_counted else None


def _plus_one(line: str) -> str:
    return _LAST_NUMBER.sub(lambda number: str(int(number[0]) + 1).zfill(len(number[0])), line)
