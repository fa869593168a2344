"""How git authenticates to a remote: with the token, and without ever prompting."""

import os
import re
import sys

from backport.git.gitpython import open_git
from backport.git.process import add_config
from backport.git.refs import RemoteAddress
from backport.git.repository import Repository

# A credential helper that answers with the token. Git runs it with its own shell, on Windows too.
_TOKEN_HELPER = (
    "!f() { test $1 != get || printf 'username=x-access-token\\npassword=%s\\n' \"$BACKPORT_GIT_TOKEN\"; }; f"
)


def never_prompt(repo: Repository) -> None:
    """Without a terminal, make git and ssh fail where they would ask a question or wait for ever."""
    if sys.stdin and sys.stdin.isatty():
        return
    repo.env.update(GIT_TERMINAL_PROMPT="0", GCM_INTERACTIVE="never", SSH_ASKPASS_REQUIRE="never")
    if "http.lowspeedtime" not in repo.settings and "GIT_HTTP_LOW_SPEED_TIME" not in os.environ:
        repo.env.update(GIT_HTTP_LOW_SPEED_LIMIT="1", GIT_HTTP_LOW_SPEED_TIME="300")
    has_own_ssh = "GIT_SSH" in os.environ or "GIT_SSH_COMMAND" in os.environ
    if not has_own_ssh and "core.sshcommand" not in repo.settings:
        repo.env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"


def use_token(repo: Repository, remote: RemoteAddress, host: str, token: str, *, allow_http: bool) -> None:
    """Offer the token to `host` alone, in place of stored credentials and of a checkout's header."""
    schemes = "https?" if allow_http else "https"
    on_host = re.compile(rf"({schemes}://)(?:[^/@]*@)?({re.escape(host)}(?::443)?)(/.*)", re.I)
    for url in sorted(_urls(repo, remote)):
        match = on_host.match(url)
        if not match:
            continue
        scheme, url_host, path = match.groups()
        repo.env["BACKPORT_GIT_TOKEN"] = token
        add_config(repo.env, f"http.{scheme}{url_host}{path}.extraheader", "")
        helper_key = f"credential.{scheme}{url_host}.helper"
        add_config(repo.env, helper_key, "")  # an empty value drops the helpers before it
        add_config(repo.env, helper_key, _TOKEN_HELPER)


def _urls(repo: Repository, remote: RemoteAddress) -> set[str]:
    """The URLs that git may use for a remote."""
    urls = {remote.url, repo.settings.get(f"remote.{remote.name}.pushurl", remote.url)}
    if any(key.startswith("url.") for key in repo.settings):  # url.<base>.insteadOf rewrites them
        git = open_git(repo.directory, repo.env)
        urls.add(str(git.ls_remote("--", remote.name, get_url=True, with_exceptions=False)))
    return urls
