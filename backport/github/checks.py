"""Reads all that bears on a pull request's CI: one GraphQL request, and one more for commit statuses."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple

from backport.errors import UsageError
from backport.github import pulls
from backport.github.client import GitHubClient, literal
from backport.github.paging import Listing, read_all
from backport.github.rules import for_branch
from backport.model import Comment, Json, Pull

RunState = Literal["passed", "failed", "running"]

_PAGE = "pageInfo { hasNextPage endCursor }"
_RUN = "id name status conclusion startedAt completedAt detailsUrl"
_SUITE = "app { slug } workflowRun { databaseId }"
_FAILED = "checkType: ALL, conclusions: [FAILURE, TIMED_OUT, CANCELLED, STARTUP_FAILURE]"
_SUITES = f"""status conclusion createdAt app {{ slug }}
    workflowRun {{ databaseId url event updatedAt workflow {{ name }} }}
    checkRuns(first: 100, filterBy: {{{_FAILED}}}) {{ nodes {{ {_RUN} }} }}"""
_SUITE_LAG = 60  # seconds from a push until GitHub has made its check suites


class Run(NamedTuple):
    """One attempt of a check run or commit status. Times are in epoch seconds, and 0 while it is queued."""

    id: str
    name: str
    state: RunState
    started: float
    changed: float
    url: str = ""
    poster: str = ""  # the app or account, without "[bot]"
    workflow: int | None = None  # its run on GitHub Actions
    required: bool = False
    needs_action: bool = False


class Workflow(NamedTuple):
    """A run on GitHub Actions."""

    id: int
    name: str
    event: str
    state: RunState
    needs_approval: bool
    changed: float
    url: str


@dataclass
class Snapshot:
    """`arrived` is when the head became the head, as nearly as GitHub tells."""

    pull: Pull
    arrived: float
    conflicting: bool
    runs: list[Run]  # oldest first
    workflows: list[Workflow]
    base_runs: list[Run]
    required: list[str]  # by classic branch protection
    comments: list[Comment]


def seconds(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0


def read_snapshot(github: GitHubClient, number: int) -> Snapshot:
    required = f"isRequired(pullRequestNumber: {number})"
    contexts = f"""__typename ... on CheckRun {{ {_RUN} {required} checkSuite {{ {_SUITE} }} }}
        ... on StatusContext {{ id context state createdAt targetUrl creator {{ login }} {required} }}"""
    rollup = _Pages("statusCheckRollup", "contexts", contexts)
    base_rollup = _Pages("statusCheckRollup", "contexts", contexts.replace(required, ""))
    suites = _Pages("", "checkSuites", _SUITES)
    fields = f"""{pulls.BACKPORT_FIELDS} mergeable
        commits(last: 1) {{ nodes {{ commit {{ oid committedDate {rollup.ask()} {suites.ask()} }} }} }}
        baseRef {{ refUpdateRule {{ requiredStatusCheckContexts }}
            target {{ ... on Commit {{ oid {base_rollup.ask()} }} }} }}
        timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {{
            nodes {{ ... on HeadRefForcePushedEvent {{ createdAt }} }} }}
        comments(last: 100) {{ totalCount nodes {{ {pulls.COMMENT_FIELDS} }} }}"""
    question = f"pullRequest(number: {number}) {{ {fields} }}"
    node = github.repository(question, f"read the checks of #{number}", partial=True)["pullRequest"]
    if not node:
        raise UsageError(f"{github.slug} has no pull request #{number}.", "Check the number, and --repo.")
    pull, base = pulls.parse_pull(node), node["baseRef"] or {}
    head: Json = next((each["commit"] for each in node["commits"]["nodes"]), {})
    if head.get("oid") != pull.head_sha:  # GitHub lists commits by date, and lags behind a push
        question = f"... on Commit {{ oid committedDate {rollup.ask()} {suites.ask()} }}"
        head = github.repository(f'object(oid: "{pull.head_sha}") {{ {question} }}')["object"]
    found, in_suites = list(rollup.read(github, head)), list(suites.read(github, head))
    runs = [
        _check_run(run, suite) for suite in in_suites for run in (suite["checkRuns"] or {}).get("nodes", [])
    ]
    current = list(map(_parse, found))
    statuses = [run for run, each in zip(current, found, strict=True) if "context" in each]
    runs = list(
        {run.id: run for run in [*runs, *_failed_statuses(github, pull, statuses), *current]}.values()
    )
    runs.sort(key=lambda run: run.started or run.changed or float("inf"))
    # A commit's date is its maker's clock, so it counts only while nothing contradicts it.
    made = seconds(head["committedDate"])
    times = [made] * (made <= min([time.time() + 5, *(run.started for run in runs if run.started)]))
    times += [seconds(event["createdAt"]) for event in node["timelineItems"]["nodes"]]
    times += sorted(seconds(suite["createdAt"]) - _SUITE_LAG for suite in in_suites)[:1]
    arrived = max(times, default=0)
    comments = [pulls.parse_comment(comment) for comment in node["comments"]["nodes"] if comment]
    if node["comments"]["totalCount"] > len(comments) and seconds(comments[0].created) >= arrived:
        comments = pulls.comments_of(github, [number])[number]
    failing = base and any(run.state == "failed" for run in current)
    return Snapshot(
        pull,
        arrived,
        node["mergeable"] == "CONFLICTING",
        runs,
        [_workflow(suite) for suite in in_suites if suite["workflowRun"]],
        list(map(_parse, base_rollup.read(github, base["target"]))) if failing else [],
        (base.get("refUpdateRule") or {}).get("requiredStatusCheckContexts") or [],
        comments,
    )


class _Pages(NamedTuple):
    """A connection of a commit, whose first page comes with the pull request."""

    parent: str
    name: str
    fields: str

    def ask(self, after: str | None = None) -> str:
        cursor = f", after: {literal(after)}" if after else ""
        connection = f"{self.name}(first: 100{cursor}) {{ nodes {{ {self.fields} }} {_PAGE} }}"
        return f"{self.parent} {{ {connection} }}" if self.parent else connection

    def read(self, github: GitHubClient, commit: Json) -> Iterator[Json]:
        sha = commit["oid"]
        while page := ((commit[self.parent] or {}) if self.parent else commit).get(self.name):
            yield from filter(None, page["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            question = f"... on Commit {{ {self.ask(page['pageInfo']['endCursor'])} }}"
            commit = github.repository(f'object(oid: "{sha}") {{ {question} }}', "read checks")["object"]


def _state(outcome: str | None) -> RunState:
    if outcome in (None, "PENDING", "EXPECTED"):
        return "running"
    return "passed" if outcome in ("SUCCESS", "NEUTRAL", "SKIPPED") else "failed"


def _parse(node: Json) -> Run:
    if "context" not in node:
        return _check_run(node, node["checkSuite"])
    at, poster = seconds(node["createdAt"]), (node["creator"] or {}).get("login", "").removesuffix("[bot]")
    run = Run(node["id"], node["context"], _state(node["state"]), at, at, node["targetUrl"] or "", poster)
    return run._replace(required=node.get("isRequired", False))


def _check_run(node: Json, suite: Json) -> Run:
    return Run(
        node["id"],
        node["name"],
        _state(node["conclusion"] if node["status"] == "COMPLETED" else None),
        seconds(node["startedAt"]),
        seconds(node["completedAt"] or node["startedAt"]),
        node["detailsUrl"] or "",
        (suite["app"] or {}).get("slug", ""),
        (suite["workflowRun"] or {}).get("databaseId"),
        node.get("isRequired", False),
        node["conclusion"] == "ACTION_REQUIRED" or node["status"] == "WAITING",
    )


def _workflow(suite: Json) -> Workflow:
    run = suite["workflowRun"]
    return Workflow(
        run["databaseId"],
        run["workflow"]["name"],
        run["event"],
        _state(suite["conclusion"] if suite["status"] == "COMPLETED" else None),
        suite["conclusion"] == "ACTION_REQUIRED" or suite["status"] == "WAITING",
        seconds(run["updatedAt"]),
        run["url"],
    )


def _failed_statuses(github: GitHubClient, pull: Pull, current: list[Run]) -> Iterator[Run]:
    """GraphQL has only each status as it stands. Earlier failures come from the newest hundred updates."""
    if not current:
        return
    updates = github.get(f"commits/{pull.head_sha}/statuses", "read commit statuses", {"per_page": 100})
    for run in current:
        own = (u for u in updates if u["context"] == run.name and seconds(u["created_at"]) <= run.changed)
        steps = groupby(own, lambda update: (_state(update["state"].upper()), update["target_url"]))
        for (state, url), (update, *_) in [(key, list(same)) for key, same in steps][1:]:
            if state == "failed":
                at = seconds(update["created_at"])
                yield run._replace(id=str(update["id"]), state=state, started=at, changed=at, url=url or "")


def required_by_rules(github: GitHubClient, branch: str) -> list[str]:
    """The checks that the branch's rulesets require."""
    rules = for_branch(github, branch)
    lists = (
        r["parameters"]["required_status_checks"] for r in rules if r["type"] == "required_status_checks"
    )
    return [check["context"] for checks in lists for check in checks]


def changed_files(github: GitHubClient, number: int) -> list[str]:
    listing = Listing[str]("files", "", "path", lambda node: node["path"], f"pullRequest(number: {number})")
    read_all(github, [listing], f"list the files of #{number}")
    return listing.items
