"""Finds the config file, and turns its mistakes into advice."""

import dataclasses
import difflib
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from backport.config.root import Config
from backport.errors import UsageError

OWN_FILE, SHARED_FILE = ".github/backport.toml", "config.toml"
_OUR_TABLE = re.compile(r"""^[ \t]*\[{1,2}[ \t]*["']?backport["']?[ \t]*[.\]]""", re.M)


class _Number(float):
    """A TOML float that remembers its spelling, so that advice about `1.20` does not say `1.2`."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def find_config(read: Callable[[str], str | None], place: str = "") -> tuple[Config, str] | None:
    """The config and its file's name. `read` gives a file's text, or None when there is no such file."""
    if (text := read(OWN_FILE)) is not None:
        return parse_config(text, place + OWN_FILE), place + OWN_FILE
    try:
        text = read(SHARED_FILE)
    except UsageError:
        return None  # some other program's file
    if text and _OUR_TABLE.search(text):
        return parse_config(text, place + SHARED_FILE), place + SHARED_FILE
    return None


def parse_config(text: str, name: str) -> Config:
    import tomllib

    from pydantic import TypeAdapter, ValidationError

    try:
        document = tomllib.loads(text, parse_float=_Number)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = 'Put text in straight quotes, as in release = "1.20", and a regex in single ones.'
        raise UsageError(f"{name} is not valid TOML: {error}.", hint) from None
    if "backport" in document and name.endswith(OWN_FILE) and (stray := sorted(set(document) - {"backport"})):
        raise UsageError(
            f"{name}: `{stray[0]}` stands outside the [backport] table.",
            f"Move it below the line [backport]; a table is written [backport.{stray[0]}].",
        )
    try:
        return TypeAdapter(Config).validate_python(document.get("backport", document))
    except ValidationError as error:
        raise _explain(error.errors()[0], name, "backport" in document) from None


def _explain(error: Mapping[str, Any], name: str, nested: bool) -> UsageError:
    path, value = [part for part in error["loc"] if isinstance(part, str)], error["input"]
    key = ".".join(["backport"] * nested + path)
    shown = getattr(value, "spelling", value)
    if error["type"] == "unexpected_keyword_argument":
        known = _keys(path[:-1])
        close = difflib.get_close_matches(path[-1].lower(), known, 1)
        hint = (
            f"Did you mean `{close[0]}`?" if close else f"Remove it. The keys here are: {', '.join(known)}."
        )
        return UsageError(f"{name}: unknown key `{key}`.", hint)
    if error["type"] == "string_type" and isinstance(value, int | float) and not isinstance(value, bool):
        fix = f'"{shown}"' if isinstance(error["loc"][-1], int) else f'{path[-1]} = "{shown}"'
        return UsageError(
            f"{name}: `{key}` has the number {shown}, and needs text.", f"Put it in quotes: {fix}"
        )
    if error["type"] == "list_type":
        return UsageError(f"{name}: `{key}` needs a list.", f'Write {path[-1]} = ["{shown}"]')
    problem = error["msg"].removeprefix("Value error, ")
    return UsageError(
        f"{name}: in `{key or 'backport'}`: {problem}.", "Correct it; docs/config.md lists the keys."
    )


def _keys(path: Sequence[str]) -> list[str]:
    kind: Any = Config
    for part in path:
        kind = (
            typing.get_type_hints(kind).get(part)
            if dataclasses.is_dataclass(kind)
            else typing.get_args(kind)[-1]
        )
        if typing.get_origin(kind) is list:
            kind = typing.get_args(kind)[0]
    return [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
