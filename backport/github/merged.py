"""Finds the merged pull requests behind a branch's commits."""

from collections.abc import Iterable

from backport.github import pulls
from backport.github.client import GitHubClient
from backport.model import CommitId, Pull


def merged_pulls(github: GitHubClient, keys: Iterable[int | str]) -> dict[int | str, Pull]:
    """The merged PR for each key, which is a PR number or a commit id.

    A number may also give a closed PR, since that is how GitHub shows one that was landed by a push.
    """
    numbers: dict[int | str, int] = {}
    commits = []
    for key in keys:
        if isinstance(key, int):
            numbers[key] = key
        else:
            commits.append(CommitId(key))
    for sha, associated in pulls.of_commits(github, commits).items():
        if associated:
            numbers[sha] = associated[0]

    by_number = pulls.by_number(github, numbers.values())
    found = {}
    for key, number in numbers.items():
        pull = by_number.get(number)
        if pull and pull.state != "OPEN":
            found[key] = pull
    return found
