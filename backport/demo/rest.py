"""The routes of GitHub's REST API that the stand-in serves, below `/repos/OWNER/NAME/`."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from backport.demo.checks import Suite, link
from backport.demo.nodes import web_url
from backport.demo.project import Project, Request
from backport.model import Json


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Call(NamedTuple):
    project: Project
    viewer: str
    data: Json  # the query string and the body
    projects: dict[str, Project]

    def pull(self, number: str) -> Request:
        if int(number) not in self.project.pulls:
            raise Refusal(404, "Not Found")
        return self.project.pulls[int(number)]

    @property
    def body(self) -> str:
        if len(body := self.data.get("body") or "") > 65536:
            raise Refusal(422, "body is too long (maximum is 65536 characters)")
        return str(body)


Handler = Callable[..., Any]
ROUTES: list[tuple[str, re.Pattern[str], Handler]] = []


def route(method: str, path: str) -> Callable[[Handler], Handler]:
    """The handler gets the call, and then the groups of the path's regex."""

    def register(handler: Handler) -> Handler:
        ROUTES.append((method, re.compile(path), handler))
        return handler

    return register


def _shown(project: Project, pull: Request) -> Json:
    return {
        "number": pull.number,
        "node_id": f"PR_{project.slug}#{pull.number}",
        "html_url": web_url(project, f"pull/{pull.number}"),
        "assignees": [{"login": login} for login in pull.assignees],
    }


@route("POST", "pulls")
def _open(call: Call) -> Json:
    project, base, title = call.project, call.data["base"], call.data["title"]
    owner, _, head = call.data["head"].rpartition(":")
    fork = next(
        (p for p in call.projects.values() if p is not project and p.slug.startswith(f"{owner}/")), None
    )
    tip = (fork or project).tip(head)
    if not tip or not project.tip(base) or len(title) > 256:
        raise Refusal(422, "head, base or title is invalid")
    if any((p.head, p.base, p.state, p.fork) == (head, base, "OPEN", fork) for p in project.pulls.values()):
        raise Refusal(422, f"A pull request already exists for {head}.")
    if project.repo.is_ancestor(tip, f"refs/heads/{base}"):
        raise Refusal(422, f"No commits between {base} and {head}")
    details = {"body": call.body, "draft": call.data.get("draft", False), "fork": fork}
    return _shown(project, project.add(title, head, base, call.viewer, **details))


@route("PATCH", r"(?:pulls|issues)/(\d+)")
def _edit(call: Call, number: str) -> Json:
    pull = call.pull(number)
    if "body" in call.data:
        pull.body = call.body
    if "milestone" in call.data:
        pull.milestone = call.project.milestones[call.data["milestone"] - 1]
    return _shown(call.project, pull)


@route("POST", r"issues/(\d+)/comments")
def _comment(call: Call, number: str) -> Json:
    return {"id": call.project.comment(call.pull(number), call.body, call.viewer).id}


@route("PATCH", r"issues/comments/(\d+)")
def _edit_comment(call: Call, number: str) -> Json:
    [note] = [
        note for pull in call.project.pulls.values() for note in pull.comments if note.id == int(number)
    ]
    note.body = call.body
    return {"id": note.id}


@route("POST", r"issues/(\d+)/labels")
def _label(call: Call, number: str) -> list[Json]:
    if any(len(name) > 50 for name in call.data["labels"]):
        raise Refusal(422, "name is too long (maximum is 50 characters)")
    call.project.label(pull := call.pull(number), *call.data["labels"])
    return [{"name": name} for name in pull.labels]


@route("DELETE", r"issues/(\d+)/labels/(.+)")
def _unlabel(call: Call, number: str, name: str) -> list[Json]:
    if name not in (pull := call.pull(number)).labels:
        raise Refusal(404, "Label does not exist")
    pull.labels.remove(name)
    return [{"name": name} for name in pull.labels]


@route("POST", r"pulls/(\d+)/requested_reviewers")
def _review(call: Call, number: str) -> Json:
    pull, people, teams = call.pull(number), call.data["reviewers"], call.data["team_reviewers"]
    if pull.author in people:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not (set(people) <= call.project.writers and set(teams) <= call.project.teams):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.reviewers = list(dict.fromkeys([*pull.reviewers, *people, *teams]))
    return _shown(call.project, pull)


@route("POST", r"issues/(\d+)/assignees")
def _assign(call: Call, number: str) -> Json:
    pull = call.pull(number)
    pull.assignees = sorted({*pull.assignees, *(set(call.data["assignees"]) & call.project.writers)})
    return _shown(call.project, pull)


@route("GET", "collaborators/(.+)/permission")
def _permission(call: Call, login: str) -> Json:
    return {"permission": "write" if login in call.project.writers else "read"}


@route("GET", "rules/branches/(.+)")
def _rules(call: Call, branch: str) -> list[Json]:
    return [rule for rule in call.project.rules if fnmatchcase(branch, rule.get("branches", "*"))]


@route("GET", "releases")
def _releases(call: Call) -> list[Json]:
    size = int(call.data.get("per_page", 30))
    return call.project.releases[::-1][size * (int(call.data.get("page", 1)) - 1) :][:size]


@route("POST", "releases")
def _create_release(call: Call) -> Json:
    url = web_url(call.project, f"releases/tag/{call.data['tag_name']}")
    call.project.releases.append({"draft": False, **call.data, "id": call.project.next_id(), "html_url": url})
    return call.project.releases[-1]


@route("PATCH", r"releases/(\d+)")
def _edit_release(call: Call, number: str) -> Json:
    [release] = [release for release in call.project.releases if release["id"] == int(number)]
    release.update(call.data)
    return release


@route("GET", r"statuses/(\w+)")
def _statuses(call: Call, sha: str) -> list[Json]:
    return [
        {
            "id": s.id,
            "context": s.name,
            "state": str(s.conclusion).lower(),
            "created_at": s.started,
            "target_url": link(s.id),
        }
        for s in call.project.checks.statuses.get(sha, [])[::-1][: int(call.data["per_page"])]
    ]


def _workflow_run(call: Call, number: str) -> Suite:
    [suite] = [s for suites in call.project.checks.suites.values() for s in suites if s.id == int(number)]
    return suite


@route("GET", r"actions/runs/(\d+)")
def _run(call: Call, number: str) -> Json:
    suite = _workflow_run(call, number)
    return {"status": "completed" if suite.conclusion else "in_progress", "updated_at": suite.updated}


@route("POST", r"actions/runs/(\d+)/rerun-failed-jobs")
def _rerun(call: Call, number: str) -> Json:
    if not (suite := _workflow_run(call, number)).conclusion:
        raise Refusal(403, "This workflow is already running")
    for run in suite.latest:
        if run.conclusion != "SUCCESS":
            call.project.checks.start(suite, run.name)
    return {}
