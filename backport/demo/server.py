"""The stand-in's HTTP server. It listens on loopback only."""

import base64
import json
import re
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from backport.demo import graphql, nodes
from backport.demo.access import Access
from backport.demo.git_http import GitRequest, serve_git
from backport.demo.limits import Limits
from backport.demo.permissions import GraphView, check_rest
from backport.demo.project import Project
from backport.demo.rest import Call, Refusal, dispatch
from backport.model import Json

TOKEN = "stand-in-token-0123456789"
VIEWER = "release-manager"  # the account of that token

# A REST path, as on github.com or on GitHub Enterprise Server.
_REST_PATH = re.compile("(?:/api/v3)?/repos/(?P<slug>[^/]+/[^/]+)/?(?P<route>.*)")
_GIT_PATH = re.compile(r"/(?P<slug>[^/]+/[^/]+)\.git(?P<route>/.*)")
_POLL_INTERVAL = 0.01  # seconds; `stop` takes up to this long


class Exchange(NamedTuple):
    """One request to the stand-in."""

    method: str
    path: str
    data: Json  # the query string and the body
    token: str

    @property
    def is_graphql(self) -> bool:
        return self.path.endswith("/graphql")

    @property
    def writes(self) -> bool:
        if self.is_graphql:
            return bool(self.data["query"].lstrip().startswith("mutation"))
        return self.method != "GET"


class Reply(NamedTuple):
    """The response to a request. `data` is sent as JSON."""

    status: int
    data: Any
    headers: tuple[tuple[str, str], ...] = ()


class Handler(BaseHTTPRequestHandler):
    """Turns HTTP into an `Exchange`, and the server's `Reply` back into HTTP."""

    server: "StandIn"

    def respond(self) -> None:
        git_path = _GIT_PATH.fullmatch(urlsplit(self.path).path)
        if git_path:
            self.respond_to_git(git_path["slug"], git_path["route"])
            return
        reply = self.server.answer(self.read_exchange())
        if reply:
            headers = (("Content-Type", "application/json"), *reply.headers)
            self.send(reply.status, json.dumps(reply.data).encode(), headers)

    def respond_to_git(self, slug: str, route: str) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        shown = self.headers.get_all("Authorization") or [""]
        project = self.server.projects.get(slug.lower())
        if len(shown) > 1 or not project:
            self.send(400 if project else 404, b"", ())
            return
        credentials = base64.b64decode(shown[0].rpartition(" ")[2]).decode()
        access = self.server.access_of(credentials.partition(":")[2])
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = GitRequest(self.command, route, urlsplit(self.path).query, headers, body)
        self.send(*serve_git(project, access, request))

    def read_exchange(self) -> Exchange:
        url = urlsplit(self.path)
        length = int(self.headers["Content-Length"] or 0)
        body = json.loads(self.rfile.read(length) or "{}")
        if isinstance(body, list):  # GitHub also takes labels as a bare list, which PyGithub sends
            body = {"labels": body}
        data = dict(parse_qsl(url.query)) | body
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        return Exchange(self.command, url.path, data, token)

    def send(self, status: int, body: bytes, headers: tuple[tuple[str, str], ...]) -> None:
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing."""


class StandIn(ThreadingHTTPServer):
    """A stand-in for GitHub's API. It serves from the moment it is created, until `stop`."""

    request_queue_size = 128

    def __init__(self, *projects: Project, handler: type[Handler] = Handler) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.projects = {project.slug.lower(): project for project in projects}
        self.accounts = {TOKEN: VIEWER}  # by token
        self.access: dict[str, Access] = {}  # by token; any other is a classic one that may do everything
        self.log: list[Exchange] = []
        self.limits = Limits()
        self.lock = threading.RLock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(_POLL_INTERVAL,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def issue_token(self, account: str, access: Access) -> str:
        """Create a token."""
        token = f"stand-in-{access.kind}-token-{len(self.accounts):04}"
        self.accounts[token] = account
        self.access[token] = access
        return token

    def access_of(self, token: str) -> Access | None:
        """What a token may do. None if it is not valid."""
        if token not in self.accounts:
            return None
        return self.access.get(token, Access())

    def environment(self, slug: str) -> dict[str, str]:
        """The environment variables that make `backport` use this server."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_GRAPHQL_URL": f"{self.url}/graphql",
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_REPOSITORY": slug,
            "no_proxy": "127.0.0.1",
        }

    def answer(self, exchange: Exchange) -> Reply | None:
        """Log and serve a request. A subclass may return None, which drops the connection."""
        with self.lock:
            self.log.append(exchange)
            try:
                data = self._serve(exchange)
                if exchange.is_graphql:
                    return Reply(200, data, self.limits.headers(self.accounts[exchange.token]))
                return Reply(200, data)
            except Refusal as refusal:
                return Reply(refusal.status, {"message": refusal.message})

    def _serve(self, exchange: Exchange) -> Any:
        viewer = self.accounts.get(exchange.token)
        access = self.access_of(exchange.token)
        if not viewer or not access:
            raise Refusal(401, "Bad credentials")
        if exchange.is_graphql:
            root = nodes.root(self.projects, viewer)
            if access.kind != "classic":
                root = GraphView(access, self.projects).show(root)
            execute = partial(graphql.execute, root, exchange.data["query"], exchange.data.get("variables"))
            return self.limits.run(viewer, exchange.data, execute)
        path = _REST_PATH.fullmatch(exchange.path)
        if not path or path["slug"].lower() not in self.projects:
            raise Refusal(404, "Not Found")
        call = Call(self.projects[path["slug"].lower()], viewer, exchange.data, self.projects)
        check_rest(access, exchange.method, path["route"], call)
        return dispatch(exchange.method, path["route"], call)
