"""Finds the address of a repository's API, and the token for it."""

import os
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from backport.errors import HubError, UsageError, keep_secret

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
_TOKEN = re.compile(r"[!-~]+")  # printable ASCII without spaces
_GITHUB_COM = ("github.com", "ssh.github.com", "www.github.com")
_TOOL_TIMEOUT = 20  # seconds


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
        return urlsplit(self.rest).netloc.lower().removeprefix("api.")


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
        return Location(match["scheme"], host, slug)
    host_without_port = host.partition(":")[0]
    return Location("ssh", host_without_port, slug)


def api_address(remote: Location | None) -> Address:
    """The API that the environment names, or else the one on the remote's host."""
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


def find_token(host: str) -> str:
    """The token from the environment, or else from the `gh` program. Errors never show it."""
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not token:
        token = _output_of("gh", "auth", "token", "--hostname", host).strip()
    hint = "Set GITHUB_TOKEN, or run `gh auth login`. With --offline, only git history is used."
    if not token:
        raise HubError(f"There is no token for {host}.", hint)
    keep_secret(token)
    if not _TOKEN.fullmatch(token):
        raise HubError("The token contains a space or another invalid character.", hint)
    return token


def _rest_url_of(remote: Location | None) -> str:
    if remote is None:
        return "https://api.github.com"
    host = remote.host
    if remote.scheme == "ssh" and not host.endswith((".com", ".org", ".net")):
        host = _resolve_ssh_alias(host)
    if host in _GITHUB_COM:
        return "https://api.github.com"
    if host.endswith(".ghe.com"):  # GitHub Enterprise Cloud
        return f"https://api.{host}"
    scheme = "http" if remote.scheme == "http" else "https"
    return f"{scheme}://{host}/api/v3"  # GitHub Enterprise Server


def _resolve_ssh_alias(alias: str) -> str:
    """The real host behind a name from ~/.ssh/config."""
    match = re.search(r"^hostname (\S+)", _output_of("ssh", "-G", "--", alias), re.M)
    return match[1] if match else alias


def _output_of(*command: str) -> str:
    """What a program prints. Empty if it is missing or fails."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TOOL_TIMEOUT,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
