"""The stand-in's HTTP server. It listens on loopback only."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from backport.demo import graphql, nodes
from backport.demo.project import Project
from backport.demo.rest import ROUTES, Call, Refusal
from backport.model import Json

TOKEN, VIEWER = "stand-in-token-0123456789", "release-manager"


class Exchange(NamedTuple):
    method: str
    path: str
    data: Json
    token: str

    @property
    def writes(self) -> bool:
        if self.path.endswith("/graphql"):
            return bool(self.data["query"].lstrip().startswith("mutation"))
        return self.method != "GET"


class Reply(NamedTuple):
    status: int
    data: Any
    headers: tuple[tuple[str, str], ...] = ()


class Handler(BaseHTTPRequestHandler):
    server: "StandIn"

    def respond(self) -> None:
        url = urlsplit(self.path)
        data = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if isinstance(data, list):
            data = {"labels": data}
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        reply = self.server.answer(
            Exchange(self.command, url.path, {**dict(parse_qsl(url.query)), **data}, token)
        )
        if reply:
            self.send(
                reply.status,
                json.dumps(reply.data).encode(),
                (("Content-Type", "application/json"), *reply.headers),
            )

    def send(self, status: int, body: bytes, headers: tuple[tuple[str, str], ...]) -> None:
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        pass


class StandIn(ThreadingHTTPServer):
    """Serves from the moment it is made, until `stop`."""

    request_queue_size = 128

    def __init__(self, *projects: Project, handler: type[Handler] = Handler) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.projects = {project.slug.lower(): project for project in projects}
        self.accounts = {TOKEN: VIEWER}
        self.log: list[Exchange] = []
        self.lock = threading.RLock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def environment(self, slug: str) -> dict[str, str]:
        """What leads the client here."""
        api = {"GITHUB_API_URL": self.url, "GITHUB_GRAPHQL_URL": f"{self.url}/graphql"}
        return {**api, "GITHUB_TOKEN": TOKEN, "GITHUB_REPOSITORY": slug, "no_proxy": "127.0.0.1"}

    def answer(self, exchange: Exchange) -> Reply | None:
        """None drops the connection."""
        with self.lock:
            self.log.append(exchange)
            try:
                return Reply(200, self._serve(exchange))
            except Refusal as refusal:
                return Reply(refusal.status, {"message": refusal.message})

    def _serve(self, exchange: Exchange) -> Any:
        if not (viewer := self.accounts.get(exchange.token)):
            raise Refusal(401, "Bad credentials")
        if exchange.path.endswith("/graphql"):
            root = nodes.root(self.projects, viewer)
            return graphql.execute(root, exchange.data["query"], exchange.data.get("variables"))
        found = re.fullmatch("(?:/api/v3)?/repos/([^/]+/[^/]+)/?(.*)", exchange.path)
        if found and (project := self.projects.get(found[1].lower())):
            for method, path, handler in ROUTES:
                if method == exchange.method and (parts := path.fullmatch(found[2])):
                    return handler(
                        Call(project, viewer, exchange.data, self.projects), *map(unquote, parts.groups())
                    )
        raise Refusal(404, "Not Found")
