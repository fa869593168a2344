"""The stand-in as the tests use it. It refuses what GitHub would refuse, serves git, and can fail."""

import base64
import re
from functools import partial
from urllib.parse import urlsplit

from backport.demo import graphql
from backport.demo.server import Handler, Reply, StandIn
from standin import nodes, rest
from standin.access import Access, GraphView, check_rest
from standin.git_http import GitRequest, serve_git
from standin.limits import Limits, check_sizes

_GIT_PATH = re.compile(r"/(?P<slug>[^/]+/[^/]+)\.git(?P<route>/.*)")


class GitAndApiHandler(Handler):
    """Also serves git's HTTP protocol."""

    def respond(self):
        git_path = _GIT_PATH.fullmatch(urlsplit(self.path).path)
        if git_path:
            self.respond_to_git(git_path["slug"], git_path["route"])
        else:
            super().respond()

    do_GET = do_POST = respond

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


class Server(StandIn):
    """If set, `fault(exchange, serve)` answers each request. `serve()` is the normal reply."""

    fault = None
    routes = rest.ROUTES

    def __init__(self, *projects, handler=GitAndApiHandler):
        self.access = {}  # by token; any other is a classic one that may do everything
        self.limits = Limits()
        super().__init__(*projects, handler=handler)

    def serve_forever(self):
        super().serve_forever(poll_interval=0.01)  # `stop` takes up to this long, after each test

    @property
    def writes(self):
        return [f"{exchange.method} {exchange.path}" for exchange in self.log if exchange.writes]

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

    def answer(self, exchange):
        serve = super().answer
        if self.fault:
            return self.fault(exchange, lambda: serve(exchange))
        return serve(exchange)

    def serve_graphql(self, exchange, viewer):
        access = self.access_of(exchange.token)
        root = nodes.root(self.projects, viewer)
        if access.kind != "classic":
            root = GraphView(access, self.projects).show(root)
        execute = partial(graphql.execute, root, exchange.data["query"], exchange.data.get("variables"))
        data = self.limits.run(viewer, exchange.data, execute)
        return Reply(200, data, self.limits.headers(viewer))

    def serve_rest(self, exchange, route, call):
        check_rest(self.access_of(exchange.token), exchange.method, route, call)
        check_sizes(exchange.method, route, exchange.data)
        return super().serve_rest(exchange, route, call)
