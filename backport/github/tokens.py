"""Finds the token for a server, and decides whether the server may be given one."""

import os
import re
from collections.abc import Sequence
from http import HTTPStatus

from backport.credentials import (
    CHECKS_TOKEN_VARIABLE,
    ENTERPRISE_VARIABLES,
    GENERAL_VARIABLES,
    environment_without_tokens,
    keep_tokens_secret,
)
from backport.errors import HubError, UsageError, keep_secret
from backport.github.address import Address, configured_host, is_github_cloud, output_of
from backport.github.client import USER_AGENT, read_timeout
from backport.github.retry import RequestFailed, Response, send_with_retry

_TOKEN = re.compile(r"[!-~]+")  # printable ASCII without spaces


def find_token(address: Address) -> str:
    """The token from the environment, or else the one that `gh` has stored for this host.

    A variable does not say which host its token is for. So it is used only for a host that is GitHub's
    own, that the user named, or that identifies itself as GitHub Enterprise Server.
    """
    keep_tokens_secret()  # a hook may print any of them
    token = _first_set(_variables_for(address))
    if _prefers_gh_login(address):
        return _validated(_stored_by_gh(address.host) or token)
    if token and (_is_known(address) or (not configured_host() and _is_enterprise_server(address))):
        return _validated(token)
    if stored := _stored_by_gh(address.host):
        return _validated(stored)
    if token:
        raise _unknown_host(address.host)
    login = "gh auth login" if address.host == "github.com" else f"gh auth login --hostname {address.host}"
    names = "GITHUB_TOKEN" if is_github_cloud(address.host) else "GH_ENTERPRISE_TOKEN or GITHUB_TOKEN"
    hint = f"Set {names}, or run `{login}`. With --offline, only git history is used."
    raise HubError(f"There is no token for {address.host}.", hint)


def find_checks_token(address: Address) -> str | None:
    """The separate token for reading checks, if there is one that this host may be given."""
    token = _first_set([CHECKS_TOKEN_VARIABLE])
    if not token or not _is_known(address):
        return None
    return _validated(token)


def _prefers_gh_login(address: Address) -> bool:
    """For the Enterprise Server in GH_HOST, `gh` takes its login, and leaves GITHUB_TOKEN to github.com."""
    if _first_set(["GITHUB_API_URL", *ENTERPRISE_VARIABLES]) or not _first_set(GENERAL_VARIABLES):
        return False
    return address.host == configured_host() and not is_github_cloud(address.host)


def _variables_for(address: Address) -> Sequence[str]:
    """The variables that may hold the token, in order of precedence."""
    if is_github_cloud(address.host):
        return GENERAL_VARIABLES
    return (*ENTERPRISE_VARIABLES, *GENERAL_VARIABLES)


def _first_set(variables: Sequence[str]) -> str:
    for name in variables:
        value = os.environ.get(name, "").strip()
        if value:
            return value
    return ""


def _is_known(address: Address) -> bool:
    """Whether the host is GitHub's own, or one that the user named."""
    if os.environ.get("GITHUB_API_URL", "").strip():  # then the address is that one
        return True
    return is_github_cloud(address.host) or address.host == configured_host()


def _is_enterprise_server(address: Address) -> bool:
    """Whether a host identifies itself as GitHub Enterprise Server. The request has no credentials."""
    import requests

    def ask() -> Response:
        try:
            reply = requests.get(
                f"{address.rest}/meta",
                headers={"User-Agent": USER_AGENT},
                auth=lambda request: request,  # otherwise ~/.netrc would add a password
                allow_redirects=False,
                timeout=read_timeout(),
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


def _stored_by_gh(host: str) -> str:
    """The token of `gh auth login`. With a token in its environment, `gh` would give that for any host."""
    return output_of("gh", "auth", "token", "--hostname", host, env=environment_without_tokens()).strip()


def _validated(token: str) -> str:
    keep_secret(token)
    if not _TOKEN.fullmatch(token):
        hint = "Copy the token again, or run `gh auth login`."
        raise HubError("The token contains a space or another invalid character.", hint)
    return token


def _unknown_host(host: str) -> UsageError:
    if configured_host():
        message = f"The remote is on {host}, but GH_HOST is {configured_host()}. The token was not sent."
    else:
        message = f"{host} is not recognised as GitHub or GitHub Enterprise Server. The token was not sent."
    hint = f"If it is a GitHub server, set GH_HOST={host}. Otherwise give --remote NAME, or use --offline."
    return UsageError(message, hint)
