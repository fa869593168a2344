"""The JSON document that `--json` prints."""

import json
import re

from backport.model import Json

SCHEMA = 1
_SURROGATE = re.compile("[\ud800-\udfff]")  # how Python keeps a byte that was not UTF-8


def valid(text: str) -> str:
    """The text with U+FFFD for each byte that was not UTF-8."""
    return _SURROGATE.sub("\ufffd", text)


def document(content: Json, indent: int | None = 2) -> str:
    """A report as JSON. It is ASCII, and has nothing that a workflow runner would take for a command."""
    text = json.dumps(_with_valid_text({"schema": SCHEMA, **content}), indent=indent)
    return text.replace("##[", "#\\u0023[")


def _with_valid_text(value: object) -> object:
    """A copy of a JSON value, with `valid` applied to every string in it."""
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {_with_valid_text(key): _with_valid_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_valid_text(inner) for inner in value]
    return value
