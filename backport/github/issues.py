"""Reads issues: those that a pull request closes, and those with a label."""

from collections.abc import Iterable
from typing import NamedTuple

from backport.github.client import GitHubClient, literal
from backport.github.paging import Listing, nodes_of, read_each
from backport.github.trust import AUTHOR_FIELDS, parse_author
from backport.model import Json

_ISSUE_FIELDS = f"number title body url state {AUTHOR_FIELDS} editor {{ login __typename }}"
_LINKED_FIELDS = """closingIssuesReferences(first: 2) {
    nodes { number title labelNames: labels(first: 10) { nodes { name } } } }"""


class LinkedIssue(NamedTuple):
    """An issue that a pull request closes."""

    number: int
    title: str
    labels: tuple[str, ...]


class Issue(NamedTuple):
    """An issue, with who wrote and last edited its text."""

    number: int
    title: str
    body: str
    url: str
    is_open: bool = True
    author: str = ""
    trusted: bool = True  # by us, an app or a maintainer. A private member may look like a stranger
    editor: str = ""  # empty if no person has edited it last


def linked_issues(github: GitHubClient, numbers: Iterable[int]) -> dict[int, list[LinkedIssue]]:
    """The first issues that each pull request closes. A token that may not read issues sees none."""

    def field_for(number: int) -> str:
        return f"pullRequest(number: {number}) {{ {_LINKED_FIELDS} }}"

    linked = {}
    for number, pull in read_each(github, numbers, field_for, "read the linked issues").items():
        linked[number] = [_parse_linked(node) for node in nodes_of(pull["closingIssuesReferences"])]
    return linked


def labelled(github: GitHubClient, label: str) -> list[Issue]:
    """The open and closed issues with a label, oldest first."""
    arguments = f"labels: {literal([label])}, orderBy: {{field: CREATED_AT, direction: ASC}}"
    return Listing("issues", _ISSUE_FIELDS, _parse_issue, arguments).read(github, "list the issues")


def _parse_linked(node: Json) -> LinkedIssue:
    labels = tuple(label["name"] for label in nodes_of(node["labelNames"]))
    return LinkedIssue(node["number"], node["title"], labels)


def _parse_issue(node: Json) -> Issue:
    author = parse_author(node)
    editor = node["editor"] or {}
    return Issue(
        number=node["number"],
        title=node["title"],
        body=node["body"] or "",
        url=node["url"],
        is_open=node["state"] == "OPEN",
        author=author.login,
        trusted=author.is_trusted or author.is_bot,
        editor="" if editor.get("__typename") == "Bot" else editor.get("login", ""),
    )
