"""Rejects a proposed file that has conflict markers or does not parse."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable

_CONFLICT_MARKER = rb"(?m)^(?:<{7,}|>{7,})(?: |\r?$)"
_PARSERS: dict[str, Callable[[bytes], object]] = {  # by suffix
    "py": ast.parse,
    "pyi": ast.parse,
    "json": json.loads,
    "toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
}


def is_valid(path: str, proposed: bytes, on_release: bytes) -> bool:
    """Whether a proposed file is free of such faults, apart from those that the release's version has."""
    if _count_markers(proposed) > _count_markers(on_release):
        return False
    return _parses(path, proposed) or not _parses(path, on_release)


def _count_markers(data: bytes) -> int:
    return len(re.findall(_CONFLICT_MARKER, data))


def _parses(path: str, data: bytes) -> bool:
    """True also for a language that we have no parser for."""
    parse = _PARSERS.get(path.rpartition(".")[2])
    if not parse:
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
