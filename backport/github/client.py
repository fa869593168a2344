"""The connection to GitHub. Reads go through requests, and writes through PyGithub."""

import importlib
import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from backport import __version__
from backport.errors import UsageError
from backport.github.address import Address
from backport.github.retry import Answer, persist, refusal
from backport.model import Json

if TYPE_CHECKING:
    import requests
    from github.Requester import Requester

_AGENT = f"backport-assistant/{__version__}"
_BURST = 20  # writes before we leave the second between them that GitHub asks for


def literal(value: object) -> str:
    """A string, number or list, as GraphQL spells it."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode()


class GitHubClient:
    """`slug` is the repository's `owner/name`. REST paths are relative to it, unless they start with `/`."""

    def __init__(self, address: Address, token: str, slug: str) -> None:
        self.address, self._token, self.slug = address, token, slug
        self._writes = 0
        timeout = os.environ.get("BACKPORT_HTTP_TIMEOUT") or "30"
        if not timeout.isdigit() or not int(timeout):
            raise UsageError(f"BACKPORT_HTTP_TIMEOUT is {timeout}.", "Set it to a whole number of seconds.")
        self._timeout = int(timeout)

    def at(self, slug: str) -> "GitHubClient":
        """The same connection, to another repository."""
        return GitHubClient(self.address, self._token, slug)

    def close(self) -> None:
        if session := self.__dict__.get("_session"):
            session.close()

    @cached_property
    def _session(self) -> "requests.Session":
        import requests

        def sign(request: Any) -> Any:  # as `auth`, so that ~/.netrc cannot replace it
            request.headers["Authorization"] = f"Bearer {self._token}"
            return request

        session = requests.Session()
        session.auth = sign
        session.headers.update({"User-Agent": _AGENT, "Accept": "application/vnd.github+json"})
        return session

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth, Github

        return Github(
            auth=Auth.Token(self._token),
            base_url=self.address.rest,
            user_agent=_AGENT,
            timeout=self._timeout,
            retry=None,  # its own would repeat a POST after a 502
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def prepare_to_write(self) -> None:
        """Load PyGithub, which takes a third of a second, while git merges."""
        threading.Thread(target=importlib.import_module, args=("github",)).start()

    def query(self, document: str, what: str = "read from the repository", *, partial: bool = False) -> Json:
        """The `data` of a GraphQL request. With `partial`, what does not exist is None, and no error."""
        answer = persist(lambda: self._read("POST", self.address.graphql, json={"query": document}), what)
        data = answer.data.get("data") if isinstance(answer.data, dict) else None
        errors = [e for e in answer.errors if not (partial and e.get("type") == "NOT_FOUND")]
        if errors or not data or data.get("repository", True) is None:
            raise refusal(answer, what)
        return dict(data)

    def repository(
        self, fields: str, what: str = "read from the repository", *, partial: bool = False
    ) -> Json:
        """Fields of the repository, in one request."""
        return dict(self.query(f"query {{ {self.within(fields)} }}", what, partial=partial)["repository"])

    def within(self, fields: str) -> str:
        owner, name = self.slug.split("/")
        return f"repository(owner: {literal(owner)}, name: {literal(name)}) {{ {fields} }}"

    def get(self, path: str, what: str, params: Mapping[str, str | int] | None = None) -> Any:
        url = self.address.rest + self._path(path)
        return persist(lambda: self._read("GET", url, params=params), what).data

    def write(
        self, method: str, path: str, body: Any, what: str, happened: Callable[[], Any] | None = None
    ) -> Any:
        """A REST write. Give `happened` unless doing it twice is the same as doing it once.

        After a doubtful answer it looks whether the write took effect, and what it finds is the result.
        """
        return persist(lambda: self._write(method, self._path(path), body), what, happened).data

    def _path(self, path: str) -> str:
        return path if path.startswith("/") else f"/repos/{self.slug}/{path}".rstrip("/")

    def _read(self, method: str, url: str, **options: Any) -> Answer:
        try:
            response = self._session.request(method, url, timeout=self._timeout, **options)
        except OSError as error:  # requests' errors are OSErrors, as is a missing CA bundle
            return Answer(0, {}, {"message": str(error)})
        return _answer(response.status_code, response.headers, response.content)

    def _write(self, method: str, path: str, body: Any) -> Answer:
        self._writes += 1
        if self._writes > _BURST:
            time.sleep(1)
        try:
            status, headers, text = self._requester.requestJson(method, path, input=body)
            moved = headers.get("location", "")
            if status in (307, 308) and urlsplit(moved)[:2] == urlsplit(self.address.rest)[:2]:  # renamed
                status, headers, text = self._requester.requestJson(method, moved, input=body)
        except (OSError, RuntimeError) as error:  # PyGithub raises RuntimeError at a redirect to another host
            return Answer(0, {}, {"message": str(error)})
        return _answer(status, headers, text)


def _answer(status: int, headers: Mapping[str, str], content: str | bytes) -> Answer:
    try:
        return Answer(status, headers, json.loads(content or "null"))
    except ValueError:  # a proxy's page, or an answer that was cut short
        return Answer(0 if status < 300 else status, headers, {"message": "the answer is not JSON"})
