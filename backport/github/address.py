"""Finds the address of a repository's API."""

import ipaddress
import os
import re
import subprocess
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from backport.errors import UsageError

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
    match = re.search(r"^hostname (\S+)", output_of("ssh", "-G", "--", alias), re.M)
    return match[1].lower() if match else alias


def output_of(*command: str, env: Mapping[str, str] | None = None) -> str:
    """What `gh` or `ssh` prints about the user's settings. Empty if the program is missing or fails."""
    nothing = subprocess.DEVNULL
    try:
        return subprocess.check_output(
            command, env=env, stdin=nothing, stderr=nothing, text=True, timeout=TIMEOUT
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
