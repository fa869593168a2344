"""Where a repository's API is, and the token for it."""

import contextlib
import os
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from backport.errors import HubError, UsageError, keep_secret

SLUG = re.compile(r"[\w-][\w.-]*/[\w.-]+", re.A)
_URL = re.compile(r"(?:(\w+)://(?:[^/@]*@)?([^/]+)/|(?:[^/@]*@)?([^/:]{2,}):(?!//))(.+?)(?:\.git)?/*")


class Location(NamedTuple):
    scheme: str
    host: str  # with its port, for HTTP
    slug: str


def locate(url: str) -> Location | None:
    """The host and `owner/name` in a remote's URL. None for a path."""
    found = _URL.fullmatch(url)
    if not found or found[1] == "file":
        return None
    scheme, host = found[1] if found[1] in ("http", "https") else "ssh", (found[2] or found[3]).lower()
    slug = "/".join(found[4].split("/")[-2:])
    return (
        Location(scheme, host.partition(":")[0] if scheme == "ssh" else host, slug)
        if SLUG.fullmatch(slug)
        else None
    )


class Address(NamedTuple):
    rest: str
    graphql: str

    @property
    def host(self) -> str:
        """The host of the web pages and of git."""
        return urlsplit(self.rest).netloc.lower().removeprefix("api.")


def api_address(remote: Location | None) -> Address:
    if not (rest := os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")):
        host = remote.host if remote else "github.com"
        if remote and remote.scheme == "ssh" and not host.endswith((".com", ".org", ".net")):
            host = _ssh_host(host)
        if host in ("github.com", "ssh.github.com", "www.github.com"):
            rest = "https://api.github.com"
        elif host.endswith(".ghe.com"):
            rest = f"https://api.{host}"
        else:
            rest = f"{'http' if remote and remote.scheme == 'http' else 'https'}://{host}/api/v3"
    graphql = os.environ.get("GITHUB_GRAPHQL_URL", "").strip() or rest.removesuffix("/v3") + "/graphql"
    for url in (rest, graphql):
        if not re.match(r"https?://[\w.\[\]:-]+(/|$)", url):
            hint = "Set GITHUB_API_URL like https://github.example.com/api/v3, or unset it."
            raise UsageError(f"{url} is not the address of an API.", hint)
    return Address(rest, graphql)


def _ssh_host(alias: str) -> str:
    """The real host behind a name from ~/.ssh/config."""
    found = re.search(r"^hostname (\S+)", _output("ssh", "-G", "--", alias), re.M)
    return found[1] if found else alias


def find_token(host: str) -> str:
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    token = token or _output("gh", "auth", "token", "--hostname", host).strip()
    hint = "Set GITHUB_TOKEN, or run `gh auth login`. With --offline, git history alone is used."
    if not token:
        raise HubError(f"There is no token for {host}.", hint)
    keep_secret(token)
    if not re.fullmatch(r"[!-~]+", token):
        raise HubError("The token has a space or a character that no token has.", hint)
    return token


def _output(*command: str) -> str:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        options = {"stdin": subprocess.DEVNULL, "timeout": 20, "check": True}
        return str(subprocess.run(command, capture_output=True, text=True, **options).stdout)  # type: ignore[call-overload]
    return ""
