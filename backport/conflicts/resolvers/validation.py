"""Rejects a proposed file that has conflict markers or does not parse."""

import ast
import json
import tomllib
import warnings
from collections.abc import Callable

from backport.conflicts.markers import has_new_markers

_PARSERS: dict[str, Callable[[bytes], object]] = {  # by suffix
    "py": ast.parse,
    "pyi": ast.parse,
    "json": json.loads,
    "toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
}


def is_valid(path: str, proposed: bytes, on_release: bytes, picked: bytes) -> bool:
    """Whether a proposed file is free of such faults, apart from those that the release's version has."""
    if has_new_markers(proposed, on_release, picked):
        return False
    return _parses(path, proposed) or not _parses(path, on_release)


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
