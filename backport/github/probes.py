"""Small reads that only show whether a token is allowed to make them. Each raises if it is not."""

from http import HTTPStatus

from backport.errors import BackportError, HubError
from backport.github.client import GitHubClient, commit_field, raw
from backport.github.paging import nodes_of
from backport.github.pulls import NEWEST_FIRST
from backport.model import CommitId


def is_refusal(error: BackportError) -> bool:
    """Whether an error means that the token lacks a permission, and not that GitHub failed."""
    if not isinstance(error, HubError):
        return False
    is_hidden = error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
    return is_hidden or "not accessible by" in error.message


def newest_pull(github: GitHubClient, states: str = "OPEN, MERGED, CLOSED") -> int | None:
    """The number of the newest pull request in one of these states."""
    arguments = f"first: 1, states: [{states}], {NEWEST_FIRST}"
    fields = f"pullRequests({arguments}) {{ nodes {{ number }} }}"
    found = nodes_of(github.read(fields, "list the pull requests")["pullRequests"])
    return int(found[0]["number"]) if found else None


def read_commit_checks(github: GitHubClient, sha: CommitId) -> None:
    fields = """statusCheckRollup { contexts(first: 1) { nodes { __typename } } }
        checkSuites(first: 1) { nodes { status } }"""
    github.read(commit_field(sha, fields), "read checks")
    # For a commit without checks, GraphQL may have nothing to refuse.
    _read_one(github, f"commits/{sha}/check-runs", "read check runs")


def read_statuses(github: GitHubClient, sha: CommitId) -> None:
    _read_one(github, f"commits/{sha}/statuses", "read commit statuses")


def read_workflow_runs(github: GitHubClient) -> None:
    _read_one(github, "actions/runs", "list the workflow runs")


def read_releases(github: GitHubClient) -> None:
    _read_one(github, "releases", "list the releases")


def _read_one(github: GitHubClient, path: str, what: str) -> None:
    github.rest(what, raw("GET", f"{path}?per_page=1"))
