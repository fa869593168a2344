"""Region rules for the pinned versions and checksums in dependency files."""

import re
from typing import NamedTuple

from backport.conflicts.regions import Region
from backport.conflicts.resolvers.list_rules import merge_entries
from backport.conflicts.resolvers.protocol import RegionResolution

_DEPENDENCY_FILE = r"""(?x) (?:^|/) (?:
      go\.(?:mod|sum) | modules\.txt
    | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/[^/]+
    | pyproject\.toml | setup\.(?:py|cfg) | tox\.ini
    | package\.json | Cargo\.toml | Gemfile | pom\.xml | deps\.txt
    | [^/]*\.gradle(?:\.kts)? | [^/]*\.(?:csproj|props)
    | [^/]*Dockerfile[^/]* | Vagrantfile | [^/]*\.ya?ml
    | [^/]*[-_.]version | versions?\.[^/]+
)$"""
_VERSION = rb"""(?x)
      (?<![\w.]) v?\d+ (?:\.\w+)+ (?:[-+][\w.+-]+)?     # 1.2, v1.2.3-rc.1
    | (?<=@) (?:[0-9a-f]{40}|v\d+)\b (?:[ ]+\#.*)?      # an action's `@v4`, or `@SHA` with its comment
"""
_PINNED_SHA = rb"@[0-9a-f]{40}\b"
_MAX_LINE_LENGTH = 500


def version_pins(path: str, region: Region) -> RegionResolution | None:
    """The pick changes only pins: take those, keep the release's other pins, and downgrade none."""
    if not re.search(_DEPENDENCY_FILE, path) or not _changes_only_pins(region):
        return None
    base = {_dependency(line): line for line in region.base}
    ours = {_dependency(line): line for line in region.ours}
    their_names = {_dependency(line) for line in region.theirs}
    added = their_names - base.keys()
    removed = base.keys() - their_names
    if added and removed - ours.keys():
        return None  # more than a version changed, in a line that is different on the release

    theirs = []
    for line in region.theirs:
        name = _dependency(line)
        if name in base and (name not in ours or _is_past_upgrade(ours[name], base[name], line)):
            theirs.append(base[name])  # as if the pick had not changed this pin
        else:
            theirs.append(line)
    merged = merge_entries(region._replace(theirs=theirs), name_of=_dependency, sort_key=bytes.strip)
    if merged is None:
        return None
    return RegionResolution(merged, "version pins", confident=False)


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
    return RegionResolution(lines, "version pins", confident=not not_on_release)


def _changes_only_pins(region: Region) -> bool:
    if any(len(line) > _MAX_LINE_LENGTH for line in region.base + region.ours + region.theirs):
        return False
    changed = set(region.base) ^ set(region.theirs)
    return all(re.search(_VERSION, line) for line in changed if line.strip())


def _is_past_upgrade(ours: bytes, base: bytes, theirs: bytes) -> bool:
    """Whether the pick upgrades a pin, and the release has a still newer version."""
    return _version_numbers(ours) > _version_numbers(theirs) > _version_numbers(base)


def _dependency(line: bytes) -> bytes:
    """What a line pins: the line without its versions, and without a comment like `// indirect`."""
    return re.sub(_VERSION, b"", line).partition(b" //")[0].strip()


def _version_numbers(line: bytes) -> list[int]:
    """The numbers in a line's versions, for comparing two of them."""
    without_shas = re.sub(_PINNED_SHA, b" ", line)
    versions = b" ".join(re.findall(_VERSION, without_shas))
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
