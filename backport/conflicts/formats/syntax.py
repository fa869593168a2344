"""Tells whether a file is well-formed, for the formats that Python can parse by itself."""

import ast
import json
import tomllib
import warnings
from collections.abc import Callable
from xml.parsers import expat


def parses(path: str, data: bytes) -> bool | None:
    """None if there is no parser for such a file."""
    parse = _PARSERS.get(path.rpartition(".")[2].lower())
    if not parse:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(data)
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError, expat.ExpatError):
        return False
    return True


def _parse_toml(data: bytes) -> None:
    tomllib.loads(data.decode("utf-8-sig"))


def _parse_yaml(data: bytes) -> None:
    import yaml

    try:
        for _ in yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        raise ValueError from error


def _parse_xml(data: bytes) -> None:
    expat.ParserCreate().Parse(data, True)


_PARSERS: dict[str, Callable[[bytes], object]] = {  # by suffix
    "py": ast.parse,
    "pyi": ast.parse,
    "json": json.loads,
    "toml": _parse_toml,
    "yaml": _parse_yaml,
    "yml": _parse_yaml,
    "xml": _parse_xml,
}
