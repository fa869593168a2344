"""Conflicts in the version pins of dependency files."""

import re

from backport.conflicts.regions import Region
from backport.conflicts.rules import Settled, merge_entries

_FILES = re.compile(
    r"""(?:^|/)(?: go\.(?:mod|sum) | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/[^/]+
    | pyproject\.toml | setup\.(?:py|cfg) | tox\.ini | package\.json | Cargo\.toml | Gemfile | pom\.xml
    | deps\.txt | modules\.txt
    | [^/]*\.gradle(?:\.kts)? | [^/]*\.(?:csproj|props) | [^/]*Dockerfile[^/]* | Vagrantfile | [^/]*\.ya?ml
    | [^/]*[-_.]version | versions?\.[^/]+ )$""",
    re.X,
)
_VERSION = re.compile(rb"(?<![\w.])v?\d+(?:\.\w+)+(?:[-+][\w.+-]+)?|(?<=@)(?:[0-9a-f]{40}|v\d+)\b(?: +#.*)?")


def _name(line: bytes) -> bytes:
    return _VERSION.sub(b"", line).partition(b" //")[0].strip()


def _numbers(line: bytes) -> list[int]:
    versions = b" ".join(_VERSION.findall(re.sub(rb"@[0-9a-f]{40}\b", b" ", line)))
    return [int(number) for number in re.findall(rb"\d{1,18}", versions)]


def versions(path: str, region: Region) -> Settled | None:
    """Take the pins that the pick moves, keep the release's other pins, and never move one back."""
    if not _FILES.search(path) or any(len(line) > 500 for side in region for line in side):
        return None
    moved = set(region.base) ^ set(region.theirs)
    if not all(_VERSION.search(line) or not line.strip() for line in moved):
        return None
    ours = {_name(line): line for line in region.ours}
    base = {_name(line): line for line in region.base}
    renamed = base.keys() - {_name(line) for line in region.theirs}
    if renamed - ours.keys() and any(_name(line) not in base for line in region.theirs):
        return None  # more than a version changed, in a line that the release has otherwise
    theirs = []
    for line in region.theirs:
        name = _name(line)
        newer = name in ours and name in base and _numbers(ours[name]) > _numbers(line) > _numbers(base[name])
        theirs.append(base[name] if newer or (name in base and name not in ours) else line)
    merged = merge_entries(region._replace(theirs=theirs), _name, bytes.strip)
    return None if merged is None else Settled(merged, "version pins", False)


def checksums(path: str, region: Region) -> Settled | None:
    """In `go.sum`, a module whose checksum the pick replaces loses the release's newest checksum."""
    if not path.endswith("go.sum"):
        return None
    gone = set(region.base) - set(region.theirs)
    newest = {_module(line): line for line in region.ours}
    gone |= {newest.get(_module(line), line) for line in gone if line not in region.ours} - set(region.theirs)
    kept = [line for line in region.ours if line not in gone]
    added = [line for line in region.theirs if line not in region.base and line not in kept]
    ordered = sorted(kept + added, key=lambda line: (_module(line)[0], _numbers(line.partition(b" h1:")[0])))
    return Settled(ordered, "version pins", set(region.base) - set(region.theirs) <= set(region.ours))


def _module(line: bytes) -> tuple[bytes, bool]:
    return line.partition(b" ")[0], b"/go.mod " in line
