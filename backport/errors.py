"""Failures that a user can act on. Each names its cause, the next step and an exit code."""

import re
from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    PERSON = 1
    USAGE = 2
    OUTSIDE = 3
    PENDING = 4


def worst(codes: Iterable[Exit]) -> Exit:
    """The exit code of a run with mixed outcomes."""
    seen = set(codes)
    return next((c for c in (Exit.OUTSIDE, Exit.PERSON, Exit.USAGE, Exit.PENDING) if c in seen), Exit.DONE)


_secrets: set[str] = set()
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,400}@")


def keep_secret(secret: str) -> None:
    """Have `redact` hide this text from now on."""
    if len(secret) >= 8:  # a shorter one is no token, and hiding it would shred ordinary words
        _secrets.add(secret)


def hide_secrets(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "***")
    return text


def redact(text: str) -> str:
    """Hide the token, and the credentials in any URL."""
    return _URL_CREDENTIALS.sub("***@", hide_secrets(text))


class BackportError(Exception):
    code = Exit.OUTSIDE

    def __init__(self, message: str, hint: str) -> None:
        self.message, self.hint = redact(message), redact(hint)
        super().__init__(self.message)

    def to_json(self) -> dict[str, str]:
        return {"message": self.message, "hint": self.hint}


class UsageError(BackportError):
    """Wrong usage, config or input. Nothing was written."""

    code = Exit.USAGE


class NeedsPerson(BackportError):
    """Going on would take a decision, or lose someone's work."""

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
        """Whether GitHub said no to this very request, so that trying again would not help."""
        return self.status in (403, 404, 410, 422)
