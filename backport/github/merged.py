"""The merged pull requests behind a branch's commits."""

from collections.abc import Iterable

from backport.github.client import GitHubClient
from backport.github.paging import read_each
from backport.github.pulls import SOURCE_FIELDS, parse_pull
from backport.model import Pull


def merged_pulls(github: GitHubClient, keys: Iterable[int | str]) -> dict[int | str, Pull]:
    """The merged PR of each number or commit. Both kinds share their requests."""

    def question(key: int | str) -> str:
        if isinstance(key, int):
            return f"pullRequest(number: {key}) {{ {SOURCE_FIELDS} }}"
        related = f"associatedPullRequests(first: 3) {{ nodes {{ {SOURCE_FIELDS} }} }}"
        return f'object(oid: "{key}") {{ ... on Commit {{ {related} }} }}'

    found: dict[int | str, Pull] = {}
    for key, node in read_each(github, keys, question, "read the pull requests").items():
        nodes = [node] if isinstance(key, int) else node["associatedPullRequests"]["nodes"]
        if merged := [pull for pull in nodes if pull and pull["state"] == "MERGED"]:
            found[key] = parse_pull(merged[0])
    return found
