"""Saves the requests and replies of a run, so that the stand-in can be compared with GitHub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import urlsplit

from backport.errors import UsageError, hide_secrets
from backport.github.retry import Response

_open_files: list[TextIO] = []


@contextmanager
def recording(path: Path) -> Iterator[None]:
    """While the block runs, write one line of JSON for each request to a new file. It gets no header."""
    try:
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot create {path}: {error.strerror}.", "Name a new file.") from None
    with file:
        _open_files.append(file)
        try:
            yield
        finally:
            _open_files.remove(file)


def record(method: str, url: str, body: object, response: Response) -> None:
    for file in _open_files:
        request = {"method": method, "path": urlsplit(url).path, "request": body}
        reply = {"status": response.status, "reply": _without_tokens(response.data)}
        print(hide_secrets(json.dumps(request | reply)), file=file, flush=True)


def _without_tokens(value: Any) -> Any:
    """A reply can hold a token of its own, such as a repository's `temp_clone_token`."""
    if isinstance(value, dict):
        return {name: "***" if "token" in name else _without_tokens(each) for name, each in value.items()}
    return list(map(_without_tokens, value)) if isinstance(value, list) else value
