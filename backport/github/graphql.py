"""Sends GraphQL requests. Private to this package.

In each function, `what` completes the sentence "GitHub refused to ...".
"""

import json

from backport.github.client import GitHubClient
from backport.github.retry import RequestFailed, Response, send_with_retry
from backport.model import CommitId, Json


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

    def attempt() -> Json:
        response = _post(github, document)
        error_types = response.error_types
        if allow_missing:
            error_types.discard("NOT_FOUND")
        data: Json = response.field("data") or {}
        repository_is_missing = "repository" in data and data["repository"] is None
        if not response.ok or error_types or not data or repository_is_missing:
            raise RequestFailed(response)
        return data

    return send_with_retry(attempt, what)


def _post(github: GitHubClient, document: str) -> Response:
    session = github.connection.graphql_session()
    try:
        reply = session.post(
            github.address.graphql, json={"query": document}, timeout=github.connection.timeout
        )
    except OSError as error:  # all errors of requests are OSErrors, and so is a missing CA bundle
        return Response.missing(error)
    return Response.parse(reply.status_code, reply.headers, reply.content)
