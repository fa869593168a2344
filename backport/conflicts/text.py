"""A proposal for one text file."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from typing import NamedTuple

from backport.conflicts import pins, regions, rules
from backport.conflicts.edits import diff, is_text, split_lines
from backport.conflicts.names import words
from backport.git import Repository

MAX_BYTES = 2 << 20
_MARKER = re.compile(rb"^(?:<{7,}|>{7,})(?: |\r?$)", re.M)
_PARSERS: dict[str, Callable[[bytes], object]] = {
    "py": ast.parse,
    "pyi": ast.parse,
    "json": json.loads,
    "toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
}

_RULES = (  # the first that fits is used
    rules.spacing,
    pins.checksums,
    rules.changelog,
    rules.distinct_lines,
    rules.distinct_words,
    pins.versions,
    rules.imports,
    rules.overlapping_lines,
)


class Resolved(NamedTuple):
    data: bytes
    rules: list[str]
    sure: bool


def resolve(repo: Repository, path: str, base: bytes, ours: bytes, theirs: bytes) -> Resolved | None:
    sides = (base, ours, theirs)
    if not all(is_text(side) and len(side) <= MAX_BYTES for side in sides):
        return None
    used = []
    ends = [_line_end(side) for side in sides]
    if None not in ends and len(set(ends)) > 1:
        used.append("line ends")
        sides = (base.replace(b"\r\n", b"\n"), ours.replace(b"\r\n", b"\n"), theirs.replace(b"\r\n", b"\n"))
    # Git ends each side of a region with a line end, so a missing last one is merged apart.
    open_ended = [bool(side) and not side.endswith(b"\n") for side in sides]
    parts = regions.split(repo, *(side + b"\n" * bare for side, bare in zip(sides, open_ended, strict=True)))
    if parts is None:
        return None
    data, sure = b"", True
    for part in parts:
        if isinstance(part, bytes):
            data += part
        elif settled := _settle(path, part):
            data += b"".join(settled.lines)
            used.append(settled.rule)
            sure &= settled.sure
        else:
            return None
    if open_ended[2 if open_ended[0] == open_ended[1] else 1]:
        data = data.removesuffix(b"\n")
    if "line ends" in used and ends[2 if ends[0] == ends[1] else 1] == b"\r\n":
        data = data.replace(b"\n", b"\r\n")
    strangers = words(data) & (words(base) - words(ours))  # these lean on what only the source has
    # The more of a file a pick changes, the likelier that a person has to adapt some of it.
    lone = len(parts) == 1 or (
        len(parts) == 3 and len(diff(split_lines(sides[0]), split_lines(sides[2]))) == 1
    )
    sure &= lone and not strangers
    return Resolved(data, list(dict.fromkeys(used)) or ["lines aligned otherwise"], sure)


def _settle(path: str, region: regions.Region) -> rules.Settled | None:
    return next((found for rule in _RULES if (found := rule(path, region))), None)


def trimmed(data: bytes) -> list[bytes]:
    return [line.rstrip() for line in data.rstrip().split(b"\n")]


def _line_end(data: bytes) -> bytes | None:
    """None when they are mixed."""
    windows = data.count(b"\r\n")
    return b"\n" if not windows else b"\r\n" if windows == data.count(b"\n") else None


def is_sound(path: str, data: bytes, ours: bytes) -> bool:
    """No conflict markers, and it parses. What the release's version fails too is not held against it."""
    if len(_MARKER.findall(data)) > len(_MARKER.findall(ours)):
        return False
    return _parses(path, data) or not _parses(path, ours)


def _parses(path: str, data: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            _PARSERS.get(path.rpartition(".")[2], len)(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
