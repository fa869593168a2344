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
from backport.shipping.version.places import Place, Template, Version, as_line, read_lines
from backport.tags import mention_of

_Key = tuple[str, str]  # a path, and the shape of a line
_SLOT = "\0"  # stands for the version in a line
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


class Companion(NamedTuple):
    path: str
    number: int
    line: str
    new: str | None  # None if we cannot tell


def unfinished_companions(
    repo: Repository, releases: Sequence[Released], places: Sequence[Place], version: Version, tree: TreeId
) -> list[Companion]:
    """`places` are the version lines of the last of the `releases`."""
    steps = [_changed_with_version(repo, old, new, places) for old, new in pairwise(releases)]
    version_paths = {place.path for place in places}
    companions = []
    for key in steps[-1] if places else ():
        path, shape = key
        if not all(key in step for step in steps) or (len(steps) == 1 and path not in version_paths):
            continue
        last = releases[-1]
        old = {_without(line, last.version) for line in read_lines(repo, repo.tree_of(last.commit), path)}
        lines = read_lines(repo, tree, path)
        rests = [_without(line, last.version, version) for line in lines]
        found = [index for index, rest in enumerate(rests) if _shape(rest) == shape]
        if len(found) != 1 or rests[found[0]] not in old:
            continue
        [index] = found
        new = _next_value(rests[index], [step[key] for step in steps])
        if new != rests[index]:
            companions.append(
                Companion(path, index + 1, lines[index], new and new.replace(_SLOT, str(version)))
            )
    return companions


def _changed_with_version(
    repo: Repository, old: Released, new: Released, places: Sequence[Place]
) -> dict[_Key, tuple[str, str]]:
    """The lines, before and after, in which the commit that set a release's version changed other numbers."""
    stated = {(place.path, _shape(place.line)) for place in places if place.template.spellings}
    changed: dict[_Key, tuple[str, str]] = {}
    for sha in repo.commits_touching({path for path, _ in stated}, new.commit, old.commit) if stated else ():
        patches = repo.patches([sha])[sha]
        added = [(patch.change.path, as_line(line)) for patch in patches for line in patch.added]
        if any(
            (path, _shape(line)) in stated and Template.of(line, new.version).spellings
            for path, line in added
        ):
            for patch in patches:
                changed |= _renumbered(patch, old.version, new.version)
            break
    return changed


def _renumbered(patch: FilePatch, old: Version, new: Version) -> dict[_Key, tuple[str, str]]:
    path = patch.change.path
    if role(path) not in (Role.CODE, Role.MANIFEST):
        return {}
    removed, added = (
        [_without(as_line(line), old, new) for line in side] for side in (patch.removed, patch.added)
    )
    before = {_shape(line): line for line in removed if line not in added}
    after = {_shape(line): line for line in added if not Template.of(line, new).spellings}
    return {(path, shape): (before[shape], after[shape]) for shape in after if shape in before}


def _without(line: str, *versions: Version) -> str:
    """A line may have the version itself, beside its own number."""
    for version in versions:
        line = mention_of(str(version)).sub(_SLOT, line)
    return line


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
