"""The stand-in's HTTP server. It listens on loopback only."""

import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from backport.credentials import ENTERPRISE_VARIABLES
from backport.demo import graphql
from backport.demo.nodes import Nodes
from backport.demo.project import Project
from backport.demo.rest import ROUTES, Call, Missing, Refusal
from backport.model import Json

TOKEN = "stand-in-token-0123456789"
VIEWER = "release-manager"  # the account of that token

# A REST path, as on github.com or on GitHub Enterprise Server.
_REST_PATH = re.compile("(?:/api/v3)?/repos/(?P<slug>[^/]+/[^/]+)/?(?P<route>.*)")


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
        reply = self.server.answer(self.read_exchange())
        if reply:
            headers = (("Content-Type", "application/json"), *reply.headers)
            body = "" if reply.status == HTTPStatus.NO_CONTENT else json.dumps(reply.data)
            self.send(reply.status, body.encode(), headers)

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
    routes = ROUTES

    def __init__(self, *projects: Project, handler: type[Handler] = Handler) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.projects = {project.slug.lower(): project for project in projects}
        self.accounts = {TOKEN: VIEWER}  # by token
        self.log: list[Exchange] = []
        self.lock = threading.RLock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def environment(self, slug: str) -> dict[str, str]:
        """The environment variables that make `backport` use this server."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_GRAPHQL_URL": f"{self.url}/graphql",
            **dict.fromkeys(("GH_TOKEN", *ENTERPRISE_VARIABLES), ""),  # these would come first
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_REPOSITORY": slug,
            "no_proxy": "127.0.0.1",
        }

    def answer(self, exchange: Exchange) -> Reply | None:
        """Log and serve a request. A subclass may return None, which drops the connection."""
        with self.lock:
            self.log.append(exchange)
            try:
                return self._serve(exchange)
            except Refusal as refusal:
                return Reply(refusal.status, {"message": refusal.message})

    def serve_graphql(self, exchange: Exchange, viewer: str) -> Reply:
        [project] = self.projects.values()
        root = Nodes(project, viewer).root()
        data = graphql.execute(root, exchange.data["query"], exchange.data.get("variables"))
        return Reply(HTTPStatus.OK, data)

    def serve_rest(self, exchange: Exchange, route: str, call: Call) -> Reply:
        data = self.routes.dispatch(exchange.method, route, call)
        if data is None:
            return Reply(HTTPStatus.NO_CONTENT, None)
        is_created = exchange.method == "POST" and isinstance(data, dict)
        return Reply(HTTPStatus.CREATED if is_created else HTTPStatus.OK, data)

    def _serve(self, exchange: Exchange) -> Reply:
        viewer = self.accounts.get(exchange.token)
        if not viewer:
            raise Refusal(HTTPStatus.UNAUTHORIZED, "Bad credentials")
        if exchange.is_graphql:
            return self.serve_graphql(exchange, viewer)
        path = _REST_PATH.fullmatch(exchange.path)
        if not path or path["slug"].lower() not in self.projects:
            raise Missing()
        call = Call(self.projects[path["slug"].lower()], viewer, exchange.data, self.projects)
        return self.serve_rest(exchange, path["route"], call)
