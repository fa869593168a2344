"""Learns where the version lives, from the lines that followed it from one release to the next."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from backport import marks
from backport.conflicts.formats.pins import is_lock_file, is_vendored, lists_dependencies
from backport.git import Repository
from backport.git.diffs import Hunk
from backport.history.diffs.paths import is_release_note
from backport.model import CommitId
from backport.shipping.version.declarations import is_first_declaration
from backport.shipping.version.places import (
    MAX_LINE_LENGTH,
    Place,
    Template,
    as_line,
    read_lines,
    text_patches,
)
from backport.shipping.version.spellings import SPELLINGS, Version

# The start of a line such as `PRE = nil`, `#define LIB_SUFFIX ""` or `ISRELEASED = True`.
STAGE_KEY = re.compile(
    r"(?:\W*[a-z]+\s+){0,3}?\W*\w*?(?:(?<![a-z])pre|prerelease|suffix|stage|extra(?:version)?|released?)\b"
    r"(?=\s*[:=]|\s+[\"'\d])",
    re.I,
)
_EXAMPLE = re.compile(r"(?:examples?|samples?)/", re.I)
_MANUAL = re.compile(r"docs?/|README", re.I)
_NEARBY_LINES = 4
_MAX_COMMITS = 50


class Released(NamedTuple):
    """An earlier release."""

    version: Version
    commit: CommitId


class Learned(NamedTuple):
    """Lines of the newest release. The `doubtful` ones may belong to a dependency with the same number."""

    places: list[Place]
    doubtful: list[Place]


def learn_places(repo: Repository, releases: Sequence[Released]) -> Learned:
    """The version lines of the last of these releases, which are oldest first. It takes at least two."""
    found = _changed_places(repo, releases)
    if not found:
        return Learned([], [])
    earlier = _changed_places(repo, releases[:-1], {place.path for place in found})
    repeated = {(place.path, place.template) for place in earlier}
    tree = repo.tree_of(releases[-1].commit)
    lines = {place.path: read_lines(repo, tree, place.path) for place in found}

    declared = [place for place in found if is_first_declaration(place.path, place.number, lines[place.path])]
    top = min((place.path.count("/") for place in declared), default=0)

    certain = []
    unconfirmed = []
    for place in found:
        is_repeated = (place.path, place.template) in repeated
        # A declaration that is deeper than another may be that of bundled code.
        is_main_declaration = place in declared and place.path.count("/") == top
        if is_repeated or is_main_declaration or _is_about_the_project(place.path):
            certain.append(place)
        else:
            unconfirmed.append(place)
    if not certain:
        certain = [place for place in unconfirmed if not _may_pin_dependencies(place.path)]
    elif unconfirmed:
        certain += _set_together(repo, releases, certain, unconfirmed, declared)

    by_line = {(place.path, place.number): place for place in certain}
    for place in certain:
        if place.template.has_part:
            for other in _other_parts(place, lines[place.path], releases[-1].version):
                by_line.setdefault((other.path, other.number), other)
    doubtful = [place for place in unconfirmed if (place.path, place.number) not in by_line]
    return Learned([by_line[key] for key in sorted(by_line)], doubtful)


def _changed_places(
    repo: Repository, releases: Sequence[Released], paths: Collection[str] = ()
) -> list[Place]:
    """The lines in which the last release replaced an earlier version with its own."""
    if len(releases) < 2:
        return []
    *earlier, last = releases
    texts = {spelling.write(last.version).encode() for spelling in SPELLINGS}
    has_version = re.compile(b"|".join(map(re.escape, texts))).search
    places: list[Place] = []
    for patch in text_patches(repo, earlier[-1].commit, last.commit, paths):
        path = patch.change.path
        if patch.change.status != "M" or is_vendored(path) or is_release_note(path):
            continue
        for hunk in patch.hunks:
            if hunk.removed and any(map(has_version, hunk.added)):
                places += _places_in_hunk(path, hunk, last.version, [each.version for each in earlier])
    return places


def _places_in_hunk(path: str, hunk: Hunk, version: Version, earlier: Sequence[Version]) -> Iterator[Place]:
    removed = set(map(as_line, hunk.removed))
    for number, line in enumerate(map(as_line, hunk.added), hunk.new_start):
        if len(line) > MAX_LINE_LENGTH or line in removed:
            continue
        template = Template.of(line, version)
        if template.spellings and any(template.fill(each) in removed for each in earlier):
            yield Place(path, number, line, template)


def _set_together(
    repo: Repository,
    releases: Sequence[Released],
    certain: Sequence[Place],
    others: Sequence[Place],
    declared: Sequence[Place],
) -> list[Place]:
    """Those `others` that a bump commit wrote. A pick that is squashed into it may update a dependency."""
    paths = {place.path for place in certain}
    shas = repo.commits_touching(paths, releases[-1].commit, releases[-2].commit)[:_MAX_COMMITS]
    copies = Counter((place.path, place.line) for place in (*certain, *others))
    together = []
    for sha, patches in repo.patches(shas).items():
        added: Counter[tuple[str, str]] = Counter()
        for patch in patches:
            added.update((patch.change.path, as_line(line)) for line in patch.added)
        written = {line for line in added if added[line] >= copies[line]}  # equal lines cannot be told apart
        if not any((place.path, place.line) in written for place in certain):
            continue
        message = repo.commit(sha).message
        has_picks = bool(marks.picked_from(message) or marks.table_rows(message))
        for place in others:
            may_be_pin = place not in declared and _may_pin_dependencies(place.path)
            if (place.path, place.line) in written and not (has_picks and may_be_pin):
                together.append(place)
    return together


def _is_about_the_project(path: str) -> bool:
    """Examples and manuals install the project itself, and are often updated in a commit of their own."""
    return bool(_EXAMPLE.match(path)) or (path.endswith((".md", ".rst")) and bool(_MANUAL.match(path)))


def _may_pin_dependencies(path: str) -> bool:
    return lists_dependencies(path) or is_lock_file(path)


def _other_parts(place: Place, lines: Sequence[str], version: Version) -> Iterator[Place]:
    """The rest of a version that is split over several lines. A patch release does not change those."""
    first = max(place.number - _NEARBY_LINES, 1)
    for number, line in enumerate(lines[first - 1 : place.number + _NEARBY_LINES], first):
        template = Template.of(line[:MAX_LINE_LENGTH], version)
        if template.has_part and template.fill(version) == line:
            yield Place(place.path, number, line, template)
        elif STAGE_KEY.match(line[:MAX_LINE_LENGTH]) and version.is_plain:
            yield Place(place.path, number, line, Template((line,)))
