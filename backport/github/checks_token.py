"""Reads checks with a second token, since a fine-grained token cannot read them in a private repository."""

from collections.abc import Callable
from typing import TypeVar

from backport.errors import HubError, UsageError
from backport.github import trust
from backport.github.checks import Snapshot
from backport.github.client import GitHubClient
from backport.github.snapshot import read_snapshot

T = TypeVar("T")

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
    """Call `read` with the client for checks. If there is none, or it fails, use the main client."""
    if not github.checks_client:
        return _with_hint(github, read)
    github.checks_client.slug = github.slug
    try:
        return read(github.checks_client)
    except (HubError, UsageError):  # a pull request that a token cannot see does not seem to exist
        result = _with_hint(github, read)
    github.checks_client.close()
    github.checks_client = None  # the main token can do it, so spare the failing requests
    return result


def _with_hint(github: GitHubClient, read: Callable[[GitHubClient], T]) -> T:
    try:
        return read(github)
    except HubError as error:
        if "not accessible by" not in error.message:
            raise
        raise HubError(error.message, CHECKS_HINT, error.status) from None
