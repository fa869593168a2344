"""The GraphQL fields that we select for checks, and their parsers. Private to this package.

GitHub has two kinds of check. A *check run* belongs to a *check suite*, which on GitHub Actions is one run
of a workflow. A *commit status* is the older kind, and stands alone. A *context* is either of them.
"""

import posixpath

from backport.github.checks import Run, RunState, Workflow, epoch_seconds
from backport.github.paging import page_field
from backport.model import Json

_ACTIONS_APP = "github-actions"
_NO_VERDICT = ("SKIPPED", "NEUTRAL")

CHECK_RUN_FIELDS = "id name status conclusion startedAt completedAt detailsUrl"
FAILED_ATTEMPTS = "filterBy: {checkType: ALL, conclusions: [FAILURE, TIMED_OUT, CANCELLED, STARTUP_FAILURE]}"

SUITE_FIELDS = f"""
    id databaseId status conclusion createdAt app {{ slug databaseId }}
    workflowRun {{ databaseId url event updatedAt workflow {{ databaseId name resourcePath }} }}
    {page_field("checkRuns", CHECK_RUN_FIELDS, FAILED_ATTEMPTS)}"""


def context_fields(pull_number: int | None = None) -> str:
    """The fields of a context. With a number, they include whether that pull request requires it."""
    required = f"isRequired(pullRequestNumber: {pull_number})" if pull_number else ""
    return f"""__typename
        ... on CheckRun {{
            {CHECK_RUN_FIELDS} {required}
            checkSuite {{
                databaseId app {{ slug databaseId }} workflowRun {{ databaseId workflow {{ databaseId }} }}
            }}
        }}
        ... on StatusContext {{ id context state createdAt targetUrl creator {{ login }} {required} }}"""


def is_status(context: Json) -> bool:
    return "context" in context


def parse_context(node: Json) -> Run:
    if is_status(node):
        return _parse_status(node)
    return parse_check_run(node, node["checkSuite"])


def parse_check_run(node: Json, suite: Json) -> Run:
    return Run(
        id=node["id"],
        name=node["name"],
        state=_state_of(node),
        started=epoch_seconds(node["startedAt"]),
        changed=epoch_seconds(node["completedAt"] or node["startedAt"]),
        url=node["detailsUrl"] or "",
        poster=_app_of(suite),
        workflow=(suite["workflowRun"] or {}).get("databaseId"),
        required=node.get("isRequired", False),
        needs_action=_waits_for_person(node),
        source=_source_of(node, suite),
        skipped=node["conclusion"] in _NO_VERDICT,
        suite=suite["databaseId"],
        app_id=(suite["app"] or {}).get("databaseId"),
    )


def parse_workflow(suite: Json) -> Workflow:
    run = suite["workflowRun"]
    return Workflow(
        id=run["databaseId"],
        name=run["workflow"]["name"],
        event=run["event"],
        state=_state_of(suite),
        needs_approval=_waits_for_person(suite),
        changed=epoch_seconds(run["updatedAt"]),
        url=run["url"],
        definition=_definition_of(run),
        skipped=suite["conclusion"] in _NO_VERDICT,
        file_name=posixpath.basename(run["workflow"]["resourcePath"]),
    )


def parse_state(outcome: str | None) -> RunState:
    """Our state for the conclusion of a check run, or for the state of a commit status."""
    if outcome in (None, "PENDING", "EXPECTED"):
        return "running"
    if outcome in ("SUCCESS", *_NO_VERDICT):
        return "passed"
    return "failed"


def _parse_status(node: Json) -> Run:
    created = epoch_seconds(node["createdAt"])
    poster = (node["creator"] or {}).get("login", "").removesuffix("[bot]")
    return Run(
        id=node["id"],
        name=node["context"],
        state=parse_state(node["state"]),
        started=created,
        changed=created,
        url=node["targetUrl"] or "",
        poster=poster,
        source=poster,
        required=node.get("isRequired", False),
    )


def _app_of(suite: Json) -> str:
    """The name of a suite's app. Empty if GitHub hides it."""
    app = suite["app"] or {}
    return app.get("slug") or ""


def _source_of(check_run: Json, suite: Json) -> str:
    """What reported a check run. If in doubt, runs get different sources, so that none replaces another."""
    if suite["workflowRun"]:
        return f"workflow {_definition_of(suite['workflowRun'])}"
    app = _app_of(suite)
    if app and app != _ACTIONS_APP:
        return app
    return f"suite {suite['databaseId'] or check_run['id']}"


def _definition_of(workflow_run: Json) -> int:
    return int(workflow_run["workflow"]["databaseId"] or workflow_run["databaseId"])


def _state_of(run_or_suite: Json) -> RunState:
    if run_or_suite["status"] != "COMPLETED":
        return "running"
    return parse_state(run_or_suite["conclusion"])


def _waits_for_person(run_or_suite: Json) -> bool:
    return bool(run_or_suite["conclusion"] == "ACTION_REQUIRED" or run_or_suite["status"] == "WAITING")
