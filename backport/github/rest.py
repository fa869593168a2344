"""Sends REST requests through PyGithub, under our retry policy. Private to this package."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from backport.github.client import GitHubClient
from backport.github.retry import send_with_retry
from backport.model import Json

if TYPE_CHECKING:
    from github.Repository import Repository

T = TypeVar("T")

PAGE_SIZE = 100  # the most that GitHub allows


def send(
    github: GitHubClient,
    what: str,
    request: Callable[["Repository"], T],
    already_applied: Callable[[], T | None] | None = None,
) -> T:
    """Call `request` with PyGithub's repository, and return its result.

    PyGithub's objects are lazy: `get_issue` is free, but reading one of its attributes makes a request.
    So read attributes inside `request`, and return plain values.

    Give `already_applied` unless sending the request twice is harmless: see `send_with_retry`.
    """
    repository = github.connection.rest_requester().repository(github.slug)
    return send_with_retry(lambda: request(repository), what, already_applied)


def raw(repository: "Repository", method: str, path: str, *, body: Json | None = None) -> Any:
    """Send a request for which PyGithub has no suitable method. `path` is relative to the repository."""
    _, data = repository.requester.requestJsonAndCheck(method, f"{repository.url}/{path}", input=body)
    return data
