"""Recognises the lines that declare a project's own version, as opposed to that of a dependency."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from backport.conflicts.edits import Lines
from backport.kinds import is_product
from backport.text.files import MAX_LINE_LENGTH

Line = tuple[int, ...]  # the numbers of a release line. Empty if they are not known.

_VERSION_FILE = r"(?i)(?:^|/)(?:\w*_)?version_*(?:\.\w+){0,2}$"  # VERSION, _version.py, version.h.in
_BARE_VERSION = rb"\s*v?\d+(?:\.\d+)+\S*\s*"
_PART = rb"(?:major|minor|patch|micro|tiny|pre|suffix|base|info|string|number)"
_KEYWORDS = rb"(?:(?:export|const|var|let|pub|public|static|final|String|\#\s*define)\s+)*"
_VALUE = rb"""(?:["']?\s*(?::\s*[\w&]+\s*=|[:?]?=|:|>)\s*|"\s+value=|\s+)[(\["']*(?:v?\d|(?<=["'])[\w$])"""
# Such as `version = "1.2"`, `"version": "1.2"`, `<version>1.2` or `<property name="version-minor" value="2"`.
_DECLARATION = rb"""(?ix) \s* %b (?:<property\ name="|set\s*\(\s*|[<"'])?
    _* (?:(?:project|package|app|release)[._-]?)? version (?:[._-]?%b)? _* %b""" % (_KEYWORDS, _PART, _VALUE)
_IN_VERSION_FILE = rb"(?i)\s*%b\w*(?:version|%b)\w*%b" % (_KEYWORDS, _PART, _VALUE)
_BUILD_SYSTEM_CALL = rb"(?i)\s*(?:AC_INIT\(.*\d\.\d|project\s*\(.*\bversion\b)"
_NUMBER = rb"\d+"
_DOTTED = rb"\d+(?:\.\d+)+"
_STAGE = rb"(?i)(?<![a-z])(?:alpha|beta|rc|dev|snapshot)(?![a-z])"
_NESTED = rb" {5}|\t\s"  # a `version` below the first level of indentation belongs to something else


def is_version_line(path: str, line: bytes) -> bool:
    if len(line) > MAX_LINE_LENGTH or not is_product(path):
        return False
    if re.search(_VERSION_FILE, path):
        return bool(re.fullmatch(_BARE_VERSION, line) or re.match(_IN_VERSION_FILE, line))
    nested = rb"\s" if path.endswith((".yml", ".yaml", ".py", ".sh")) else _NESTED
    is_at_top_level = not re.match(nested, line) or path.endswith("setup.py")
    return is_at_top_level and _declares_version(line)


def changes_version(path: str, old: Lines, new: Lines, line: Line) -> bool:
    """Whether a file declared the version of the release `line`, and now declares another one or none."""
    before = [each for each in old if is_version_line(path, each)]
    after = [each for each in new if is_version_line(path, each)]
    changed = [each for each in before if each not in after]
    is_split = not any(re.search(_DOTTED, each) for each in changed)
    return _is_of(line, before if is_split else changed) and _version_in(before) != _version_in(after)


def is_version_bump(lines: Mapping[tuple[str, bytes], int], line: Line) -> bool:
    """Whether a change sets the version and no more. `lines` has the net count of each path and line.

    Other lines may have the old or the new version, replace such a line, or change only in their numbers.
    """
    declarations = [text for path, text in lines if is_version_line(path, text)]
    versions = set(re.findall(_DOTTED, b"\n".join(declarations)))
    if not declarations or (versions and not _is_of(line, declarations)):
        return False
    shapes: Counter[tuple[str, bytes]] = Counter()
    with_version: Counter[str] = Counter()
    for (path, text), count in lines.items():
        if text in declarations or any(version in text for version in versions):
            with_version[path] += count
        else:
            shapes[path, re.sub(_NUMBER, b"", text)] += count
    others = Counter(path for (path, _), count in shapes.items() for _ in range(abs(count)))
    return all(count <= abs(with_version[path]) for path, count in others.items())


def sets_version_in(title: str, lines: Mapping[tuple[str, bytes], int]) -> bool:
    """Whether a change sets the project's version to one that its title states."""
    stated = re.findall(_DOTTED, title.encode(errors="replace"))
    added = [text for (path, text), count in lines.items() if count > 0 and is_version_line(path, text)]
    return any(version in stated for version in re.findall(_DOTTED, b"\n".join(added)))


def _is_of(line: Line, declarations: Lines) -> bool:
    """Whether they state a version of this release line, or the next to it. Others are a dependency's."""
    numbers = [int(number[:9]) for number in re.findall(_NUMBER, b" ".join(declarations))]
    if len(line) < 2:
        return bool(numbers) and (not line or line[0] in numbers)
    return any(major == line[0] and abs(minor - line[1]) <= 1 for major, minor in pairwise(numbers))


def _declares_version(line: bytes) -> bool:
    if re.match(_BUILD_SYSTEM_CALL, line):
        return True
    if not re.match(_DECLARATION, line):
        return False
    # A single number, as in `version: 2`, is that of a file format.
    return bool(re.search(rb"\d[.,] ?\d", line) or re.search(rb"(?i)" + _PART, line))


def _version_in(declarations: Lines) -> tuple[list[bytes], set[bytes]]:
    """Their numbers, and words such as `beta`."""
    text = b"".join(declarations)
    return re.findall(_NUMBER, text), set(re.findall(_STAGE, text.lower()))
