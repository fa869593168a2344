"""Finds and parses the config file, and explains the mistakes in it."""

import dataclasses
import difflib
import re
import tomllib
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from backport.config.root import Config
from backport.errors import UsageError
from backport.text.files import UNREADABLE

OWN_FILE = ".github/backport.toml"
SHARED_FILE = "config.toml"  # other programs use this name too
# A table header that starts with our name, such as `[backport]` or `[[backport.ci.rules]]`.
_OUR_TABLE = re.compile(r"""^[ \t]*\[{1,2}[ \t]*["']?backport["']?[ \t]*[.\]]""", re.M)


class ConfigFile(NamedTuple):
    """A config, and the name of the file that it came from."""

    config: Config
    name: str


class _SpelledFloat(float):
    """A TOML float that remembers its spelling, so that a hint about `1.20` does not say `1.2`."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def find_config(read: Callable[[str], str | None], place: str = "") -> ConfigFile | None:
    """The config, or None if there is none.

    `read` gives a file's text, or None for a missing file. In messages, `place` precedes the file's name.
    """
    text = read(OWN_FILE)
    if text is not None:
        return open_config(text, place + OWN_FILE)
    try:
        text = read(SHARED_FILE)
    except UsageError:
        return None  # some other program's file
    if text and _OUR_TABLE.search(text):
        return open_config(text, place + SHARED_FILE)
    return None


def open_config(text: str, name: str) -> ConfigFile:
    """A character in another encoding does no harm in a comment, but would change what a setting means."""
    config = parse_config(text, name)
    if UNREADABLE in str(config):
        raise UsageError(f"{name} has a setting with a character that is not in UTF-8.", "Save it as UTF-8.")
    return ConfigFile(config, name)


def parse_config(text: str, name: str) -> Config:
    """Parse and validate the text of the file `name`. Its `[backport]` header is optional."""
    from pydantic import ValidationError  # slow to import, and many projects have no config

    document = _parse_toml(text, name)
    has_header = "backport" in document
    if has_header and name.endswith(OWN_FILE):
        _reject_keys_outside_our_table(document, name)
    try:
        return _validator()(document.get("backport", document))
    except ValidationError as error:
        raise _explain(error.errors()[0], name, has_header) from None


@cache
def _validator() -> Callable[[object], Config]:
    from pydantic import TypeAdapter

    return TypeAdapter(Config).validate_python


def _parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=_SpelledFloat)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = 'Put text in straight quotes, as in release = "1.20", and a regex in single quotes.'
        raise UsageError(f"{name} is not valid TOML: {error}.", hint) from None


def _reject_keys_outside_our_table(document: Mapping[str, Any], name: str) -> None:
    outside = document.keys() - {"backport"}
    if outside:
        key = min(outside)
        raise UsageError(
            f"{name}: `{key}` is outside the [backport] table.",
            f"Move it below the line [backport]; a table is written [backport.{key}].",
        )


def _explain(error: Mapping[str, Any], name: str, has_header: bool) -> UsageError:
    """Turn one of pydantic's errors into a message and a hint."""
    path = [part for part in error["loc"] if isinstance(part, str)]  # without list indexes
    if error["type"] == "string_type" and path[-1:] == ["str"]:  # the key takes text or a list
        path.pop()
    key = ".".join(["backport", *path] if has_header else path)
    value = error["input"]
    spelling = getattr(value, "spelling", value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)

    if error["type"] == "unexpected_keyword_argument":
        return UsageError(f"{name}: unknown key `{key}`.", _hint_for_unknown_key(path))
    if error["type"] == "string_type" and is_number:
        in_list = isinstance(error["loc"][-1], int)
        fix = f'"{spelling}"' if in_list else f'{path[-1]} = "{spelling}"'
        message = f"{name}: `{key}` has the number {spelling}, and needs text."
        return UsageError(message, f"Put it in quotes: {fix}")
    if error["type"] == "list_type":
        return UsageError(f"{name}: `{key}` needs a list.", f'Write {path[-1]} = ["{spelling}"]')
    problem = error["msg"].removeprefix("Value error, ")
    message = f"{name}: in `{key or 'backport'}`: {problem}."
    return UsageError(message, "Correct it; docs/config.md lists the keys.")


def _hint_for_unknown_key(path: Sequence[str]) -> str:
    known = _keys_of_table(path[:-1])
    similar = difflib.get_close_matches(path[-1].lower(), known, 1)
    if similar:
        return f"Did you mean `{similar[0]}`?"
    return f"Remove it. The keys here are: {', '.join(known)}."


def _keys_of_table(path: Sequence[str]) -> list[str]:
    """The keys that the table at this path accepts."""
    kind: Any = Config
    for part in path:
        if dataclasses.is_dataclass(kind):
            kind = typing.get_type_hints(kind).get(part)
        else:
            kind = typing.get_args(kind)[-1]  # a dict, in which the user chooses the key
        if typing.get_origin(kind) is list:
            kind = typing.get_args(kind)[0]
    if not dataclasses.is_dataclass(kind):
        return []
    return [field.name for field in dataclasses.fields(kind)]
