"""Learns from earlier releases where the version lives, and which development version follows a release.

The version's lines are those that followed it from one release to the next. They are then found again in a
later tree.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from backport.conflicts.formats.pins import is_lock_file, is_vendored, lists_dependencies
from backport.git import Repository
from backport.git.diffs import Hunk
from backport.git.repository import RECENT_COMMITS
from backport.kinds import Role, role
from backport.model import Commit, CommitId, TreeId
from backport.shipping.version.declarations import is_first_declaration
from backport.shipping.version.places import (
    FULL,
    SPELLINGS,
    STAGE_KEY,
    Place,
    Template,
    Version,
    as_line,
    read_lines,
    text_patches,
)
from backport.tags import Tag
from backport.text import marks
from backport.text.files import MAX_LINE_LENGTH

_EXAMPLE = re.compile(r"(?:examples?|samples?)/", re.I)
_MANUAL = re.compile(r"docs?/|README", re.I)
NEARBY_LINES = 4  # a split version has up to five lines: four numbers and a suffix

_NAME = re.compile(r"\b(?!version\b)[a-z][\w-]{2,}", re.I)

RECENT_RELEASES = 3  # that are learned from: two steps show a habit, and older ones may have another
_FIRST_COMMITS = 5  # after a tag, in which the development version is expected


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
    repeated = {(place.path, _shape(place)) for place in earlier}
    tree = repo.tree_of(releases[-1].commit)
    lines = {place.path: read_lines(repo, tree, place.path) for place in found}

    found = [place for place in found if not _is_in_a_list(place, lines[place.path])]
    declared = [place for place in found if is_first_declaration(place.path, place.number, lines[place.path])]
    top = min((place.path.count("/") for place in declared), default=0)

    certain = []
    unconfirmed = []
    for place in found:
        is_repeated = (place.path, _shape(place)) in repeated
        # A declaration that is deeper than another may be that of bundled code.
        is_main_declaration = place in declared and place.path.count("/") == top
        if is_repeated or is_main_declaration or _is_about_the_project(place.path):
            certain.append(place)
        else:
            unconfirmed.append(place)
    if not certain:
        certain = [place for place in unconfirmed if not may_pin_dependencies(place.path)]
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
    for patch in text_patches(repo, earlier[-1].commit, last.commit, frozenset(paths)):
        path = patch.change.path
        if patch.change.status != "M" or is_vendored(path) or role(path) is Role.NOTE:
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
        olds = [(old, template.refitted(old)) for old in removed] if template.spellings else []
        if any(fitted and _states_earlier(old, fitted, version, earlier) for old, fitted in olds):
            yield Place(path, number, line, template)


def _states_earlier(line: str, template: Template, version: Version, earlier: Sequence[Version]) -> bool:
    """A line may have missed some releases, and have an older patch than any of the `earlier`."""
    values = template.read(line) if template.spellings == (FULL,) else None
    stated = Version.parse(values[0]) if values else None
    if stated and stated.numbers[:2] == version.numbers[:2] and stated.numbers < version.numbers:
        return True
    return any(template.fill(each) == line for each in earlier)


def _set_together(
    repo: Repository,
    releases: Sequence[Released],
    certain: Sequence[Place],
    others: Sequence[Place],
    declared: Sequence[Place],
) -> list[Place]:
    """Those `others` that a bump commit wrote. A pick that is squashed into it may update a dependency."""
    paths = {place.path for place in certain}
    shas = repo.commits_touching(paths, releases[-1].commit, releases[-2].commit)[:RECENT_COMMITS]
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
            may_be_pin = place not in declared and may_pin_dependencies(place.path)
            if (place.path, place.line) in written and not (has_picks and may_be_pin):
                together.append(place)
    return together


def _is_in_a_list(place: Place, lines: Sequence[str]) -> bool:
    """Whether each release has such a line, with its own date or number. The old ones must stay."""
    if _shape(place) == place.template:
        return False
    versions = {alike.read(line) for line in lines if (alike := place.template.refitted(line))}
    return len(versions) > 1


def _shape(place: Place) -> Template:
    return place.template._replace(texts=tuple(re.sub(r"\d+", "", text) for text in place.template.texts))


def _is_about_the_project(path: str) -> bool:
    """Examples and manuals install the project itself, and are often updated in a commit of their own."""
    return bool(_EXAMPLE.match(path)) or (path.endswith((".md", ".rst")) and bool(_MANUAL.match(path)))


def may_pin_dependencies(path: str) -> bool:
    return lists_dependencies(path) or is_lock_file(path)


def _other_parts(place: Place, lines: Sequence[str], version: Version) -> Iterator[Place]:
    """The rest of a version that is split over several lines. A patch release does not change those."""
    first = max(place.number - NEARBY_LINES, 1)
    for number, line in enumerate(lines[first - 1 : place.number + NEARBY_LINES], first):
        template = Template.of(line[:MAX_LINE_LENGTH], version)
        if template.has_part and template.fill(version) == line:
            yield Place(place.path, number, line, template)
        elif STAGE_KEY.match(line[:MAX_LINE_LENGTH]) and version.is_plain:
            yield Place(place.path, number, line, Template((line,)))


def follow_places(
    repo: Repository, places: Sequence[Place], old: TreeId, new: TreeId, near: Sequence[Version]
) -> tuple[list[Place], list[Place]]:
    """The places as they stand in `new`, and those that are gone. `near` has the versions to expect there."""
    paths = list(dict.fromkeys(place.path for place in places))
    if not paths:
        return [], []
    hunks = {patch.change.path: patch.hunks for patch in text_patches(repo, old, new, frozenset(paths))}
    lines = {path: read_lines(repo, new, path) for path in paths}
    found: dict[tuple[str, int], Place] = {}
    lost = []
    for place in places:
        file_lines = lines[place.path]
        numbers = follow_line(place, hunks.get(place.path, []))
        if _NAME.search("".join(place.template.texts)) and not place.template.has_part:
            numbers += _copies(place, file_lines)
        moved = [place._replace(number=number, line=file_lines[number - 1]) for number in numbers]
        moved = [each._replace(template=each.template.refitted(each.line) or each.template) for each in moved]
        moved = [each for each in moved if _is_plausible(each, file_lines, near)]
        found.update(((each.path, each.number), each) for each in moved)
        if not moved:
            lost.append(place)
    return [found[key] for key in sorted(found)], lost


def follow_line(place: Place, hunks: Sequence[Hunk]) -> list[int]:
    """The line's number after these changes. If it was rewritten, those of the new lines that fit."""
    shift = 0
    for hunk in hunks:
        first = hunk.old_start if hunk.removed else hunk.old_start + 1
        if place.number < first:
            break
        if place.number < first + len(hunk.removed):
            added = enumerate(map(as_line, hunk.added), hunk.new_start)
            return [number for number, line in added if place.template.fits(line)]
        shift += len(hunk.added) - len(hunk.removed)
    return [place.number + shift]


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
