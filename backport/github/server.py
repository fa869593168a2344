"""Finds a repository's server: the address of its API, and the token that it may be given."""

import ipaddress
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from backport.credentials import (
    CHECKS_TOKEN_VARIABLE,
    ENTERPRISE_VARIABLES,
    GENERAL_VARIABLES,
    environment_without_tokens,
    keep_tokens_secret,
)
from backport.errors import HubError, UsageError, keep_secret

TIMEOUT = 30  # seconds, for a server or a program. GitHub itself gives up on a request after ten.
SLUG = re.compile(r"[\w-][\w.-]*/[\w.-]+", re.A)  # owner/name

# A remote's URL, in either of git's two forms.
_REMOTE_URL = re.compile(
    r"""
    (?: (?P<scheme>\w+):// (?:[^/@]*@)? (?P<host>[^/]+) /      # https://user@host:port/
      | (?:[^/@]*@)? (?P<scp_host>[^/:]{2,}) : (?!//)          # user@host:  (one letter is a Windows drive)
    )
    (?P<path>.+?) (?:\.git)? /*
    """,
    re.VERBOSE,
)
_API_URL = re.compile(r"https?://[\w.\[\]:-]+(/|$)")  # starts with a host, and has no credentials
_HOST = re.compile(r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_GITHUB_COM = ("github.com", "ssh.github.com", "www.github.com")
_GHE_COM = re.compile(r"([a-z0-9-]+\.)+ghe\.com")  # GitHub Enterprise Cloud
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}

_TOKEN = re.compile(r"[!-~]+")  # printable ASCII without spaces


class Location(NamedTuple):
    """Where a remote repository is hosted."""

    scheme: str  # "http", "https" or "ssh"
    host: str  # with its port, for HTTP
    slug: str  # owner/name


class Address(NamedTuple):
    """The URLs of a GitHub server's two APIs."""

    rest: str
    graphql: str

    @property
    def host(self) -> str:
        """The host of the web pages and of git."""
        url = urlsplit(self.rest)
        host = url.netloc.lower().removesuffix(_DEFAULT_PORTS[url.scheme])
        if url.path.endswith("/api/v3"):  # GitHub Enterprise Server has one host for everything
            return host
        return host.removeprefix("api.")

    @property
    def is_plain_http(self) -> bool:
        return self.rest.startswith("http://")


def locate(url: str) -> Location | None:
    """The host and `owner/name` in a remote's URL. None for a local path."""
    match = _REMOTE_URL.fullmatch(url)
    if not match or match["scheme"] == "file":
        return None
    slug = "/".join(match["path"].split("/")[-2:])
    if not SLUG.fullmatch(slug):
        return None
    host = (match["host"] or match["scp_host"]).lower()
    if match["scheme"] in ("http", "https"):
        return Location(match["scheme"], host.removesuffix(_DEFAULT_PORTS[match["scheme"]]), slug)
    host_without_port = host.partition(":")[0]
    return Location("ssh", host_without_port, slug)


def api_address(remote: Location | None) -> Address:
    """The API that GITHUB_API_URL names, or else the one on the remote's host, or else on GH_HOST."""
    rest = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")
    if not rest:
        rest = _rest_url_of(remote)
    graphql = os.environ.get("GITHUB_GRAPHQL_URL", "").strip()
    if not graphql:
        graphql = rest.removesuffix("/v3") + "/graphql"
    for url in (rest, graphql):
        if not _API_URL.match(url):
            hint = "Set GITHUB_API_URL like https://github.example.com/api/v3, or unset it."
            raise UsageError(f"{url} is not the address of an API.", hint)
    return Address(rest, graphql)


def configured_host() -> str:
    """The host that GH_HOST names, with its port. Empty if the variable is not set."""
    value = os.environ.get("GH_HOST", "").strip()
    host = value.lower().removeprefix("https://").rstrip("/").removesuffix(":443")
    if value and not _HOST.fullmatch(host):
        raise UsageError(f"GH_HOST is {value}, which is not a host.", "Set it like github.example.com.")
    return host


def is_github_cloud(host: str) -> bool:
    """Whether GitHub itself runs this host."""
    return host in _GITHUB_COM or bool(_GHE_COM.fullmatch(host))


def _rest_url_of(remote: Location | None) -> str:
    host = _host_of(remote)
    if host in _GITHUB_COM:
        return "https://api.github.com"
    if is_github_cloud(host):
        return f"https://api.{host}"
    # A remote's URL alone never makes a token cross the network unencrypted.
    if remote and remote.scheme == "http" and _is_loopback(host):
        return f"http://{host}/api/v3"
    return f"https://{host}/api/v3"  # GitHub Enterprise Server


def _host_of(remote: Location | None) -> str:
    if remote is None:
        return configured_host() or "github.com"
    host = remote.host
    if remote.scheme != "ssh":
        return host
    if not host.endswith((".com", ".org", ".net")):
        host = _resolve_ssh_alias(host)
    if host == _without_port(configured_host()):  # an SSH URL does not give the port of the API
        return configured_host()
    return host


def _without_port(host: str) -> str:
    match = _HOST.fullmatch(host)
    return match["name"] if match else host


def _is_loopback(host: str) -> bool:
    name = _without_port(host).strip("[]")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _resolve_ssh_alias(alias: str) -> str:
    """The real host behind a name from ~/.ssh/config."""
    match = re.search(r"^hostname (\S+)", _output_of("ssh", "-G", "--", alias), re.M)
    return match[1].lower() if match else alias


def _output_of(*command: str, env: Mapping[str, str] | None = None) -> str:
    """What `gh` or `ssh` prints about the user's settings. Empty if the program is missing or fails."""
    nothing = subprocess.DEVNULL
    try:
        return subprocess.check_output(
            command, env=env, stdin=nothing, stderr=nothing, text=True, timeout=TIMEOUT
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""


# The token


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
    return _output_of("gh", "auth", "token", "--hostname", host, env=environment_without_tokens()).strip()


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
