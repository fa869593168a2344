"""Says whose text we trust: our own account's, and that of the maintainers.

To a workflow's or an app's token, a member whose membership is private is only a contributor. Their write
access shows who they are. That costs one request for each person, so ask only where the answer matters.
"""

from collections.abc import Iterable
from dataclasses import replace
from http import HTTPStatus
from typing import NamedTuple

from backport.errors import HubError
from backport.github.client import GitHubClient
from backport.model import Comment, Json, Pull

AUTHOR_FIELDS = "author { login __typename } authorAssociation viewerDidAuthor"
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
_WRITERS = ("admin", "maintain", "write")


class Author(NamedTuple):
    """Who wrote a pull request, an issue or a comment."""

    login: str  # without "[bot]"
    is_bot: bool
    is_trusted: bool  # it is our account, or GitHub shows it as a maintainer


def parse_author(node: Json) -> Author:
    """The author of something that was read with `AUTHOR_FIELDS`."""
    author = node["author"] or {}  # null for a deleted account
    return Author(
        login=author.get("login", "ghost").removesuffix("[bot]"),
        is_bot=author.get("__typename") == "Bot",
        is_trusted=node["viewerDidAuthor"] or node["authorAssociation"] in _MAINTAINERS,
    )


def can_write(github: GitHubClient, login: str) -> bool:
    """Whether an account has write access to the repository. The client remembers each answer."""
    if login not in github.write_access:
        github.write_access[login] = read_permission(github, login) in _WRITERS
    return github.write_access[login]


def surely_can_write(github: GitHubClient, login: str) -> bool:
    """Like `can_write`, but raises if GitHub refuses to tell, for where a wrong "no" would lose a request."""
    return read_permission(github, login, strict=True) in _WRITERS


def read_permission(github: GitHubClient, login: str, *, strict: bool = False) -> str:
    """An account's role. It is "none" if GitHub refuses to tell, unless `strict` makes that an error."""
    what = f"show the permissions of {login}"
    try:
        return github.rest(what, lambda repo: repo.get_collaborator_permission(login))
    except HubError as error:
        is_refused = error.status == HTTPStatus.FORBIDDEN
        if error.status == HTTPStatus.NOT_FOUND or (is_refused and not strict):
            return "none"
        raise


def may_be_private_member(github: GitHubClient, written: Comment | Pull) -> bool:
    """Whether the author is not trusted, but may be a member whom this token cannot see."""
    if written.trusted or written.by_bot:
        return False
    if written.association == "CONTRIBUTOR":
        return True
    return github.is_app or github.checks_client is not None  # a member with no commit is not even that


def is_trusted(github: GitHubClient, pull: Pull) -> bool:
    """Whether a pull request is by us or by a maintainer, who may be a private member."""
    if may_be_private_member(github, pull):
        return can_write(github, pull.author)
    return pull.trusted


def with_trust(github: GitHubClient, comments: Iterable[Comment]) -> list[Comment]:
    """The comments, with those of private members marked as trusted."""
    return [checked_comment(github, comment) for comment in comments]


def checked_comment(github: GitHubClient, comment: Comment) -> Comment:
    """The comment, marked as trusted if its author is a private member."""
    if may_be_private_member(github, comment) and can_write(github, comment.author):
        return replace(comment, trusted=True)
    return comment


def as_seen_by(github: GitHubClient, comments: Iterable[Comment]) -> list[Comment]:
    """Comments that were read with the token for checks, as the main token's account would see them."""
    seen = []
    for comment in comments:
        mine = comment.author == github.viewer and comment.by_bot == github.is_app
        trusted = mine or (comment.trusted and not comment.mine) or comment.association in _MAINTAINERS
        seen.append(replace(comment, mine=mine, trusted=trusted))
    return seen
