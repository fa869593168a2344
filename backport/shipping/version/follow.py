"""Finds the version lines of an earlier release in a later tree."""

import re
from collections.abc import Sequence

from backport.git import Repository
from backport.git.diffs import Hunk
from backport.model import TreeId
from backport.shipping.version.declarations import is_first_declaration
from backport.shipping.version.learn import STAGE_KEY
from backport.shipping.version.places import Place, Template, as_line, read_lines, text_patches
from backport.shipping.version.spellings import Version

_NAME = re.compile(r"\b(?!version\b)[a-z][\w-]{2,}", re.I)


def follow_places(
    repo: Repository, places: Sequence[Place], old: TreeId, new: TreeId, near: Sequence[Version]
) -> tuple[list[Place], list[Place]]:
    """The places as they stand in `new`, and those that are gone. `near` has the versions to expect there."""
    paths = list(dict.fromkeys(place.path for place in places))
    if not paths:
        return [], []
    hunks = {patch.change.path: patch.hunks for patch in text_patches(repo, old, new, paths)}
    lines = {path: read_lines(repo, new, path) for path in paths}
    found: dict[tuple[str, int], Place] = {}
    lost = []
    for place in places:
        file_lines = lines[place.path]
        numbers = _follow(place, hunks.get(place.path, []))
        if _NAME.search("".join(place.template.texts)) and not place.template.has_part:
            numbers += _copies(place, file_lines)
        moved = [place._replace(number=number, line=file_lines[number - 1]) for number in numbers]
        moved = [each for each in moved if _is_plausible(each, file_lines, near)]
        found.update(((each.path, each.number), each) for each in moved)
        if not moved:
            lost.append(place)
    return [found[key] for key in sorted(found)], lost


def _follow(place: Place, hunks: Sequence[Hunk]) -> list[int]:
    """The line's number after these changes. If it was rewritten, those of the new lines that fit."""
    shift = 0
    for hunk in hunks:
        first = hunk.old_start if hunk.removed else hunk.old_start + 1
        if place.number < first:
            break
        if place.number < first + len(hunk.removed):
            added = enumerate(map(as_line, hunk.added), hunk.new_start)
            return [number for number, line in added if _fits(place.template, line)]
        shift += len(hunk.added) - len(hunk.removed)
    return [place.number + shift]


def _fits(template: Template, line: str) -> bool:
    if template.spellings:
        return template.read(line) is not None
    key = STAGE_KEY.match(template.texts[0])
    return key is not None and line.startswith(key[0])


def _copies(place: Place, lines: Sequence[str]) -> list[int]:
    """A line that names the project, such as `widget-core (= 1.24.1)`, may have been moved or repeated."""
    if not place.template.spellings:
        return []
    return [number for number, line in enumerate(lines, 1) if line == place.line]


def _is_plausible(place: Place, lines: Sequence[str], near: Sequence[Version]) -> bool:
    """False if the line now has the version of something else, as may happen in a lock file."""
    values = place.template.read(place.line) or ()
    for spelling, value in zip(place.template.spellings, values, strict=False):
        expected = [spelling.write(version).split(".")[:2] for version in near]
        if "." in value and value.split(".")[:2] not in expected:
            return is_first_declaration(place.path, place.number, lines)
    return True
