"""The routes of GitHub's REST API that the demo uses, below `/repos/OWNER/NAME/`."""

import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import unquote

from backport.demo.nodes import pull_node_id, web_url
from backport.demo.project import Project, Request
from backport.model import Json


class Refusal(Exception):
    """An error response."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        self.message = message


class Missing(Refusal):
    """There is no such route or object."""

    def __init__(self, message: str = "Not Found") -> None:
        super().__init__(HTTPStatus.NOT_FOUND, message)


class Call(NamedTuple):
    """A request, as a route's handler sees it."""

    project: Project
    viewer: str
    data: Json  # the query string and the body
    projects: dict[str, Project]

    def pull(self, number: str) -> Request:
        if int(number) not in self.project.pulls:
            raise Missing()
        return self.project.pulls[int(number)]

    @property
    def body(self) -> str:
        body: str = self.data.get("body") or ""
        return body


Handler = Callable[..., Any]


class Routes:
    """Endpoints with their handlers. What none of them matches goes to `fallback`."""

    def __init__(self, fallback: "Routes | None" = None) -> None:
        self._handlers: dict[tuple[str, str], Handler] = {}
        self._fallback = fallback

    def add(self, method: str, path: str) -> Callable[[Handler], Handler]:
        """Register a handler. It gets the call, and then the groups of the path's regex."""
        return lambda handler: self._handlers.setdefault((method, path), handler)

    def dispatch(self, method: str, path: str, call: Call) -> Any:
        """Run the handler for a path, and return the data of the response."""
        for (its_method, regex), handler in self._handlers.items():
            match = re.fullmatch(regex, path)
            if match and its_method == method:
                return handler(call, *map(unquote, match.groups()))
        if not self._fallback:
            raise Missing()
        return self._fallback.dispatch(method, path, call)


ROUTES = Routes()
route = ROUTES.add


def _pull_json(project: Project, pull: Request) -> Json:
    return {
        "number": pull.number,
        "node_id": pull_node_id(project, pull),
        "html_url": web_url(project, f"pull/{pull.number}"),
    }


def release_json(release: Json) -> Json:
    """GitHub takes `make_latest`, and does not show it."""
    return {name: value for name, value in release.items() if name != "make_latest"}


@route("POST", "pulls")
def _open(call: Call) -> Json:
    title, head, base = call.data["title"], call.data["head"], call.data["base"]
    pull = call.project.add(title, head, base, call.viewer, body=call.body, draft=call.data["draft"])
    return _pull_json(call.project, pull)


@route("PATCH", r"pulls/(\d+)")
def _edit(call: Call, number: str) -> Json:
    pull = call.pull(number)
    pull.body = call.body
    return _pull_json(call.project, pull)


@route("POST", r"issues/(\d+)/comments")
def _comment(call: Call, number: str) -> Json:
    return {"id": call.project.comment(call.pull(number), call.body, call.viewer).id}


@route("POST", r"issues/(\d+)/labels")
def _label(call: Call, number: str) -> list[Json]:
    pull = call.pull(number)
    call.project.label(pull, *call.data["labels"])
    return [{"name": name} for name in pull.labels]


@route("POST", "issues")
def _open_issue(call: Call) -> Json:
    may_label = call.viewer in call.project.writers or call.viewer.endswith("[bot]")
    labels = call.data["labels"] if may_label else []
    issue = call.project.open_issue(call.data["title"], call.viewer, call.body, labels)
    url = web_url(call.project, f"issues/{issue.number}")
    return {"number": issue.number, "html_url": url, "labels": [{"name": name} for name in labels]}


@route("POST", "labels")
def _create_label(call: Call) -> Json:
    call.project.labels.append(call.data["name"])
    return {"name": call.data["name"]}


@route("GET", "rules/branches/.+")
def _rules(call: Call) -> list[Json]:
    return []


@route("GET", "releases")
def _releases(call: Call) -> list[Json]:
    return list(map(release_json, reversed(call.project.releases)))


@route("POST", "releases")
def _create_release(call: Call) -> Json:
    url = web_url(call.project, f"releases/tag/{call.data['tag_name']}")
    release = {"draft": False, **call.data, "id": call.project.next_id(), "html_url": url}
    call.project.releases.append(release)
    return release_json(release)
