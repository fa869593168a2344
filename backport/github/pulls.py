"""Reads pull requests and their comments."""

from collections.abc import Iterable, Mapping, Sequence

from backport.errors import HubError, UsageError
from backport.github.client import GitHubClient, literal
from backport.github.paging import Listing, read_all, read_each
from backport.model import Comment, Json, Pull

_WHO = "author { login __typename } authorAssociation viewerDidAuthor"
_COMMON = f"""id number title body url state isDraft {_WHO} baseRefName headRefName headRefOid
    labels(first: 100) {{ nodes {{ name }} }} milestone {{ number title }}"""
SOURCE_FIELDS = f"""{_COMMON} commits {{ totalCount }} mergeCommit {{ oid
    parents(first: 1) {{ nodes {{ associatedPullRequests(first: 10) {{ nodes {{ number }} }} }} }} }}"""
BACKPORT_FIELDS = f"""{_COMMON} mergeCommit {{ oid }} isCrossRepository headRepository {{ nameWithOwner }}
    autoMergeRequest {{ enabledAt }} isInMergeQueue"""
COMMENT_FIELDS = f"fullDatabaseId body createdAt {_WHO}"
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
_NEWEST_FIRST = "orderBy: {field: CREATED_AT, direction: DESC}"


def _login(node: Json) -> str:
    return str((node["author"] or {}).get("login", "ghost")).removesuffix("[bot]")


def parse_pull(node: Json) -> Pull:
    merge = node["mergeCommit"] or {}
    parents = merge.get("parents", {}).get("nodes", [])
    related = [
        pull for parent in parents for pull in (parent["associatedPullRequests"] or {}).get("nodes", [])
    ]
    by_bot, forked = (node["author"] or {}).get("__typename") == "Bot", node.get("isCrossRepository", False)
    return Pull(
        number=node["number"],
        title=node["title"],
        state=node["state"],
        id=node["id"],
        url=node["url"],
        body=node["body"] or "",
        draft=node["isDraft"],
        author=_login(node),
        by_bot=by_bot,
        # An app opens a PR between the repository's own branches only where a maintainer installed it.
        trusted=node["viewerDidAuthor"]
        or node["authorAssociation"] in _MAINTAINERS
        or (by_bot and not forked),
        base=node["baseRefName"],
        head=node["headRefName"],
        head_sha=node["headRefOid"],
        head_repo=(node["headRepository"] or {}).get("nameWithOwner", "ghost/deleted") if forked else "",
        labels=tuple(label["name"] for label in (node["labels"] or {}).get("nodes", [])),
        milestone=node["milestone"] and (node["milestone"]["number"], node["milestone"]["title"]),
        merge_commit=merge.get("oid") if node["state"] == "MERGED" else None,
        commit_count=node.get("commits", {}).get("totalCount", 1),
        owns_parent=any(pull["number"] == node["number"] for pull in related),
        merging=bool(node.get("autoMergeRequest") or node.get("isInMergeQueue")),
    )


def parse_comment(node: Json) -> Comment:
    mine = node["viewerDidAuthor"]
    trusted = mine or node["authorAssociation"] in _MAINTAINERS
    return Comment(int(node["fullDatabaseId"]), node["body"], _login(node), node["createdAt"], mine, trusted)


def labelled(labels: Sequence[str]) -> Listing[Pull]:
    """PRs with any of these labels. GitHub may list one twice."""
    return Listing("pullRequests", f"labels: {literal(list(labels))}", SOURCE_FIELDS, parse_pull)


def in_milestone(github: GitHubClient, title: str) -> Listing[Pull]:
    milestones = Listing[Json]("milestones", "", "number title", dict)
    read_all(github, [milestones], "list the milestones")
    for milestone in milestones.items:
        if milestone["title"].casefold() == title.casefold():
            return Listing(
                "pullRequests", "", SOURCE_FIELDS, parse_pull, f"milestone(number: {milestone['number']})"
            )
    known = ", ".join(milestone["title"] for milestone in milestones.items[-20:]) or "none"
    raise UsageError(f"{github.slug} has no milestone {title}.", f"Its milestones are: {known}.")


def against(branch: str, state: str) -> Listing[Pull]:
    """The PRs in this state whose base is the branch, newest first."""
    arguments = f"baseRefName: {literal(branch)}, states: [{state}], {_NEWEST_FIRST}"
    return Listing("pullRequests", arguments, BACKPORT_FIELDS, parse_pull)


def from_head(github: GitHubClient, head: str) -> list[Pull]:
    """Every PR that a branch of this name ever had, newest first."""
    listing = Listing(
        "pullRequests", f"headRefName: {literal(head)}, {_NEWEST_FIRST}", BACKPORT_FIELDS, parse_pull
    )
    read_all(github, [listing], "look for the pull request")
    return listing.items


def by_number(github: GitHubClient, numbers: Iterable[int], fields: str = SOURCE_FIELDS) -> dict[int, Pull]:
    """Numbers that are no pull request are left out."""
    found = read_each(
        github, numbers, lambda n: f"pullRequest(number: {n}) {{ {fields} }}", "read pull requests"
    )
    return {number: parse_pull(node) for number, node in found.items()}


def of_commits(github: GitHubClient, shas: Iterable[str]) -> dict[str, list[int]]:
    """The merged PRs that GitHub counts each commit to."""
    inner = "... on Commit { associatedPullRequests(first: 10) { nodes { number state } } }"
    found = read_each(
        github, shas, lambda sha: f'object(oid: "{sha}") {{ {inner} }}', "find the commits' PRs"
    )
    return {
        sha: [pull["number"] for pull in node["associatedPullRequests"]["nodes"] if pull["state"] == "MERGED"]
        for sha, node in found.items()
    }


def commits_of(github: GitHubClient, number: int) -> list[str]:
    listing = Listing[str](
        "commits", "", "commit { oid }", lambda n: n["commit"]["oid"], f"pullRequest(number: {number})"
    )
    read_all(github, [listing], f"list the commits of #{number}")
    return listing.items


def comments_of(
    github: GitHubClient, numbers: Iterable[int], kind: str = "pullRequest"
) -> Mapping[int, list[Comment]]:
    """All comments of each PR, oldest first."""
    listings = {
        n: Listing("comments", "", COMMENT_FIELDS, parse_comment, f"{kind}(number: {n})") for n in numbers
    }
    batch = list(listings.values())
    for start in range(0, len(batch), 50):
        read_all(github, batch[start : start + 50], "read comments")
    return {number: listing.items for number, listing in listings.items()}


def can_write(github: GitHubClient, login: str) -> bool:
    try:
        answer = github.get(f"collaborators/{login}/permission", f"show the rights of {login}")
    except HubError as error:
        if error.status in (403, 404):
            return False
        raise
    return answer["permission"] in ("admin", "maintain", "write")


def recent_comments(github: GitHubClient) -> list[Comment]:
    """The last comments of the newest merged PRs."""
    comments = f"comments(last: 30) {{ nodes {{ {COMMENT_FIELDS} }} }}"
    found = github.repository(
        f"pullRequests(first: 30, states: [MERGED], {_NEWEST_FIRST}) {{ nodes {{ {comments} }} }}"
    )
    return [
        parse_comment(node) for pull in found["pullRequests"]["nodes"] for node in pull["comments"]["nodes"]
    ]


def read_backport_pull(github: GitHubClient, number: int) -> Pull | None:
    """One pull request against a release branch, as it stands now."""
    return by_number(github, [number], BACKPORT_FIELDS).get(number)


def existing_numbers(github: GitHubClient, numbers: Iterable[int]) -> set[int]:
    """Those of these numbers that are an issue or a pull request."""
    question = "issueOrPullRequest(number: {}) {{ __typename }}".format
    return set(read_each(github, numbers, question, "check references"))
