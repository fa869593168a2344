"""Reads REST lists page by page. Private to this package."""

from functools import partial
from typing import TYPE_CHECKING

from backport.github import rest
from backport.github.client import GitHubClient
from backport.github.retry import RequestFailed, TooHeavy
from backport.model import Json

if TYPE_CHECKING:
    from github.Repository import Repository

# Pages are numbered, so each size must divide the one before it.
_PAGE_SIZES = (rest.PAGE_SIZE, 50, 25, 5, 1)


def read_list(github: GitHubClient, path: str, what: str, *, limit: int) -> list[Json]:
    """The first `limit` items of a list. If GitHub finds a page too heavy, smaller ones are read."""
    sizes = list(_PAGE_SIZES)
    items: list[Json] = []
    while len(items) < limit:
        size = sizes[0]
        page_path = f"{path}?per_page={size}&page={len(items) // size + 1}"
        try:
            page = rest.send(github, what, partial(_read_page, path=page_path, can_shrink=len(sizes) > 1))
        except TooHeavy:
            sizes.pop(0)
            continue
        items += page
        if len(page) < size:
            break
    return items[:limit]


def _read_page(repo: "Repository", path: str, *, can_shrink: bool) -> list[Json]:
    try:
        return list(rest.raw(repo, "GET", path))
    except RequestFailed as failure:
        if can_shrink and failure.response.too_heavy:
            raise TooHeavy from None
        raise
