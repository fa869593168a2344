"""The JSON document of `--json`."""

import json
import re

from backport.model import Json

SCHEMA = 1
_SURROGATE = re.compile("[\ud800-\udfff]")


def valid(text: str) -> str:
    """The text with U+FFFD for each byte that was not UTF-8."""
    return _SURROGATE.sub("\ufffd", text)


def _cleaned(value: object) -> object:
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(inner) for key, inner in value.items()}
    return list(map(_cleaned, value)) if isinstance(value, list | tuple) else value


def document(content: Json, indent: int | None = 2) -> str:
    """ASCII, and with nothing that a workflow runner would take for a command."""
    return json.dumps(_cleaned({"schema": SCHEMA, **content}), indent=indent).replace("##[", "#\\u0023[")
