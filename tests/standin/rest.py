"""The REST routes that the tests need. They come before those of the demo, which refuse nothing."""

from fnmatch import fnmatchcase
from http import HTTPStatus

from backport.demo import rest
from backport.demo.nodes import link, pull_node_id, web_url
from backport.demo.project import Attempt, Note
from backport.demo.rest import Call, Missing, Refusal, Routes
from backport.model import CommitId, Json
from standin.checks import Suite
from standin.project import Project, Request

ROUTES = Routes(rest.ROUTES)
route = ROUTES.add


class Invalid(Refusal):
    """The request has a value that GitHub does not accept."""

    def __init__(self, message: str) -> None:
        super().__init__(HTTPStatus.UNPROCESSABLE_ENTITY, message)


def _find_comment(call: Call, number: str) -> tuple[Request, Note]:
    for pull in call.project.pulls.values():
        for note in pull.comments:
            if note.id == int(number):
                return pull, note
    raise Missing()


def _page(call: Call, items: list[Json]) -> list[Json]:
    """The page of a list that the request asks for."""
    size = int(call.data.get("per_page", 30))
    start = size * (int(call.data.get("page", 1)) - 1)
    return items[start : start + size]


def _pull_json(project: Project, pull: Request) -> Json:
    return {
        "number": pull.number,
        "node_id": pull_node_id(project, pull),
        "html_url": web_url(project, f"pull/{pull.number}"),
        "assignees": [{"login": login} for login in pull.assignees],
    }


@route("POST", "pulls")
def _open(call: Call) -> Json:
    project = call.project
    base = call.data["base"]
    title = call.data["title"]
    owner, _, head = call.data["head"].rpartition(":")
    fork = _fork_of(call, owner)
    head_tip = (fork or project).tip(head)
    base_tip = project.tip(base)
    if not head_tip or not base_tip:
        raise Invalid("head or base is invalid")
    for other in project.pulls.values():
        if other.state == "OPEN" and other.head == head and other.base == base and other.fork is fork:
            raise Invalid(f"A pull request already exists for {head}.")
    if project.repo.is_ancestor(head_tip, base_tip):
        raise Invalid(f"No commits between {base} and {head}")
    draft = call.data.get("draft", False)
    pull = project.add(title, head, base, call.viewer, body=call.body, draft=draft, fork=fork)
    return _pull_json(project, pull)


def _fork_of(call: Call, owner: str) -> Project | None:
    """The repository's own owner means the repository itself, unless `head_repo` names another."""
    if "head_repo" in call.data:
        return call.projects[call.data["head_repo"].lower()]
    for project in (call.project, *call.projects.values()):
        if project.slug.startswith(f"{owner}/"):
            return None if project is call.project else project
    return None


@route("PATCH", r"(?:pulls|issues)/(\d+)")
def _edit(call: Call, number: str) -> Json:
    issue = call.project.issues.get(int(number))
    if issue:
        issue.body = call.body
        issue.editor = call.viewer
        issue.state = call.data.get("state", issue.state).upper()
        return {"number": issue.number}
    pull = call.pull(number)
    if "body" in call.data:
        pull.body = call.body
    if call.data.get("state") == "closed" and pull.state == "OPEN":
        call.project.close(pull)
    if "milestone" in call.data:
        pull.milestone = call.project.milestones[call.data["milestone"] - 1]
    return _pull_json(call.project, pull)


@route("PUT", r"pulls/(\d+)/merge")
def _merge(call: Call, number: str) -> Json:
    pull = call.pull(number)
    if pull.state != "OPEN" or pull.draft:
        raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Pull Request is not mergeable")
    call.project.merge(pull, call.data.get("merge_method", "merge"))
    return {"merged": True, "sha": pull.merge_commit}


@route("PATCH", r"issues/comments/(\d+)")
def _edit_comment(call: Call, number: str) -> Json:
    _, note = _find_comment(call, number)
    note.body = call.body
    return {"id": note.id}


@route("DELETE", r"issues/comments/(\d+)")
def _delete_comment(call: Call, number: str) -> None:
    pull, note = _find_comment(call, number)
    pull.comments.remove(note)


@route("DELETE", r"issues/(\d+)/labels/([^/]+)")
def _unlabel(call: Call, number: str, name: str) -> list[Json]:
    pull = call.pull(number)
    if name not in pull.labels:
        raise Missing("Label does not exist")
    call.project.unlabel(pull, name)
    return [{"name": label} for label in pull.labels]


@route("POST", "labels")
def _create_label(call: Call) -> Json:
    name = call.data["name"]
    if name in call.project.labels:
        raise Invalid("name already exists")
    call.project.labels.append(name)
    return {"name": name}


@route("DELETE", "labels/([^/]+)")
def _delete_label(call: Call, name: str) -> None:
    if name not in call.project.labels:
        raise Missing()
    call.project.labels.remove(name)
    for pull in call.project.pulls.values():
        pull.labels = [label for label in pull.labels if label != name]


@route("POST", r"pulls/(\d+)/requested_reviewers")
def _review(call: Call, number: str) -> Json:
    pull = call.pull(number)
    people = call.data["reviewers"]
    teams = call.data["team_reviewers"]
    if pull.author in people:
        raise Invalid("Review cannot be requested from pull request author.")
    if not (set(people) <= call.project.writers and set(teams) <= call.project.teams):
        raise Invalid("Reviews may only be requested from collaborators.")
    pull.reviewers = list(dict.fromkeys([*pull.reviewers, *people, *teams]))
    return _pull_json(call.project, pull)


@route("POST", r"issues/(\d+)/assignees")
def _assign(call: Call, number: str) -> Json:
    pull = call.pull(number)
    allowed = set(call.data["assignees"]) & call.project.writers  # GitHub silently ignores the others
    pull.assignees = sorted(allowed.union(pull.assignees))
    return _pull_json(call.project, pull)


@route("GET", "collaborators/(.+)/permission")
def _permission(call: Call, login: str) -> Json:
    return {"permission": "write" if login in call.project.writers else "read"}


@route("GET", "rules/branches/(.+)")
def _rules(call: Call, branch: str) -> list[Json]:
    rules = [rule for rule in call.project.rules if fnmatchcase(branch, rule.get("branches", "*"))]
    return _page(call, [{key: rule[key] for key in rule if key != "branches"} for rule in rules])


@route("GET", "branches/(.+)")
def _branch(call: Call, name: str) -> Json:
    names = call.project.checks.required
    checks = [{"context": each, "app_id": call.project.checks.required_apps.get(each)} for each in names]
    return {"name": name, "protection": {"required_status_checks": {"contexts": names, "checks": checks}}}


@route("GET", "releases")
def _releases(call: Call) -> list[Json]:
    return _page(call, rest.ROUTES.dispatch("GET", "releases", call))


@route("POST", "releases")
def _create_release(call: Call) -> Json:
    published = [release["tag_name"] for release in call.project.releases if not release["draft"]]
    if call.data["tag_name"] in published and not call.data.get("draft"):
        raise Invalid("Validation Failed: tag_name already_exists")
    return rest.ROUTES.dispatch("POST", "releases", call)


@route("PATCH", r"releases/(\d+)")
def _edit_release(call: Call, number: str) -> Json:
    [release] = [release for release in call.project.releases if release["id"] == int(number)]
    release.update(call.data)
    return rest.release_json(release)


@route("DELETE", r"releases/(\d+)")
def _delete_release(call: Call, number: str) -> None:
    call.project.releases = [release for release in call.project.releases if release["id"] != int(number)]


@route("GET", r"commits/(\w+)/check-runs")
def _check_runs(call: Call, sha: str) -> Json:
    runs = []
    for suite in call.project.checks.suites.get(CommitId(sha), []):
        runs += [{"id": run.id, "name": run.name} for run in suite.latest]
    return {"total_count": len(runs), "check_runs": _page(call, runs)}


@route("GET", r"commits/(\w+)/statuses")
def _statuses(call: Call, sha: str) -> list[Json]:
    updates = call.project.checks.statuses.get(CommitId(sha), [])
    return _page(call, [_status_json(update) for update in reversed(updates)])


def _status_json(update: Attempt) -> Json:
    return {
        "id": update.id,
        "context": update.name,
        "state": str(update.conclusion).lower(),
        "created_at": update.started,
        "target_url": link(update.id),
    }


def _workflow_run(call: Call, number: str) -> Suite:
    for suite in call.project.checks.all_suites():
        if suite.id == int(number):
            return suite
    raise Missing()


@route("GET", "actions/runs")
def _runs(call: Call) -> Json:
    runs = []
    for suites in call.project.checks.suites.values():
        runs += [{"id": suite.id, "name": suite.workflow} for suite in suites if suite.workflow]
    return {"total_count": len(runs), "workflow_runs": _page(call, runs)}


@route("GET", r"actions/runs/(\d+)")
def _run(call: Call, number: str) -> Json:
    suite = _workflow_run(call, number)
    return {"status": "completed" if suite.conclusion else "in_progress", "updated_at": suite.updated}


@route("POST", r"actions/runs/(\d+)/rerun-failed-jobs")
def _rerun(call: Call, number: str) -> Json:
    suite = _workflow_run(call, number)
    if not suite.conclusion:
        raise Refusal(HTTPStatus.FORBIDDEN, "This workflow is already running")
    for run in suite.latest:
        if run.conclusion != "SUCCESS":
            call.project.checks.start(suite, run.name)
    return {}
