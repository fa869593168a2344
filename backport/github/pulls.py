"""Reads pull requests, with their commits, files, comments and issues."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Literal, NamedTuple

from backport.github import trust
from backport.github.client import GitHubClient, PageSize, commit_field, literal
from backport.github.paging import (
    ASSOCIATED_FIELDS,
    Listing,
    nodes_of,
    page_field,
    read_all,
    read_each,
    read_each_pull,
)
from backport.github.trust import AUTHOR_FIELDS, parse_author
from backport.kinds import merges_a_branch
from backport.model import Comment, CommitId, Json, Pull
from backport.text import marks

NEWEST_FIRST = "orderBy: {field: CREATED_AT, direction: DESC}"
MAX_REVIEWERS = 15  # GitHub's limit for one pull request
MAX_LISTED_FILES = 3000  # GitHub lists no more of one pull request
_RECENT = 30  # `recent_comments` reads this many PRs, and this many comments of each

_PULL_FIELDS = f"""
    id number title body url state isDraft createdAt {AUTHOR_FIELDS}
    baseRefName headRefName headRefOid
    {page_field("labels", "name")}
    milestone {{ number title }}"""

_COMMIT_PULLS_FIELDS = f"oid {page_field('associatedPullRequests', ASSOCIATED_FIELDS, size=10)}"

# For a pull request to pick from. The PRs of the merge commit's parent show whether it was rebased.
SOURCE_FIELDS = f"""{_PULL_FIELDS}
    baseRepository {{ nameWithOwner }}
    commits {{ totalCount }}
    mergeCommit {{
        oid
        parents(first: 1) {{ nodes {{ {_COMMIT_PULLS_FIELDS} }} }}
    }}"""

# For a pull request against a release branch.
BACKPORT_FIELDS = f"""{_PULL_FIELDS}
    mergeCommit {{ oid }}
    isCrossRepository headRepository {{ nameWithOwner }}
    autoMergeRequest {{ enabledAt }} isInMergeQueue"""

COMMENT_FIELDS = f"fullDatabaseId body createdAt {AUTHOR_FIELDS}"

_ISSUE_FIELDS = f"number title body url state {AUTHOR_FIELDS} editor {{ login __typename }}"
_LINKED_FIELDS = """closingIssuesReferences(first: 2) {
    nodes { number title labelNames: labels(first: 10) { nodes { name } } } }"""


def by_number(github: GitHubClient, numbers: Iterable[int], fields: str = SOURCE_FIELDS) -> dict[int, Pull]:
    """The pull requests with these numbers. A number that is not a pull request is left out."""

    found = read_each_pull(github, numbers, fields, "read pull requests")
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

    fields = f"""assignees(first: {MAX_REVIEWERS}) {{ nodes {{ login }} }}
        latestReviews(first: {MAX_REVIEWERS}) {{ nodes {{ user: author {{ {user} }} }} }}
        reviewRequests(first: {MAX_REVIEWERS}) {{ nodes {{ user: requestedReviewer {{ {user} }} }} }}"""
    people = {}
    for number, node in read_each_pull(github, numbers, fields, "read assignees and reviewers").items():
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
    arguments = f"headRefName: {literal(head)}, {NEWEST_FIRST}"
    listing = Listing("pullRequests", BACKPORT_FIELDS, parse_pull, arguments)
    return listing.read(github, "look for the pull request")


def newest_number(github: GitHubClient, states: str = "OPEN, MERGED, CLOSED") -> int | None:
    """The number of the newest pull request in one of these states."""
    fields = f"pullRequests(first: 1, states: [{states}], {NEWEST_FIRST}) {{ nodes {{ number }} }}"
    found = nodes_of(github.read(fields, "list the pull requests")["pullRequests"])
    return int(found[0]["number"]) if found else None


def of_commits(github: GitHubClient, shas: Iterable[CommitId]) -> dict[CommitId, list[int]]:
    """The numbers of this repository's merged PRs that GitHub associates with each commit."""

    field_for = partial(commit_field, fields=_COMMIT_PULLS_FIELDS)

    numbers = {}
    for sha, commit in read_each(github, shas, field_for, "find the commits' PRs").items():
        associated = _associated_pulls(commit, github.slug)
        numbers[sha] = [pull["number"] for pull in associated if pull["state"] == "MERGED"]
    return numbers


def merged_pulls(github: GitHubClient, keys: Iterable[int | str]) -> dict[int | str, Pull]:
    """The merged PR for each key, which is a PR number or a commit id.

    A number may also give a closed PR, since that is how GitHub shows one that was landed by a push. The PR
    that merged a commit's branch into another is not the commit's own.
    """
    wanted = list(keys)
    numbers: dict[int | str, list[int]] = {key: [key] for key in wanted if isinstance(key, int)}
    commits = [CommitId(key) for key in wanted if isinstance(key, str)]
    numbers.update(of_commits(github, commits).items())
    pulls = by_number(github, {number for each in numbers.values() for number in each})
    found: dict[int | str, Pull] = {}
    for key, candidates in numbers.items():
        for pull in filter(None, map(pulls.get, candidates)):
            only_passed_it_on = key not in (pull.number, pull.merge_commit) and merges_a_branch(pull.title)
            if pull.state != "OPEN" and not only_passed_it_on:
                found.setdefault(key, pull)
    return found


def commits_of(github: GitHubClient, number: int) -> list[CommitId]:
    """The commits of a pull request's own branch."""
    listing = Listing[Json]("commits", "commit { oid }", dict, path=[f"pullRequest(number: {number})"])
    nodes = listing.read(github, f"list the commits of #{number}")
    return [CommitId(node["commit"]["oid"]) for node in nodes]


def changed_files(github: GitHubClient, number: int) -> list[str]:
    """The paths that a pull request changes."""
    listing = Listing[Json]("files", "path", dict, path=[f"pullRequest(number: {number})"])
    return [node["path"] for node in listing.read(github, f"list the files of #{number}")]


def comments_of(
    github: GitHubClient, numbers: Iterable[int], kind: Literal["pullRequest", "issue"] = "pullRequest"
) -> Mapping[int, list[Comment]]:
    """All comments of each pull request or issue, oldest first."""
    listings = {}
    for number in numbers:
        path = [f"{kind}(number: {number})"]
        listings[number] = Listing("comments", COMMENT_FIELDS, parse_comment, path=path)
    read_all(github, list(listings.values()), "read comments")
    comments = {}
    for number, listing in listings.items():
        comments[number] = [_check_if_marked(github, comment) for comment in listing.items]
    return comments


def labels_removed_since(github: GitHubClient, number: int, time: str) -> set[str]:
    """The folded names of the labels that were taken off a pull request since a timestamp."""
    listing = Listing[Json](
        "timelineItems",
        "... on UnlabeledEvent { label { name } }",
        dict,
        f"itemTypes: [UNLABELED_EVENT], since: {literal(time)}",
        path=[f"pullRequest(number: {number})"],
    )
    events = listing.read(github, f"read the events of #{number}")
    return {event["label"]["name"].casefold() for event in events}


def recent_comments(github: GitHubClient) -> list[Comment]:
    """The last comments of the newest merged PRs."""

    def document_for(items: int) -> str:
        fields = f"""pullRequests(first: {items}, states: [MERGED], {NEWEST_FIRST}) {{
            nodes {{ comments(last: {items}) {{ nodes {{ {COMMENT_FIELDS} }} }} }}
        }}"""
        return f"query {{ {github.repository_field(fields)} }}"

    repository = github.graphql(document_for, "read recent comments", PageSize(_RECENT))["repository"]
    comments = []
    for pull in nodes_of(repository["pullRequests"]):
        comments += [parse_comment(node) for node in nodes_of(pull["comments"])]
    return comments


def _check_if_marked(github: GitHubClient, comment: Comment) -> Comment:
    """A mark counts only if its author is trusted. Other comments are not worth a request."""
    is_marked = any(map(marks.kind_of, comment.body.split("\n")))
    return trust.checked_comment(github, comment) if is_marked else comment


# Parsers


def parse_pull(node: Json) -> Pull:
    """A pull request that was read with `SOURCE_FIELDS` or `BACKPORT_FIELDS`."""
    merge_commit = node["mergeCommit"] or {}
    author = parse_author(node)
    from_fork = node.get("isCrossRepository", False)
    # An app can open a PR between the repository's own branches only if a maintainer installed it.
    by_installed_app = author.is_bot and not from_fork
    milestone = node["milestone"]
    return Pull(
        number=node["number"],
        title=node["title"],
        state=node["state"],
        id=node["id"],
        url=node["url"],
        body=node["body"] or "",
        draft=node["isDraft"],
        author=author.login,
        by_bot=author.is_bot,
        trusted=author.is_trusted or by_installed_app,
        base=node["baseRefName"],
        head=node["headRefName"],
        head_sha=node["headRefOid"],
        head_repo=_fork_slug(node) if from_fork else "",
        labels=tuple(label["name"] for label in nodes_of(node["labels"])),
        milestone=(milestone["number"], milestone["title"]) if milestone else None,
        merge_commit=merge_commit.get("oid") if node["state"] == "MERGED" else None,
        commit_count=node.get("commits", {}).get("totalCount", 1),
        owns_parent=node["number"] in _pulls_of_parent(merge_commit, _base_slug(node)),
        merging=bool(node.get("autoMergeRequest") or node.get("isInMergeQueue")),
        association=node["authorAssociation"],
        created=node["createdAt"],
    )


def parse_comment(node: Json) -> Comment:
    author = parse_author(node)
    # An earlier run with a workflow's or an app's token. A bot that quotes someone has its own text first.
    by_run_of_app = author.is_bot and bool(marks.kind_of(node["body"].partition("\n")[0]))
    return Comment(
        id=int(node["fullDatabaseId"]),
        body=node["body"],
        author=author.login,
        created=node["createdAt"],
        mine=node["viewerDidAuthor"],
        trusted=author.is_trusted or by_run_of_app,
        by_bot=author.is_bot,
        association=node["authorAssociation"],
    )


def _associated_pulls(commit: Json, slug: str) -> list[Json]:
    """The pull requests of the repository `slug`, for a commit that was read with `_COMMIT_PULLS_FIELDS`."""
    associated = nodes_of(commit["associatedPullRequests"])
    return [pull for pull in associated if _base_slug(pull).lower() == slug.lower()]


def _base_slug(node: Json) -> str:
    repository = node.get("baseRepository") or {}
    return str(repository.get("nameWithOwner", ""))


def _fork_slug(node: Json) -> str:
    fork = node["headRepository"] or {}  # null for a deleted fork
    return str(fork.get("nameWithOwner", "ghost/deleted"))


def _pulls_of_parent(merge_commit: Json, slug: str) -> list[int]:
    numbers = []
    for parent in nodes_of(merge_commit.get("parents")):
        numbers += [pull["number"] for pull in _associated_pulls(parent, slug)]
    return numbers


# Issues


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

    linked = {}
    for number, pull in read_each_pull(github, numbers, _LINKED_FIELDS, "read the linked issues").items():
        linked[number] = [_parse_linked(node) for node in nodes_of(pull["closingIssuesReferences"])]
    return linked


def labelled_issues(github: GitHubClient, label: str) -> list[Issue]:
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
