"""Reads pull requests, with their commits, files and comments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from backport import marks
from backport.github import trust
from backport.github.client import GitHubClient
from backport.github.graphql import PageSize, commit_field, literal, repository_field, send_sized
from backport.github.nodes import (
    BACKPORT_FIELDS,
    COMMENT_FIELDS,
    COMMIT_PULLS_FIELDS,
    SOURCE_FIELDS,
    associated_pulls,
    nodes_of,
    parse_comment,
    parse_pull,
)
from backport.github.paging import Listing, batches, read_all, read_each
from backport.model import Comment, CommitId, Json, Pull

_NEWEST_FIRST = "orderBy: {field: CREATED_AT, direction: DESC}"
_COMMENT_LISTS_PER_REQUEST = 50
_MAX_PEOPLE = 15  # no more can be asked for a review
_RECENT = 30  # `recent_comments` reads this many PRs, and this many comments of each


def by_number(github: GitHubClient, numbers: Iterable[int], fields: str = SOURCE_FIELDS) -> dict[int, Pull]:
    """The pull requests with these numbers. A number that is not a pull request is left out."""

    def field_for(number: int) -> str:
        return f"pullRequest(number: {number}) {{ {fields} }}"

    found = read_each(github, numbers, field_for, "read pull requests")
    return {number: parse_pull(node) for number, node in found.items()}


def read_backport_pull(github: GitHubClient, number: int) -> Pull | None:
    """The current state of one pull request against a release branch."""
    return by_number(github, [number], BACKPORT_FIELDS).get(number)


class People(NamedTuple):
    """The users who worked on a pull request. Teams and bots are left out."""

    assignees: list[str]
    reviewers: list[str]  # those who reviewed it, and those who were asked to


def people_of(github: GitHubClient, numbers: Iterable[int]) -> dict[int, People]:
    """The assignees and reviewers of each pull request."""
    user = "... on User { login }"

    def field_for(number: int) -> str:
        return f"""pullRequest(number: {number}) {{
            assignees(first: {_MAX_PEOPLE}) {{ nodes {{ login }} }}
            latestReviews(first: {_MAX_PEOPLE}) {{ nodes {{ user: author {{ {user} }} }} }}
            reviewRequests(first: {_MAX_PEOPLE}) {{ nodes {{ user: requestedReviewer {{ {user} }} }} }}
        }}"""

    people = {}
    for number, node in read_each(github, numbers, field_for, "read assignees and reviewers").items():
        reviews = [*nodes_of(node["latestReviews"]), *nodes_of(node["reviewRequests"])]
        people[number] = People(
            assignees=[assignee["login"] for assignee in nodes_of(node["assignees"])],
            reviewers=[review["user"]["login"] for review in reviews if review["user"]],
        )
    return people


def existing_numbers(github: GitHubClient, numbers: Iterable[int]) -> set[int]:
    """Those of these numbers that are an issue or a pull request."""

    def field_for(number: int) -> str:
        return f"issueOrPullRequest(number: {number}) {{ __typename }}"

    return set(read_each(github, numbers, field_for, "check references"))


def from_head(github: GitHubClient, head: str) -> list[Pull]:
    """Every PR that was ever opened from a branch of this name, newest first."""
    arguments = f"headRefName: {literal(head)}, {_NEWEST_FIRST}"
    listing = Listing("pullRequests", BACKPORT_FIELDS, parse_pull, arguments)
    read_all(github, [listing], "look for the pull request")
    return listing.items


def of_commits(github: GitHubClient, shas: Iterable[CommitId]) -> dict[CommitId, list[int]]:
    """The numbers of this repository's merged PRs that GitHub associates with each commit."""

    def field_for(sha: CommitId) -> str:
        return commit_field(sha, COMMIT_PULLS_FIELDS)

    numbers = {}
    for sha, commit in read_each(github, shas, field_for, "find the commits' PRs").items():
        associated = associated_pulls(commit, github.slug)
        numbers[sha] = [pull["number"] for pull in associated if pull["state"] == "MERGED"]
    return numbers


def commits_of(github: GitHubClient, number: int) -> list[CommitId]:
    """The commits of a pull request's own branch."""
    listing = Listing[Json]("commits", "commit { oid }", dict, path=[f"pullRequest(number: {number})"])
    read_all(github, [listing], f"list the commits of #{number}")
    return [CommitId(node["commit"]["oid"]) for node in listing.items]


def changed_files(github: GitHubClient, number: int) -> list[str]:
    """The paths that a pull request changes."""
    listing = Listing[Json]("files", "path", dict, path=[f"pullRequest(number: {number})"])
    read_all(github, [listing], f"list the files of #{number}")
    return [node["path"] for node in listing.items]


def comments_of(
    github: GitHubClient, numbers: Iterable[int], kind: Literal["pullRequest", "issue"] = "pullRequest"
) -> Mapping[int, list[Comment]]:
    """All comments of each pull request or issue, oldest first."""
    listings = {}
    for number in numbers:
        path = [f"{kind}(number: {number})"]
        listings[number] = Listing("comments", COMMENT_FIELDS, parse_comment, path=path)
    for batch in batches(list(listings.values()), _COMMENT_LISTS_PER_REQUEST):
        read_all(github, batch, "read comments")
    comments = {}
    for number, listing in listings.items():
        comments[number] = [_check_if_marked(github, comment) for comment in listing.items]
    return comments


def recent_comments(github: GitHubClient) -> list[Comment]:
    """The last comments of the newest merged PRs."""

    def document_for(items: int) -> str:
        fields = f"""pullRequests(first: {items}, states: [MERGED], {_NEWEST_FIRST}) {{
            nodes {{ comments(last: {items}) {{ nodes {{ {COMMENT_FIELDS} }} }} }}
        }}"""
        return f"query {{ {repository_field(github, fields)} }}"

    repository = send_sized(github, document_for, PageSize(_RECENT), "read recent comments")["repository"]
    comments = []
    for pull in nodes_of(repository["pullRequests"]):
        comments += [parse_comment(node) for node in nodes_of(pull["comments"])]
    return comments


def _check_if_marked(github: GitHubClient, comment: Comment) -> Comment:
    """A mark counts only if its author is trusted. Other comments are not worth a request."""
    is_marked = any(map(marks.kind_of, comment.body.split("\n")))
    return trust.checked_comment(github, comment) if is_marked else comment


# Lists that are not read yet, so that `release_pulls` can read several in each request.


def labelled(labels: Sequence[str]) -> Listing[Pull]:
    """The PRs with any of these labels. GitHub may list one twice."""
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, f"labels: {literal(list(labels))}")


def against(branch: str, state: str) -> Listing[Pull]:
    """The PRs in this state whose base is the branch, newest first."""
    arguments = f"baseRefName: {literal(branch)}, states: [{state}], {_NEWEST_FIRST}"
    return Listing("pullRequests", BACKPORT_FIELDS, parse_pull, arguments)


def in_milestone(number: int) -> Listing[Pull]:
    """The PRs in a milestone."""
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, path=[f"milestone(number: {number})"])
