"""Region rules for version numbers: pins and checksums in dependency files, and the project's own."""

import re
from typing import NamedTuple

from backport.conflicts.formats.pins import (
    MAX_LINE_LENGTH,
    VERSION,
    is_pin,
    lists_dependencies,
    without_versions,
)
from backport.conflicts.formats.version_number import is_version_line
from backport.conflicts.regions import Region
from backport.conflicts.resolvers.list_rules import merge_entries
from backport.conflicts.resolvers.protocol import RegionResolution

_PINNED_SHA = rb"@[0-9a-f]{40}\b"


def version_pins(path: str, region: Region) -> RegionResolution | None:
    """The pick changes only pins: take those, keep the release's other pins, and downgrade none."""
    if not lists_dependencies(path) or not _changes_only_pins(region):
        return None
    base = {without_versions(line): line for line in region.base}
    ours = {without_versions(line): line for line in region.ours}
    their_names = {without_versions(line) for line in region.theirs}
    added = their_names - base.keys()
    removed = base.keys() - their_names
    if added and removed - ours.keys():
        return None  # more than a version changed, in a line that is different on the release

    theirs = []
    for line in region.theirs:
        name = without_versions(line)
        if name in base and (name not in ours or _is_past_upgrade(ours[name], base[name], line)):
            theirs.append(base[name])  # as if the pick had not changed this pin
        else:
            theirs.append(line)
    merged = merge_entries(region._replace(theirs=theirs), name_of=without_versions, sort_key=bytes.strip)
    if merged is None:
        return None
    return RegionResolution(merged, "version pins")


def go_checksums(path: str, region: Region) -> RegionResolution | None:
    """In `go.sum`, make the pick's additions and removals.

    Where the release lacks a line that the pick removes, its newest line for that module goes instead.
    """
    if not path.endswith("go.sum"):
        return None
    removed_by_pick = set(region.base) - set(region.theirs)
    not_on_release = removed_by_pick - set(region.ours)
    newest_on_release = {_subject(line): line for line in region.ours}  # the file is sorted by version
    substitutes = {newest_on_release.get(_subject(line), line) for line in not_on_release}
    removed = removed_by_pick | (substitutes - set(region.theirs))

    kept = [line for line in region.ours if line not in removed]
    added = [line for line in region.theirs if line not in region.base and line not in kept]
    lines = sorted(kept + added, key=_go_sum_order)
    return RegionResolution(lines, "version pins")


def _changes_only_pins(region: Region) -> bool:
    if any(len(line) > MAX_LINE_LENGTH for line in region.base + region.ours + region.theirs):
        return False
    changed = set(region.base) ^ set(region.theirs)
    return all(is_pin(line) for line in changed if line.strip())


def _is_past_upgrade(ours: bytes, base: bytes, theirs: bytes) -> bool:
    """Whether the pick upgrades a pin, and the release has a still newer version."""
    return _version_numbers(ours) > _version_numbers(theirs) > _version_numbers(base)


def _version_numbers(line: bytes) -> list[int]:
    """The numbers in a line's versions, for comparing two of them."""
    without_shas = re.sub(_PINNED_SHA, b" ", line)
    versions = b" ".join(re.findall(VERSION, without_shas))
    return [int(number) for number in re.findall(rb"\d{1,18}", versions)]


class _ChecksumSubject(NamedTuple):
    """What a line of `go.sum` is about. Each version has a line for its code and one for its `go.mod`."""

    module: bytes
    is_go_mod: bool


def _subject(line: bytes) -> _ChecksumSubject:
    return _ChecksumSubject(line.partition(b" ")[0], b"/go.mod " in line)


def _go_sum_order(line: bytes) -> tuple[bytes, list[int]]:
    without_checksum = line.partition(b" h1:")[0]
    return _subject(line).module, _version_numbers(without_checksum)


def release_version(path: str, region: Region) -> RegionResolution | None:
    """The pick changes nothing but the project's version number: the release keeps its own."""
    changed = set(region.base) ^ set(region.theirs)
    if not changed or not all(is_version_line(path, line) for line in changed):
        return None
    if list(map(_without_numbers, region.base)) != list(map(_without_numbers, region.theirs)):
        return None
    return RegionResolution(region.ours, "the release's version number")


def _without_numbers(line: bytes) -> bytes:
    return re.sub(rb"\d", b"", without_versions(line))
