"""Reads the state of a pull request's CI: one GraphQL request, and one more if it has commit statuses."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from backport.errors import HubError, UsageError
from backport.github import checks, pulls, trust
from backport.github.checks import Run, Snapshot, Workflow
from backport.github.client import (
    FULL_PAGE,
    PAGE,
    GitHubClient,
    commit_field,
    epoch_seconds,
    hinting,
    literal,
)
from backport.github.paging import Listing, nodes_of, page_field, read_all
from backport.github.pulls import BACKPORT_FIELDS, COMMENT_FIELDS, NEWEST_FIRST, parse_comment, parse_pull
from backport.model import Comment, CommitId, Json, Pull

T = TypeVar("T")

ACTIONS_DELAY = 60  # seconds that GitHub may take to record an event, such as a push's check suites
POLL_PAUSE = 5  # seconds between two looks while we wait for that
_CLOCK_TOLERANCE = 5  # seconds by which a committer's clock may be ahead of ours
_RECENT_PULLS = 5  # enough that a check on all of them is no chance, and few enough to follow a change of CI
_STOP_EVENTS = "[AUTO_MERGE_DISABLED_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT]"
_STOP_FIELD = f"""stoppedMerges: timelineItems(last: 1, itemTypes: {_STOP_EVENTS}) {{ nodes {{
    ... on AutoMergeDisabledEvent {{ createdAt }} ... on RemovedFromMergeQueueEvent {{ createdAt }}
}} }}"""
CHECKS_HINT = (
    "In a private repository, a fine-grained token cannot read checks. Use a classic token or a GitHub "
    "App's, or set BACKPORT_CHECKS_TOKEN to one. In a workflow, give the job `checks: read`, "
    "`statuses: read` and `actions: read`."
)


def read_pull_checks(github: GitHubClient, number: int) -> Snapshot:
    """A pull request's checks and comments. "Our" comments are the main token's, whichever token reads."""
    snapshot = read_checks(github, lambda reader: read_snapshot(reader, number))
    if github.checks_client:
        snapshot.comments = trust.as_seen_by(github, snapshot.comments)
    snapshot.comments = trust.with_trust(github, snapshot.comments)
    snapshot.pull.trusted = trust.is_trusted(github, snapshot.pull)
    return snapshot


def read_checks(github: GitHubClient, read: Callable[[GitHubClient], T]) -> T:
    """Call `read` with the client for checks. If there is none, or it fails, use the main client.

    There are two, because a fine-grained token cannot read checks in a private repository.
    """
    if github.checks_client:
        github.checks_client.slug = github.slug
        with suppress(HubError, UsageError):  # a pull request that a token cannot see does not seem to exist
            return read(github.checks_client)
    with hinting(CHECKS_HINT, HTTPStatus.FORBIDDEN):
        result = read(github)
    github.checks_client = None  # the main token can do it, so spare the failing requests
    return result


def read_snapshot(github: GitHubClient, number: int) -> Snapshot:
    """Read a pull request with its checks and comments."""
    node = _read_pull(github, number)
    pull = parse_pull(node)
    pull.head_sha = _branch_tip(node)
    head = _head_commit(github, node, pull.head_sha)
    contexts, suites = _read_lists(github, head, number)

    latest_runs = [checks.parse_context(context) for context in contexts.items]
    statuses = [checks.parse_context(each) for each in contexts.items if checks.is_status(each)]
    other_runs = _read_unlisted_runs(github, suites.items, latest_runs)
    other_runs += _read_failed_statuses(github, pull.head_sha, statuses)
    runs = _oldest_first(other_runs + latest_runs)
    pushed_at = _estimate_push_time(node, head, suites.items, runs)

    base = node["baseRef"] or {}  # null if the branch was deleted
    protection = base.get("refUpdateRule") or {}
    base_runs = []
    if base:
        on_base = _context_listing(base["target"], None)
        if any(run.state == "failed" for run in runs):
            read_all(github, [on_base], "read checks")
        base_runs = [checks.parse_context(context) for context in on_base.items]
    return Snapshot(
        pull=pull,
        pushed_at=pushed_at,
        conflicting=node["mergeable"] == "CONFLICTING",
        runs=runs,
        workflows=_workflows_in(suites.items),
        base_runs=base_runs,
        base_tip=base["target"]["oid"] if base else None,
        required=protection.get("requiredStatusCheckContexts") or [],
        comments=_read_comments(github, node, pushed_at),
        opened_at=epoch_seconds(node["createdAt"]),
        merge_switched_at=_last_switch(node),
        head_lags=pull.head_sha != node["headRefOid"],
        hidden_checks=contexts.hidden + suites.hidden,
    )


def read_commit_snapshot(github: GitHubClient, sha: CommitId) -> Snapshot:
    """Read the checks of a commit on a branch. A placeholder stands for the pull request."""
    contexts, suites = _read_lists(github, _read_commit(github, sha, None), None)
    listed = [checks.parse_context(context) for context in contexts.items]
    runs = _read_unlisted_runs(github, suites.items, listed) + listed
    pull = Pull(0, "", "MERGED", head_sha=sha)
    hidden = contexts.hidden + suites.hidden
    return Snapshot(pull, _oldest_first(runs), _workflows_in(suites.items), hidden_checks=hidden)


def read_merged_snapshots(github: GitHubClient, branch: str) -> list[Snapshot]:
    """The checks that the newest merged PRs against a branch had before they were merged."""
    head_fields = f"oid {_contexts_field(None)} {page_field('checkSuites', checks.SUITE_FIELDS)}"
    arguments = f"first: {_RECENT_PULLS}, baseRefName: {literal(branch)}, states: [MERGED], {NEWEST_FIRST}"
    field = f"""pullRequests({arguments}) {{ nodes {{
        number mergedAt mergeCommit {{ oid }} commits(last: 1) {{ nodes {{ commit {{ {head_fields} }} }} }}
    }} }}"""
    snapshots = []
    for node in nodes_of(github.read(field, "read the checks of merged pull requests")["pullRequests"]):
        for head in nodes_of(node["commits"]):
            contexts, suites = _read_lists(github, head["commit"], None, checks.SUITE_FIELDS)
            merged_at = epoch_seconds(node["mergedAt"])
            runs = [run for run in map(checks.parse_context, contexts.items) if 0 < run.started <= merged_at]
            earlier = [suite for suite in suites.items if epoch_seconds(suite["createdAt"]) <= merged_at]
            pull = Pull(node["number"], "", "MERGED", merge_commit=(node["mergeCommit"] or {}).get("oid"))
            snapshots.append(Snapshot(pull, _oldest_first(runs), _workflows_in(earlier)))
    return snapshots


def read_workflow_file(github: GitHubClient, sha: CommitId, file_name: str) -> str | None:
    """The text of a workflow at a commit, if it has that file."""
    path = literal(f".github/workflows/{file_name}")
    field = commit_field(sha, f"file(path: {path}) {{ object {{ ... on Blob {{ text }} }} }}")
    commit = github.read(field, f"read the workflow {file_name}", allow_missing=True)["object"]
    blob = commit and commit["file"] and commit["file"]["object"]
    return blob.get("text") if blob else None


def read_merge_switch(github: GitHubClient, number: int) -> tuple[str, str]:
    """A PR's `merge_switched_at` and its description, as they are now."""
    field = f"pullRequest(number: {number}) {{ body autoMergeRequest {{ enabledAt }} {_STOP_FIELD} }}"
    node = github.read(field, f"read the auto-merge of #{number}")["pullRequest"]
    return _last_switch(node), node["body"] or ""


def try_check_runs(github: GitHubClient, sha: CommitId) -> None:
    """Raise unless the token may read checks, of this commit and of an open pull request."""

    def read(reader: GitHubClient) -> int | None:
        # For a commit without checks, GraphQL may have nothing to refuse.
        reader.try_list(f"commits/{sha}/check-runs", "read check runs")
        read_commit_snapshot(reader, sha)
        return pulls.newest_number(reader, "OPEN")

    number = read_checks(github, read)
    if number:
        read_pull_checks(github, number)


def _read_pull(github: GitHubClient, number: int) -> Json:
    """The pull request, with the first page of each list."""
    field = f"""pullRequest(number: {number}) {{
        {BACKPORT_FIELDS} mergeable
        headRef {{ target {{ oid }} }}
        commits(last: 1) {{ nodes {{ commit {{ {_head_fields(number)} }} }} }}
        baseRef {{
            refUpdateRule {{ requiredStatusCheckContexts }}
            target {{ ... on Commit {{ oid {_contexts_field(None)} }} }}
        }}
        timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {{
            nodes {{ ... on HeadRefForcePushedEvent {{ createdAt }} }}
        }}
        {_STOP_FIELD}
        comments(last: {PAGE}) {{ totalCount nodes {{ {COMMENT_FIELDS} }} }}
    }}"""
    repository = github.read(field, f"read the checks of #{number}", allow_missing=True)
    node: Json | None = repository["pullRequest"]
    if not node:
        raise UsageError(f"{github.slug} has no pull request #{number}.", "Check the number, and --repo.")
    return node


def _last_switch(pull: Json) -> str:
    if pull["autoMergeRequest"]:
        return pull["autoMergeRequest"]["enabledAt"] or ""
    return next((event["createdAt"] for event in nodes_of(pull["stoppedMerges"])), "")


def _workflows_in(suites: Sequence[Json]) -> list[Workflow]:
    return [checks.parse_workflow(suite) for suite in suites if suite["workflowRun"]]


def _read_commit(github: GitHubClient, sha: CommitId, pull_number: int | None) -> Json:
    """A commit with the first page of its lists. One that has not arrived, as from a fork, has no checks."""
    field = commit_field(sha, _head_fields(pull_number))
    commit = github.read(field, f"read the checks of {sha[:10]}")["object"]
    return commit or {"oid": sha, "committedDate": None, "statusCheckRollup": None, "checkSuites": None}


def _head_fields(pull_number: int | None) -> str:
    suites = page_field("checkSuites", checks.SUITE_WITH_RUNS)
    return f"oid committedDate {_contexts_field(pull_number)} {suites}"


def _contexts_field(pull_number: int | None) -> str:
    contexts = page_field("contexts", checks.context_fields(pull_number))
    return f"statusCheckRollup {{ {contexts} }}"


def _branch_tip(pull: Json) -> CommitId:
    """The commit to judge. After a push, `headRefOid` can lag behind the branch for hours."""
    branch = pull["headRef"]  # null if the branch was deleted
    if pull["state"] == "OPEN" and branch and branch["target"]:
        return CommitId(branch["target"]["oid"])
    return CommitId(pull["headRefOid"])


def _head_commit(github: GitHubClient, pull: Json, sha: CommitId) -> Json:
    """The head commit. It is usually the last of the PR's commits, which were read with the PR."""
    for listed in nodes_of(pull["commits"]):
        if listed["commit"]["oid"] == sha:
            return dict(listed["commit"])
    # GitHub lists the commits by date, and the list lags behind a push.
    return _read_commit(github, sha, pull["number"])


def _path_to(commit: Json) -> list[str]:
    return [f"object(oid: {literal(commit['oid'])})", "... on Commit"]


def _context_listing(commit: Json, pull_number: int | None) -> Listing[Json]:
    """The latest attempt of each check on a commit, starting with the page that came with the commit."""
    path = [*_path_to(commit), "statusCheckRollup"]
    listing = Listing[Json]("contexts", checks.context_fields(pull_number), dict, path=path)
    rollup = commit["statusCheckRollup"] or {}  # null for a commit without checks
    listing.add_page(rollup.get("contexts"))
    return listing


def _read_lists(
    github: GitHubClient, commit: Json, pull_number: int | None, suite_fields: str = checks.SUITE_WITH_RUNS
) -> tuple[Listing[Json], Listing[Json]]:
    """All contexts and check suites of a commit, starting with the pages that came with it."""
    contexts = _context_listing(commit, pull_number)
    suites = Listing[Json]("checkSuites", suite_fields, dict, path=_path_to(commit))
    suites.add_page(commit["checkSuites"])
    read_all(github, [contexts, suites], "read checks")
    return contexts, suites


def _read_unlisted_runs(github: GitHubClient, suites: Sequence[Json], listed: Sequence[Run]) -> list[Run]:
    """What GitHub's rollup leaves out: earlier failures, and whole suites, as for `workflow_dispatch`."""
    listings = []
    for suite in suites:
        path = [f"node(id: {literal(suite['id'])})", "... on CheckSuite"]
        parse = partial(checks.parse_check_run, suite=suite)
        listing = Listing("checkRuns", checks.CHECK_RUN_FIELDS, parse, checks.ALL_ATTEMPTS, path)
        listing.add_page(suite["checkRuns"])
        listings.append(listing)
    read_all(github, listings, "read checks", from_root=True)
    listed_suites = {run.suite for run in listed}
    runs = [run for listing in listings for run in listing.items]
    failures = [run for run in runs if run.state == "failed" and not run.needs_action]
    return failures + [run for run in runs if run.suite not in listed_suites]


def _read_failed_statuses(github: GitHubClient, sha: CommitId, statuses: Sequence[Run]) -> list[Run]:
    """The earlier, failed attempts of these commit statuses. GraphQL has only the latest of each.

    One page of updates is read. With more, a flaky status may not show as flaky, but the trigger comments
    still limit its reruns.
    """
    if not statuses:
        return []
    updates = github.rest_list(f"commits/{sha}/statuses", "read commit statuses", FULL_PAGE)  # newest first
    return [run for status in statuses for run in _earlier_failures(status, updates)]


def _earlier_failures(status: Run, updates: Sequence[Json]) -> Iterator[Run]:
    history = []
    for update in updates:
        created = epoch_seconds(update["created_at"])
        if update["context"] == status.name and created <= status.changed:
            state = checks.parse_state(update["state"].upper())
            url = update["target_url"] or ""
            history.append(
                status._replace(id=str(update["id"]), state=state, started=created, changed=created, url=url)
            )
    # Consecutive updates with the same state and link are one attempt. The first is `status` itself.
    attempts = [next(group) for _, group in itertools.groupby(history, key=lambda run: (run.state, run.url))]
    yield from (attempt for attempt in attempts[1:] if attempt.state == "failed")


def _oldest_first(runs: Sequence[Run]) -> list[Run]:
    """Sort runs, with queued ones last. Of a run that is listed twice, the later entry is kept."""
    by_id = {run.id: run for run in runs}
    return sorted(by_id.values(), key=lambda run: run.started or run.changed or math.inf)


def _estimate_push_time(pull: Json, head: Json, suites: Sequence[Json], runs: Sequence[Run]) -> float:
    """When the head was pushed. GitHub does not say, so this is the latest of three lower bounds.

    It may be a minute early. A trigger from that minute then uses up one rerun of the new head.
    """
    bounds = [epoch_seconds(force_push["createdAt"]) for force_push in nodes_of(pull["timelineItems"])]
    if suites:
        first_suite = min(epoch_seconds(suite["createdAt"]) for suite in suites)
        bounds.append(first_suite - ACTIONS_DELAY)

    # A commit's date comes from the committer's clock, so it counts only if nothing contradicts it.
    committed = epoch_seconds(head["committedDate"])
    is_in_future = committed > time.time() + _CLOCK_TOLERANCE
    is_after_a_run = any(0 < run.started < committed for run in runs)
    if not is_in_future and not is_after_a_run:
        bounds.append(committed)
    return max(bounds, default=0)


def _read_comments(github: GitHubClient, pull: Json, pushed_at: float) -> list[Comment]:
    """The newest comments: at least all since the push."""
    comments = [parse_comment(node) for node in nodes_of(pull["comments"])]
    has_older = pull["comments"]["totalCount"] > len(comments)
    if has_older and epoch_seconds(comments[0].created) >= pushed_at:
        return pulls.comments_of(github, [pull["number"]])[pull["number"]]
    return comments
