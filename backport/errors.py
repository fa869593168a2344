"""Errors that a user can act on, exit codes, and keeping secrets out of messages."""

import re
from collections.abc import Iterable
from enum import IntEnum
from http import HTTPStatus


class Exit(IntEnum):
    """The exit codes of the command line."""

    DONE = 0
    PERSON = 1  # a person must act, for example on a conflict
    USAGE = 2  # wrong usage, config or input; nothing was written
    OUTSIDE = 3  # git, GitHub or the machine failed
    PENDING = 4  # checks are still running


_WORST_FIRST = (Exit.OUTSIDE, Exit.PERSON, Exit.USAGE, Exit.PENDING)


def worst(codes: Iterable[Exit]) -> Exit:
    """The exit code of a run with mixed outcomes."""
    seen = set(codes)
    for code in _WORST_FIRST:
        if code in seen:
            return code
    return Exit.DONE


_secrets: set[str] = set()
_MIN_SECRET_LENGTH = 8  # a shorter text is not a token, and hiding it would damage ordinary words
_MAX_EXCERPT = 2000  # characters: about a screen
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,400}@")  # the `user:password@` of a URL


def keep_secret(secret: str) -> None:
    """Have `hide_secrets` and `redact` hide this text from now on."""
    if len(secret) >= _MIN_SECRET_LENGTH:
        _secrets.add(secret)


def hide_secrets(text: str) -> str:
    """Replace each text that was given to `keep_secret` with `***`."""
    for secret in _secrets:
        text = text.replace(secret, "***")
    return text


def redact(text: str) -> str:
    """Hide the secrets, and the credentials in any URL."""
    return _URL_CREDENTIALS.sub("***@", hide_secrets(text))


def excerpt(output: str) -> str:
    """What a program or server said, for a message. Of a long text, the start and the end are kept."""
    text = redact(output).strip()  # first, because half a token would not be recognised
    if len(text) <= _MAX_EXCERPT:
        return text or "no message"
    half = _MAX_EXCERPT // 2
    return f"{text[:half]} ... {text[-half:]}"


class BackportError(Exception):
    """An expected failure. `message` names the cause, `hint` the next step, and `code` the exit code."""

    code = Exit.OUTSIDE

    def __init__(self, message: str, hint: str) -> None:
        self.message = redact(message)
        self.hint = redact(hint)
        super().__init__(self.message)

    def to_json(self) -> dict[str, str]:
        return {"message": self.message, "hint": self.hint}


class UsageError(BackportError):
    """Wrong usage, config or input. Nothing was written."""

    code = Exit.USAGE


class NeedsPerson(BackportError):
    """The run stopped, because continuing needs a decision or would lose someone's work."""

    code = Exit.PERSON


class GitError(BackportError):
    """Git failed."""


class HubError(BackportError):
    """GitHub failed or refused. `status` is the HTTP status, or 0 when no answer came."""

    def __init__(self, message: str, hint: str, status: int = 0) -> None:
        super().__init__(message, hint)
        self.status = status

    @property
    def final(self) -> bool:
        """Whether GitHub rejected the request itself, so that a retry would not help."""
        return self.status in (
            HTTPStatus.FORBIDDEN,
            HTTPStatus.NOT_FOUND,
            HTTPStatus.GONE,
            HTTPStatus.UNPROCESSABLE_ENTITY,
        )
