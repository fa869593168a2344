"""Finds the token for a server, and decides whether the server may be given one."""

import os
import re
from collections.abc import Sequence

from backport.credentials import (
    CHECKS_TOKEN_VARIABLE,
    ENTERPRISE_VARIABLES,
    GENERAL_VARIABLES,
    environment_without_tokens,
    keep_tokens_secret,
)
from backport.errors import HubError, UsageError, keep_secret
from backport.github.address import Address, configured_host, is_github_cloud, output_of

_TOKEN = re.compile(r"[!-~]+")  # printable ASCII without spaces


def find_token(address: Address) -> str:
    """The token from the environment, or else the one that `gh` has stored for this host.

    A variable does not say which host its token is for. So it is used only for a host that is GitHub's
    own, or that the user named. What a host says about itself counts for nothing.
    """
    keep_tokens_secret()  # a hook may print any of them
    from_variable = _first_set(_variables_for(address))
    token = from_variable if _is_known(address) else ""
    if not token or _prefers_gh_login(address):
        token = _stored_by_gh(address.host) or token
    if token:
        return _validated(token)
    if from_variable:
        raise _unknown_host(address.host)
    login = "gh auth login" if address.host == "github.com" else f"gh auth login --hostname {address.host}"
    names = "GH_TOKEN or GITHUB_TOKEN"
    if not is_github_cloud(address.host):
        names = f"GH_HOST={address.host} and GH_ENTERPRISE_TOKEN"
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
    if _first_set(["GITHUB_API_URL", *ENTERPRISE_VARIABLES]):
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
        message = f"The remote is on {host}, which you have not named as a GitHub server. No token was sent."
    hint = f"If it is a GitHub server, set GH_HOST={host}. Otherwise give --remote NAME, or use --offline."
    return UsageError(message, hint)
