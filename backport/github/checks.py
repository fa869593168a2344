"""The values that describe a pull request's CI, and their GraphQL fields. `snapshot.py` reads them.

GitHub has two kinds of check. A *check run* belongs to a *check suite*, which on GitHub Actions is one run
of a workflow. A *commit status* is the older kind, and stands alone. A *context* is either of them.

All times are in seconds since the epoch.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from backport.errors import HubError
from backport.github.client import epoch_seconds
from backport.github.paging import page_field
from backport.model import Comment, CommitId, Json, Pull

RunState = Literal["passed", "failed", "running"]

_ACTIONS_APP = "github-actions"
_NO_VERDICT = ("SKIPPED", "NEUTRAL")

CHECK_RUN_FIELDS = "id name status conclusion startedAt completedAt detailsUrl"
ALL_ATTEMPTS = "filterBy: {checkType: ALL}"

SUITE_FIELDS = """
    id databaseId status conclusion createdAt app { slug databaseId }
    workflowRun { databaseId url event updatedAt workflow { databaseId name resourcePath } }"""
SUITE_WITH_RUNS = f"{SUITE_FIELDS} {page_field('checkRuns', CHECK_RUN_FIELDS, ALL_ATTEMPTS)}"


class Run(NamedTuple):
    """One attempt of a check run or commit status. Its times are 0 while it is queued."""

    id: str
    name: str
    state: RunState
    started: float
    changed: float
    url: str = ""
    poster: str = ""  # the app or account that reported it, without "[bot]"
    workflow: int | None = None  # the id of its run on GitHub Actions
    required: bool = False
    needs_action: bool = False  # it waits for a person
    source: str = ""  # tells checks of one name apart: the app or account, and on Actions the workflow
    skipped: bool = False  # it ended without a verdict. It blocks nothing, and proves nothing.
    suite: int | None = None  # the id of its check suite
    app_id: int | None = None  # None for a commit status, or if GitHub hides the app


class Workflow(NamedTuple):
    """One run of a workflow on GitHub Actions."""

    id: int
    name: str
    event: str
    state: RunState
    needs_approval: bool
    changed: float
    url: str
    definition: int = 0  # the id of its workflow file, since two files may have the same name
    skipped: bool = False
    file_name: str = ""  # of its workflow file, without the directory


class RequiredCheck(NamedTuple):
    """A check that GitHub requires. With `app_id`, only that app's check counts."""

    name: str
    app_id: int | None = None


class BranchRequirements(NamedTuple):
    """What the rulesets of a branch require before a merge."""

    checks: Sequence[RequiredCheck] = ()
    workflows: Sequence[str] = ()  # file names; the repository that has the file is not compared
    refusal: HubError | None = None  # set if the token may not read the rulesets


@dataclass
class Snapshot:
    """The state of a pull request's CI at one moment."""

    pull: Pull
    runs: list[Run]  # oldest first
    workflows: list[Workflow]
    pushed_at: float = 0  # when its head commit was pushed, as nearly as GitHub tells
    conflicting: bool = False
    base_runs: Sequence[Run] = ()  # on the tip of the base branch; complete only if a check of the PR fails
    base_tip: CommitId | None = None
    required: Sequence[str] = ()  # the checks that classic branch protection requires
    comments: Sequence[Comment] = ()
    opened_at: float = 0
    merge_switched_at: str = ""  # when auto-merge last went on or off, or the PR left a merge queue
    head_lags: bool = False  # the PR still shows an older commit than its branch. `pull` has the newer one.
    hidden_checks: int = 0  # how many checks or suites GitHub listed without showing them

    @property
    def ready_at(self) -> float:
        """The earliest time at which CI could start by itself."""
        return max(self.pushed_at, self.opened_at)


# Fields and parsers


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
