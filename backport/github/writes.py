"""Deprecated: use `GitHubWriter`. These functions write at once, and record nothing."""

from collections.abc import Collection, Sequence

from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Pull
from backport.recorder import WriteRecorder


def direct(github: GitHubClient) -> GitHubWriter:
    return GitHubWriter(github, WriteRecorder(dry_run=False))


def open_pull(github: GitHubClient, pull: Pull) -> Pull:
    opened = direct(github).open_pull(pull)
    assert opened
    return opened


def set_body(github: GitHubClient, number: int, body: str) -> None:
    direct(github).set_body(number, body)


def make_draft(github: GitHubClient, pull: Pull) -> None:
    direct(github).make_draft(pull)


def post_comment(github: GitHubClient, number: int, body: str, after: int = 0) -> None:
    direct(github).post_comment(number, body, after=after)


def edit_comment(github: GitHubClient, comment: int, body: str) -> None:
    direct(github).edit_comment(0, comment, body, purpose="")


def add_labels(github: GitHubClient, number: int, labels: Collection[str]) -> None:
    direct(github).add_labels(number, list(labels))


def remove_label(github: GitHubClient, number: int, label: str) -> None:
    direct(github).remove_label(number, label)


def request_review(github: GitHubClient, number: int, people: Sequence[str], teams: Sequence[str]) -> None:
    direct(github).request_review(number, people=people, teams=teams)


def assign(github: GitHubClient, number: int, people: Sequence[str]) -> list[str]:
    return direct(github).assign(number, people)


def set_milestone(github: GitHubClient, number: int, milestone: int) -> None:
    direct(github).set_milestone(number, milestone, "")
