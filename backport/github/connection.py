"""The HTTP connections behind a `GitHubClient`. Private to this package.

GraphQL goes through requests, and REST through PyGithub. Each library is imported on first use: an
offline run needs neither, and PyGithub alone takes a third of a second.
"""

import os
from typing import TYPE_CHECKING

from backport import __version__
from backport.errors import UsageError
from backport.github.address import Address

if TYPE_CHECKING:
    from requests import PreparedRequest, Session

    from backport.github.requester import StrictRequester

_USER_AGENT = f"backport-assistant/{__version__}"
_DEFAULT_TIMEOUT = 30  # seconds


class Connection:
    """Holds the token, and opens each of the two connections when it is first needed."""

    def __init__(self, address: Address, token: str) -> None:
        self._address = address
        self._token = token
        self.timeout = _read_timeout()
        self._session: Session | None = None
        self._requester: StrictRequester | None = None

    def graphql_session(self) -> "Session":
        if self._session is None:
            import requests

            self._session = requests.Session()
            self._session.auth = self._add_token  # not as a plain header, which ~/.netrc would replace
            self._session.headers["User-Agent"] = _USER_AGENT
            self._session.headers["Accept"] = "application/vnd.github+json"
        return self._session

    def rest_requester(self) -> "StrictRequester":
        if self._requester is None:
            from backport.github.requester import StrictRequester

            self._requester = StrictRequester(self._address.rest, self._token, _USER_AGENT, self.timeout)
        return self._requester

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
        if self._requester is not None:
            self._requester.close()

    def _add_token(self, request: "PreparedRequest") -> "PreparedRequest":
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _read_timeout() -> int:
    text = os.environ.get("BACKPORT_HTTP_TIMEOUT")
    if not text:
        return _DEFAULT_TIMEOUT
    if not text.isdigit() or int(text) == 0:
        raise UsageError(f"BACKPORT_HTTP_TIMEOUT is {text}.", "Set it to a whole number of seconds.")
    return int(text)
