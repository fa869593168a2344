"""The HTTP connections behind a `GitHubClient`. Private to this package.

GraphQL goes through requests, and REST through PyGithub. Each library is imported on first use: an
offline run needs neither, and PyGithub alone takes a third of a second.
"""

import os
from http import HTTPStatus
from typing import TYPE_CHECKING

from backport import __version__
from backport.errors import HubError, UsageError
from backport.github.address import Address
from backport.github.retry import RequestFailed, Response, send_with_retry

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


def is_enterprise_server(address: Address) -> bool:
    """Whether a host identifies itself as GitHub Enterprise Server. The request has no credentials."""
    import requests

    def ask() -> Response:
        try:
            reply = requests.get(
                f"{address.rest}/meta",
                headers={"User-Agent": _USER_AGENT},
                auth=lambda request: request,  # otherwise ~/.netrc would add a password
                allow_redirects=False,
                timeout=_read_timeout(),
            )
        except (OSError, ValueError) as error:
            raise RequestFailed(Response.missing(error)) from None
        return Response.parse(reply.status_code, reply.headers, reply.content)

    try:
        response = send_with_retry(ask, f"identify {address.host}")
    except HubError as error:
        message = f"Cannot tell whether {address.host} is a GitHub server, so the token was not sent."
        hint = f"If it is one, set GH_HOST={address.host}. {error.hint}"
        raise HubError(f"{message} {error.message}", hint) from None
    if "x-github-enterprise-version" in response.headers or response.field("installed_version"):
        return True
    # In private mode, a server tells nothing more without a token.
    return response.status == HTTPStatus.UNAUTHORIZED and "x-github-request-id" in response.headers


def _read_timeout() -> int:
    text = os.environ.get("BACKPORT_HTTP_TIMEOUT")
    if not text:
        return _DEFAULT_TIMEOUT
    if not text.isdigit() or int(text) == 0:
        raise UsageError(f"BACKPORT_HTTP_TIMEOUT is {text}.", "Set it to a whole number of seconds.")
    return int(text)
