"""Serves the stand-in's repositories over HTTP with `git http-backend`, under a token's permissions."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from backport.git.process import Runner
from standin.access import Access
from standin.project import Project

# Refuses a branch whose new commits change a workflow file. Git runs it with its own shell.
_WORKFLOW_HOOK = """\
#!/bin/sh
while read old new ref; do
  path=$(git log --format= --name-only "$new" --not --all -- .github/workflows 2>/dev/null | head -n 1)
  if [ -n "$path" ]; then
    echo "refusing to allow $PUSHER to create or update workflow $path without workflows permission"
    exit 1
  fi
done
"""


class GitRequest(NamedTuple):
    """One request of git's HTTP protocol. `path` is what follows the repository's name."""

    method: str
    path: str
    query: str
    headers: Mapping[str, str]
    body: bytes


class GitReply(NamedTuple):
    """The response to a `GitRequest`."""

    status: int
    body: bytes
    headers: tuple[tuple[str, str], ...] = (("Content-Type", "text/plain"),)


def serve_git(project: Project, access: Access | None, request: GitRequest) -> GitReply:
    """Answer a fetch or a push. `access` is None if no valid token was shown."""
    if access is None:
        return GitReply(401, b"", (("WWW-Authenticate", 'Basic realm="GitHub"'),))
    is_push = "git-receive-pack" in request.path + request.query
    if not access.may_read(project, "contents") or (is_push and not access.may_write("contents")):
        return GitReply(403, b"Write access to repository not granted.\n")
    with tempfile.TemporaryDirectory() as hooks:
        env = _cgi_variables(project, request)
        if is_push and not access.may_change_workflows:
            env |= _install_workflow_hook(Path(hooks), access)
        output = Runner(project.path).attempt("http-backend", stdin=request.body, env=env).out
    head, _, body = output.partition(b"\r\n\r\n")
    headers = {}
    for line in head.decode().splitlines():
        name, _, value = line.partition(": ")
        headers[name] = value
    status = int(headers.pop("Status", "200").split()[0])
    return GitReply(status, body, tuple(headers.items()))


def _cgi_variables(project: Project, request: GitRequest) -> dict[str, str]:
    return {
        "GIT_PROJECT_ROOT": str(project.path.absolute()),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        "REMOTE_USER": "token",
    }


def _install_workflow_hook(folder: Path, access: Access) -> dict[str, str]:
    """Write the hook, and return the variables that turn it on."""
    hook = folder / "pre-receive"
    hook.write_text(_WORKFLOW_HOOK, newline="\n")
    os.chmod(hook, 0o755)
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(folder),
        "PUSHER": "a GitHub App" if access.is_app else "a Personal Access Token",
    }
