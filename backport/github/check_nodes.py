"""The GraphQL fields that we select for checks, and their parsers. Private to this package.

GitHub has two kinds of check. A *check run* belongs to a *check suite*, which on GitHub Actions is one run
of a workflow. A *commit status* is the older kind, and stands alone. A *context* is either of them.
"""

from backport.github.checks import Run, RunState, Workflow, epoch_seconds
from backport.model import Json

_CHECK_RUN_FIELDS = "id name status conclusion startedAt completedAt detailsUrl"
_ALL_FAILED_ATTEMPTS = "{checkType: ALL, conclusions: [FAILURE, TIMED_OUT, CANCELLED, STARTUP_FAILURE]}"

SUITE_FIELDS = f"""
    status conclusion createdAt app {{ slug }}
    workflowRun {{ databaseId url event updatedAt workflow {{ name }} }}
    checkRuns(first: 100, filterBy: {_ALL_FAILED_ATTEMPTS}) {{ nodes {{ {_CHECK_RUN_FIELDS} }} }}"""


def context_fields(pull_number: int | None = None) -> str:
    """The fields of a context. With a number, they include whether that pull request requires it."""
    required = f"isRequired(pullRequestNumber: {pull_number})" if pull_number else ""
    return f"""__typename
        ... on CheckRun {{
            {_CHECK_RUN_FIELDS} {required} checkSuite {{ app {{ slug }} workflowRun {{ databaseId }} }}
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
        poster=(suite["app"] or {}).get("slug", ""),
        workflow=(suite["workflowRun"] or {}).get("databaseId"),
        required=node.get("isRequired", False),
        needs_action=_waits_for_person(node),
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
    )


def parse_state(outcome: str | None) -> RunState:
    """Our state for the conclusion of a check run, or for the state of a commit status."""
    if outcome in (None, "PENDING", "EXPECTED"):
        return "running"
    if outcome in ("SUCCESS", "NEUTRAL", "SKIPPED"):
        return "passed"
    return "failed"


def _parse_status(node: Json) -> Run:
    created = epoch_seconds(node["createdAt"])
    return Run(
        id=node["id"],
        name=node["context"],
        state=parse_state(node["state"]),
        started=created,
        changed=created,
        url=node["targetUrl"] or "",
        poster=(node["creator"] or {}).get("login", "").removesuffix("[bot]"),
        required=node.get("isRequired", False),
    )


def _state_of(run_or_suite: Json) -> RunState:
    if run_or_suite["status"] != "COMPLETED":
        return "running"
    return parse_state(run_or_suite["conclusion"])


def _waits_for_person(run_or_suite: Json) -> bool:
    return bool(run_or_suite["conclusion"] == "ACTION_REQUIRED" or run_or_suite["status"] == "WAITING")
