"""Finds the merged pull requests behind a branch's commits."""

from collections.abc import Iterable

from backport.github.client import GitHubClient
from backport.github.graphql import commit_field
from backport.github.nodes import SOURCE_FIELDS, nodes_of, parse_pull
from backport.github.paging import read_each
from backport.model import CommitId, Pull


def merged_pulls(github: GitHubClient, keys: Iterable[int | str]) -> dict[int | str, Pull]:
    """The merged PR for each key, which is a PR number or a commit id. Both kinds share their requests.

    A number may also give a closed PR, since that is how GitHub shows one that was landed by a push.
    """
    found = {}
    for key, node in read_each(github, keys, _field_for, "read the pull requests").items():
        candidates = [node] if isinstance(key, int) else nodes_of(node["associatedPullRequests"])
        states = ("MERGED", "CLOSED") if isinstance(key, int) else ("MERGED",)
        merged = [pull for pull in candidates if pull["state"] in states]
        if merged:
            found[key] = parse_pull(merged[0])
    return found


def _field_for(key: int | str) -> str:
    if isinstance(key, int):
        return f"pullRequest(number: {key}) {{ {SOURCE_FIELDS} }}"
    return commit_field(CommitId(key), f"associatedPullRequests(first: 3) {{ nodes {{ {SOURCE_FIELDS} }} }}")
