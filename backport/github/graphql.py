"""Sends GraphQL requests. Private to this package.

In each function, `what` completes the sentence "GitHub refused to ...".
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from backport.github.client import GitHubClient
from backport.github.retry import RequestFailed, Response, TooHeavy, send_with_retry
from backport.model import CommitId, Json

FULL_PAGE = 100  # the most that GitHub allows
# Write this for the size of a page, as in `labels(first: {PAGE})`. The size is filled in when the query is
# sent. `literal` escapes this character, so no text from a user can contain it.
PAGE = "\0"


@dataclass
class PageSize:
    """The size of the pages of one read. It is halved whenever GitHub finds a query too heavy."""

    items: int = FULL_PAGE


def literal(value: object) -> str:
    """A string, number or list in GraphQL's syntax."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode()


def repository_field(github: GitHubClient, fields: str) -> str:
    """The part of a query that selects these fields of the repository."""
    owner, name = github.slug.split("/")
    return f"repository(owner: {literal(owner)}, name: {literal(name)}) {{ {fields} }}"


def commit_field(sha: CommitId, fields: str) -> str:
    """The field of the repository that selects these fields of a commit."""
    return f"object(oid: {literal(sha)}) {{ ... on Commit {{ {fields} }} }}"


def read_repository(github: GitHubClient, fields: str, what: str, *, allow_missing: bool = False) -> Json:
    """Read fields of the repository in one request."""
    document = f"query {{ {repository_field(github, fields)} }}"
    repository: Json = send(github, document, what, allow_missing=allow_missing)["repository"]
    return repository


def mutate(github: GitHubClient, name: str, inputs: str, what: str) -> None:
    """Run a mutation. It may be retried, so running it twice must be harmless."""
    send(github, f"mutation {{ {name}(input: {{{inputs}}}) {{ clientMutationId }} }}", what)


def send(github: GitHubClient, document: str, what: str, *, allow_missing: bool = False) -> Json:
    """Send a document, and return the `data` of the response.

    With `allow_missing`, an object that does not exist is None instead of an error. The repository
    itself must always exist.
    """
    return send_sized(github, lambda _: document, PageSize(), what, allow_missing=allow_missing)


def send_sized(
    github: GitHubClient,
    document_for: Callable[[int], str],
    size: PageSize,
    what: str,
    *,
    allow_missing: bool = False,
) -> Json:
    """Like `send`, for a document that depends on the page size. It leaves `size` at one that worked."""

    def build(items: int) -> str:
        return document_for(items).replace(PAGE, str(items))

    while True:
        document = build(size.items)
        smaller = size.items // 2
        while smaller and build(smaller) == document:  # a short list already fits in half a page
            smaller //= 2
        try:
            return _send_as_is(github, document, what, allow_missing=allow_missing, can_shrink=smaller > 0)
        except TooHeavy:
            size.items = smaller


def _send_as_is(
    github: GitHubClient, document: str, what: str, *, allow_missing: bool, can_shrink: bool
) -> Json:
    def attempt() -> Json:
        response = _post(github, document)
        if can_shrink and response.too_heavy:
            raise TooHeavy
        error_types = {error.get("type") for error in response.errors if not _hides_an_app(error)}
        if allow_missing:
            error_types.discard("NOT_FOUND")
        data: Json = response.field("data") or {}
        repository_is_missing = "repository" in data and data["repository"] is None
        if not response.ok or error_types or not data or repository_is_missing:
            raise RequestFailed(response)
        return data

    return send_with_retry(attempt, what)


def _hides_an_app(error: Json) -> bool:
    """Whether an error only withholds the app of a check suite, as for an organization's internal app."""
    path = error.get("path") or []
    is_about_app = "app" in path[-2:]
    return error.get("type") == "FORBIDDEN" and is_about_app


def _post(github: GitHubClient, document: str) -> Response:
    session = github.connection.graphql_session()
    try:
        reply = session.post(
            github.address.graphql, json={"query": document}, timeout=github.connection.timeout
        )
    except OSError as error:  # all errors of requests are OSErrors, and so is a missing CA bundle
        return Response.missing(error)
    return Response.parse(reply.status_code, reply.headers, reply.content)
