"""The connection to one repository: GraphQL through requests, and REST through PyGithub.

Each library is imported on first use: an offline run needs neither, and PyGithub takes a third of a second.
Wherever a function has `what`, it completes the sentence "GitHub refused to ...".
"""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from http import HTTPStatus
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from backport import __version__
from backport.errors import HubError, UsageError
from backport.github.retry import RequestFailed, Response, TooHeavy, record, send_with_retry
from backport.github.server import TIMEOUT, Address
from backport.model import CommitId, Json

if TYPE_CHECKING:
    from github.Repository import Repository
    from requests import PreparedRequest, Session

    from backport.github.requester import StrictRequester

T = TypeVar("T")

USER_AGENT = f"backport-assistant/{__version__}"
FULL_PAGE = 100  # the most that GitHub allows
# Write this for the size of a page, as in `labels(first: {PAGE})`. The size is filled in when the query is
# sent. `literal` escapes this character, so no text from a user can contain it.
PAGE = "\0"
_REST_PAGES = (FULL_PAGE, 50, 25, 5, 1)  # these pages are numbered, so each size divides the one before it


@dataclass
class PageSize:
    """The size of the pages of one read. It is halved whenever GitHub finds a query too heavy."""

    items: int = FULL_PAGE


class GitHubClient:
    """Access to one repository. Other packages pass it to the functions that read, or to `GitHubWriter`.

    Creating one makes no request. `checks_token` is a second token, which only reads checks.
    """

    def __init__(self, address: Address, token: str, slug: str, checks_token: str | None = None) -> None:
        self.address = address
        self.slug = slug  # owner/name
        self.token = token
        self._timeout = read_timeout()
        self._opened = ExitStack()
        self.write_access: dict[str, bool] = {}  # the answers of `trust.can_write`, by login
        # The token's account, and whether that is an app. Both are set once the overview has been read.
        self.viewer = ""
        self.is_app = False
        self.checks_client: GitHubClient | None = None
        if checks_token and checks_token != token:
            self.checks_client = GitHubClient(address, checks_token, slug)
            self._opened.callback(self.checks_client.close)

    def at(self, slug: str) -> "GitHubClient":
        """A client for another repository on the same server, with the same token."""
        return GitHubClient(self.address, self.token, slug)

    def close(self) -> None:
        self._opened.close()

    # GraphQL

    def repository_field(self, fields: str) -> str:
        """The part of a query that selects these fields of the repository."""
        owner, name = self.slug.split("/")
        return f"repository(owner: {literal(owner)}, name: {literal(name)}) {{ {fields} }}"

    def read(self, fields: str, what: str, *, allow_missing: bool = False) -> Json:
        """Read fields of the repository in one request."""
        document = f"query {{ {self.repository_field(fields)} }}"
        repository: Json = self.graphql(lambda _: document, what, allow_missing=allow_missing)["repository"]
        return repository

    def mutate(self, name: str, inputs: str, what: str) -> None:
        """Run a mutation. It may be retried, so running it twice must be harmless."""
        self.graphql(lambda _: f"mutation {{ {name}(input: {{{inputs}}}) {{ clientMutationId }} }}", what)

    def graphql(
        self,
        document_for: Callable[[int], str],
        what: str,
        size: PageSize | None = None,
        *,
        allow_missing: bool = False,
    ) -> Json:
        """Send the document for a page size, and return its `data`. `size` is left at one that worked.

        With `allow_missing`, an object that does not exist is None instead of an error. The repository
        itself must always exist.
        """
        size = size or PageSize()

        def build(items: int) -> str:
            return document_for(items).replace(PAGE, str(items))

        while True:
            document = build(size.items)
            smaller = size.items // 2
            while smaller and build(smaller) == document:  # a short list already fits in half a page
                smaller //= 2
            post = partial(self._post, document, allow_missing=allow_missing)
            try:
                return send_with_retry(post, what, can_shrink=smaller > 0)
            except TooHeavy:
                size.items = smaller

    def _post(self, document: str, *, allow_missing: bool) -> Json:
        try:
            reply = self._session.post(self.address.graphql, json={"query": document}, timeout=self._timeout)
        except OSError as error:  # all errors of requests are OSErrors, and so is a missing CA bundle
            raise RequestFailed(Response.missing(error)) from None
        response = Response.parse(reply.status_code, reply.headers, reply.content)
        record("POST", self.address.graphql, {"query": document}, response)
        error_types = {error.get("type") for error in response.errors if not _hides_an_app(error)}
        if allow_missing:
            error_types.discard("NOT_FOUND")
        data: Json = response.field("data") or {}
        repository_is_missing = "repository" in data and data["repository"] is None
        if not response.ok or error_types or not data or repository_is_missing:
            raise RequestFailed(response)
        return data

    @cached_property
    def _session(self) -> "Session":
        import requests

        session = self._opened.enter_context(requests.Session())
        session.auth = self._add_token  # not as a plain header, which ~/.netrc would replace
        session.headers.update({"User-Agent": USER_AGENT, "Accept": "application/vnd.github+json"})
        return session

    def _add_token(self, request: "PreparedRequest") -> "PreparedRequest":
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    # REST

    def rest(
        self,
        what: str,
        request: Callable[["Repository"], T],
        already_applied: Callable[[], T | None] | None = None,
        *,
        can_shrink: bool = False,
    ) -> T:
        """Call `request` with PyGithub's repository. For the other arguments, see `send_with_retry`.

        PyGithub's objects are lazy: `get_issue` is free, but reading one of its attributes makes a request.
        So read attributes inside `request`, and return plain values.
        """
        send = partial(request, self._requester.repository(self.slug))
        return send_with_retry(send, what, already_applied, can_shrink=can_shrink)

    def rest_list(self, path: str, what: str, limit: float = math.inf) -> list[Json]:
        """A list, up to the page on which it reaches `limit`. After a heavy page, smaller ones are read."""
        sizes = list(_REST_PAGES)
        items: list[Json] = []
        while len(items) < limit:
            size = sizes[0]
            request = raw("GET", f"{path}?per_page={size}&page={len(items) // size + 1}")
            try:
                page = self.rest(what, request, can_shrink=size > 1)
            except TooHeavy:
                sizes.pop(0)
                continue
            items += page
            if len(page) < size:
                break
        return items

    def prepare_rest(self) -> None:
        """Load PyGithub in the background. Call it before a wait, such as a push."""
        loader = Thread(target=import_module, args=["backport.github.requester"])
        loader.start()
        self._opened.callback(loader.join)

    def try_list(self, path: str, what: str) -> None:
        """Raise unless the token may read a list."""
        self.rest(what, raw("GET", f"{path}?per_page=1"))

    @cached_property
    def _requester(self) -> "StrictRequester":
        from backport.github.requester import StrictRequester

        requester = StrictRequester(self.address.rest, self.token, USER_AGENT, self._timeout)
        self._opened.callback(requester.close)
        return requester


def raw(method: str, path: str, body: Json | None = None) -> Callable[["Repository"], Any]:
    """A request for which PyGithub has no suitable method. `path` is relative to the repository."""
    return lambda repo: repo.requester.requestJsonAndCheck(method, f"{repo.url}/{path}", input=body)[1]


@contextmanager
def hinting(hint: str, *statuses: HTTPStatus) -> Iterator[None]:
    """Give a refusal with one of these statuses a better hint."""
    try:
        yield
    except HubError as error:
        if error.status not in statuses:
            raise
        raise HubError(error.message, hint, error.status) from None


def literal(value: object) -> str:
    """A string, number or list in GraphQL's syntax."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode()


def commit_field(sha: CommitId, fields: str) -> str:
    """The field of the repository that selects these fields of a commit."""
    return f"object(oid: {literal(sha)}) {{ ... on Commit {{ {fields} }} }}"


def epoch_seconds(timestamp: str | None) -> float:
    """One of GitHub's timestamps as a number. 0 for none."""
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


def read_timeout() -> int:
    """How many seconds to wait for a response."""
    text = os.environ.get("BACKPORT_HTTP_TIMEOUT") or str(TIMEOUT)
    if not text.isdigit() or int(text) == 0:
        raise UsageError(f"BACKPORT_HTTP_TIMEOUT is {text}.", "Set it to a whole number of seconds.")
    return int(text)


def _hides_an_app(error: Json) -> bool:
    """Whether an error only withholds the app of a check suite, as for an organization's internal app."""
    path = error.get("path") or []
    return error.get("type") == "FORBIDDEN" and "app" in path[-2:]
