"""Region rules for lists, such as a changelog or imports: only the pick's own entries are carried over."""

import re
from collections.abc import Callable

from backport.conflicts.edits import Lines, diff
from backport.conflicts.formats.imports import is_import
from backport.conflicts.regions import Region
from backport.conflicts.resolvers.line_rules import inserted_lines
from backport.conflicts.resolvers.protocol import RegionResolution

LineKey = Callable[[bytes], bytes]

# A file name such as CHANGELOG.md, NEWS or AUTHORS.
_CHANGELOG_PATH = r"(?i)(?:^|/)(?:change(?:log|s)|news|history|release.?notes|authors|contributors)[^/]*$"


def changelog_entries(path: str, region: Region) -> RegionResolution | None:
    """The pick adds to a changelog: put its entries next to the release's, without the source's others."""
    if not re.search(_CHANGELOG_PATH, path):
        return None
    edits = diff(region.base, region.theirs)
    if not all(edit.is_insertion for edit in edits):
        return None
    added = inserted_lines(edits, region.theirs)
    added_on_top = region.base and edits[-1].start == 0
    lines = added + region.ours if added_on_top else region.ours + added
    return RegionResolution(lines, "changelog entries")


def import_list(path: str, region: Region) -> RegionResolution | None:
    """The region has only imports: make the pick's additions and removals."""
    for line in region.base + region.ours + region.theirs:
        if line.strip() and not is_import(path, line if path.endswith(".go") else line.lstrip()):
            return None
    if not b"".join(region.base + region.theirs).strip():
        return None
    merged = merge_entries(region, name_of=bytes.strip, sort_key=_import_sort_key)
    if merged is None:
        return None
    return RegionResolution(merged, "import list")


def merge_entries(region: Region, name_of: LineKey, sort_key: LineKey) -> Lines | None:
    """Treat each line as a named entry, and apply the pick's additions, changes and removals to ours.

    None if a side has two entries of the same name.
    """
    base = _by_name(region.base, name_of)
    ours = _by_name(region.ours, name_of)
    theirs = _by_name(region.theirs, name_of)
    if base is None or ours is None or theirs is None:
        return None
    removed = base.keys() - theirs.keys()
    added_or_changed = {name: line for name, line in theirs.items() if base.get(name) != line}
    merged = []
    for line in region.ours:
        if name_of(line) not in removed:
            merged.append(added_or_changed.get(name_of(line), line))
    for name, line in added_or_changed.items():
        if name not in ours:
            merged.insert(_position_for(line, region.theirs, merged, name_of, sort_key), line)
    return merged


def _by_name(lines: Lines, name_of: LineKey) -> dict[bytes, bytes] | None:
    """The lines that are not blank. None if two have the same name."""
    entries = [line for line in lines if line.strip()]
    by_name = {name_of(line): line for line in entries}
    return by_name if len(by_name) == len(entries) else None


def _position_for(line: bytes, theirs: Lines, merged: Lines, name_of: LineKey, sort_key: LineKey) -> int:
    """Where a new entry goes: between its nearest neighbours from the pick's side, and there in order."""
    names = [name_of(entry) if entry.strip() else None for entry in merged]
    index = theirs.index(line)
    earlier = [name for name in map(name_of, theirs[:index]) if name in names]
    later = [name for name in map(name_of, theirs[index + 1 :]) if name in names]
    position = names.index(earlier[-1]) + 1 if earlier else 0
    limit = names.index(later[0]) if later else len(merged)
    while position < limit and merged[position].strip() and sort_key(merged[position]) < sort_key(line):
        position += 1
    return position


def _import_sort_key(line: bytes) -> bytes:
    """Go sorts imports by their quoted path, and ignores an alias before it."""
    return line.partition(b'"')[2] or line
