"""The GraphQL fields that we select for pull requests and comments, and their parsers.

Private to this package.
"""

from backport import marks
from backport.github.graphql import PAGE
from backport.model import Comment, Json, Pull

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_AUTHOR_FIELDS = "author { login __typename } authorAssociation viewerDidAuthor"
_PULL_FIELDS = f"""
    id number title body url state isDraft {_AUTHOR_FIELDS}
    baseRefName headRefName headRefOid
    labels(first: {PAGE}) {{ nodes {{ name }} {_PAGE_INFO} }}
    milestone {{ number title }}"""

# For a commit: the pull requests that GitHub associates with it. They can be those of any fork.
ASSOCIATED_FIELDS = "number state baseRepository { nameWithOwner }"
COMMIT_PULLS_FIELDS = f"""oid
    associatedPullRequests(first: 10) {{ nodes {{ {ASSOCIATED_FIELDS} }} {_PAGE_INFO} }}"""

# For a pull request to pick from. The PRs of the merge commit's parent show whether it was rebased.
SOURCE_FIELDS = f"""{_PULL_FIELDS}
    baseRepository {{ nameWithOwner }}
    commits {{ totalCount }}
    mergeCommit {{
        oid
        parents(first: 1) {{ nodes {{ {COMMIT_PULLS_FIELDS} }} }}
    }}"""

# For a pull request against a release branch.
BACKPORT_FIELDS = f"""{_PULL_FIELDS}
    mergeCommit {{ oid }}
    isCrossRepository headRepository {{ nameWithOwner }}
    autoMergeRequest {{ enabledAt }} isInMergeQueue"""

COMMENT_FIELDS = f"fullDatabaseId body createdAt {_AUTHOR_FIELDS}"

MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


def parse_pull(node: Json) -> Pull:
    """A pull request that was read with `SOURCE_FIELDS` or `BACKPORT_FIELDS`."""
    merge_commit = node["mergeCommit"] or {}
    by_bot = _is_by_bot(node)
    from_fork = node.get("isCrossRepository", False)
    # An app can open a PR between the repository's own branches only if a maintainer installed it.
    by_installed_app = by_bot and not from_fork
    milestone = node["milestone"]
    return Pull(
        number=node["number"],
        title=node["title"],
        state=node["state"],
        id=node["id"],
        url=node["url"],
        body=node["body"] or "",
        draft=node["isDraft"],
        author=_author(node),
        by_bot=by_bot,
        trusted=_is_by_us_or_maintainer(node) or by_installed_app,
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
    )


def parse_comment(node: Json) -> Comment:
    by_bot = _is_by_bot(node)
    # An earlier run with a workflow's or an app's token. A bot that quotes someone has its own text first.
    by_run_of_app = by_bot and bool(marks.kind_of(node["body"].partition("\n")[0]))
    return Comment(
        id=int(node["fullDatabaseId"]),
        body=node["body"],
        author=_author(node),
        created=node["createdAt"],
        mine=node["viewerDidAuthor"],
        trusted=_is_by_us_or_maintainer(node) or by_run_of_app,
        by_bot=by_bot,
        association=node["authorAssociation"],
    )


def nodes_of(page: Json | None) -> list[Json]:
    """The items of a page. GitHub may give null for the page, or for any item."""
    if not page:
        return []
    return [node for node in page["nodes"] if node]


def associated_pulls(commit: Json, slug: str) -> list[Json]:
    """The pull requests of the repository `slug`, for a commit that was read with `COMMIT_PULLS_FIELDS`."""
    associated = nodes_of(commit["associatedPullRequests"])
    return [pull for pull in associated if _base_slug(pull).lower() == slug.lower()]


def _base_slug(node: Json) -> str:
    repository = node.get("baseRepository") or {}
    return str(repository.get("nameWithOwner", ""))


def _author(node: Json) -> str:
    author = node["author"] or {}  # null for a deleted account
    return str(author.get("login", "ghost")).removesuffix("[bot]")


def _is_by_bot(node: Json) -> bool:
    author = node["author"] or {}
    return author.get("__typename") == "Bot"


def _is_by_us_or_maintainer(node: Json) -> bool:
    return bool(node["viewerDidAuthor"] or node["authorAssociation"] in MAINTAINERS)


def _fork_slug(node: Json) -> str:
    fork = node["headRepository"] or {}  # null for a deleted fork
    return str(fork.get("nameWithOwner", "ghost/deleted"))


def _pulls_of_parent(merge_commit: Json, slug: str) -> list[int]:
    numbers = []
    for parent in nodes_of(merge_commit.get("parents")):
        numbers += [pull["number"] for pull in associated_pulls(parent, slug)]
    return numbers
