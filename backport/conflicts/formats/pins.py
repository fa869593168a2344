"""Pins: lines that give the version of a dependency, and the order of such versions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from backport.kinds import Role, role

_ANY_VERSION = rb"""(?x)
      (?<![\w.]) v?\d+ (?:\.\w+)+ (?:[-+][\w.+-]+)?     # 1.2, v1.2.3-rc.1
    | (?<=@) (?:[0-9a-f]{40}|v\d+)\b (?:[ ]+\#.*)?      # an action's `@v4`, or `@SHA` with its comment
"""
# In other files `1.5` is a number. These are versions anywhere: `v1.2` and `1.2.3`.
_PLAIN_VERSION = rb"(?<![\w.])(?:v\d+|\d+\.\d+(?=\.\d))(?:\.\w+)+(?:[-+][\w.+-]+)?"
_NUMBERS = r"(?<!\w)(?![\da-f]{40})v?(\d+(?:\.\d+)*)(\S*)"  # with what follows them; a SHA has none
_GO_PSEUDO_VERSION = r"(?:-0\.|-|(\.0\.))(\d{14})-[0-9a-f]+"  # the time and the id of a commit
# Files that are no manifests by their role, but often have pins too.
_OTHER_FILES_WITH_PINS = r"""(?x) (?:^|/) (?:
      modules\.txt | requirements/[^/]+ | setup\.(?:py|cfg) | tox\.ini | deps\.txt | (?:build|ivy)\.xml
    | [^/]*\.props | [^/]*Dockerfile[^/]* | Vagrantfile | [^/]*\.ya?ml | [^/]*[-_.]version | versions?\.[^/]+
)$"""


def lists_dependencies(path: str) -> bool:
    """Whether a file may pin dependencies, each on a line with its name."""
    may_have_pins = role(path) is Role.MANIFEST or bool(re.search(_OTHER_FILES_WITH_PINS, path))
    return may_have_pins and not is_lock_file(path)


def is_lock_file(path: str) -> bool:
    return role(path) is Role.LOCK


def is_vendored(path: str) -> bool:
    return role(path) is Role.VENDOR


def versions_in(path: str, line: bytes) -> list[bytes]:
    """The versions in a line. It is a pin if it has any."""
    return re.findall(_version_pattern(path), line)


def pinned(path: str, line: bytes) -> bytes:
    """What a line pins: the line without its versions, and without a comment like `// indirect`."""
    return re.sub(_version_pattern(path), b"", line).partition(b" //")[0].strip()


def compare_pins(path: str, one: bytes, other: bytes) -> int | None:
    """Negative if one line has an older version than the other, 0 for the same. None if we cannot tell."""
    pairs = zip(versions_in(path, one), versions_in(path, other), strict=False)
    orders = {compare_versions(*(each.decode(errors="replace") for each in pair)) for pair in pairs} - {0}
    if len(orders) > 1:  # such as a range, of which one end rises and the other falls
        return None
    return orders.pop() if orders else 0


def newer(path: str, one: bytes, other: bytes) -> bytes | None:
    """The pin with the newer version. None if we cannot tell."""
    order = compare_pins(path, one, other)
    if order is None:
        return None
    return one if order > 0 else other


def compare_versions(one: str, other: str) -> int | None:
    """Negative if one version is older than the other, 0 for the same. None if we cannot tell.

    Every scheme orders by the leading numbers first. Only where those are equal must the rest be understood.
    """
    from packaging.version import Version

    if one == other:
        return 0
    first, second = re.search(_NUMBERS, one), re.search(_NUMBERS, other)
    if not first or not second:
        return None
    try:
        left, right = Version(first[1]), Version(second[1])
        if left == right:
            left, right = (Version(each[1] + _as_pep_440(each[2])) for each in (first, second))
    except ValueError:
        return None
    return (left > right) - (left < right)


def _as_pep_440(suffix: str) -> str:
    """What follows a version's numbers, spelled so that `packaging` orders it rightly. Raises ValueError."""
    if re.fullmatch(r"-\d+", suffix):
        raise ValueError("1.0-1 comes before 1.0 in semver, and after it in Python and Debian")
    # A Go pseudo-version comes just after the pre-release that it names, or else before all of them.
    return re.sub(_GO_PSEUDO_VERSION, lambda match: (".post" if match[1] else ".dev") + match[2], suffix)


def lowered_pins(
    path: str, base: Sequence[bytes], ours: Sequence[bytes], new: Sequence[bytes]
) -> list[bytes]:
    """The lines of `new` that replace a pin of the release with an older one.

    A version that cannot be ordered counts as older, unless it replaces the same pin as on the source.
    """
    base_lines = set(base)

    def may_lower(line: bytes, replaced: bytes) -> bool:
        order = compare_pins(path, line, replaced)
        return replaced not in base_lines if order is None else order < 0

    replaced_pins = _by_dependency(path, ours, without=set(new))
    lowered = []
    for dependency, lines in _by_dependency(path, new, without=set(ours)).items():
        replaced = replaced_pins[dependency]  # several in `go.sum`, or if a line names nothing
        for index, line in enumerate(lines):
            rivals = [replaced[index]] if len(replaced) == len(lines) else replaced
            if rivals and all(may_lower(line, each) for each in rivals):
                lowered.append(line.strip())
    return lowered


def _by_dependency(path: str, lines: Iterable[bytes], without: set[bytes]) -> dict[bytes, list[bytes]]:
    """Lines by the words before their version and options. Those stay when `a==1.0` becomes `a[x]>=2.0`."""
    groups = defaultdict(list)
    for line in lines:
        if line not in without:
            before_version = re.split(_version_pattern(path), line)[0]
            name = re.split(rb"\b[ =]*[\[{]", before_version)[0]
            groups[b" ".join(re.findall(rb"[^\W_]+", name.lower()))].append(line)
    return groups


def _version_pattern(path: str) -> bytes:
    return _ANY_VERSION if lists_dependencies(path) or is_lock_file(path) else _PLAIN_VERSION
