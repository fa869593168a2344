"""Reads GraphQL lists page by page, several lists in each request. Private to this package."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Generic, TypeVar

from backport.errors import HubError
from backport.github.client import GitHubClient
from backport.github.graphql import literal, read_repository
from backport.model import Json

T = TypeVar("T")

_FULL_PAGE = 100  # the most that GitHub allows
_SMALL_PAGE = 20
_OBJECTS_PER_REQUEST = 100
# This is how GitHub ends a query that takes over ten seconds.
_TOO_SLOW = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


def page_field(name: str, fields: str, arguments: str = "", size: int = _FULL_PAGE) -> str:
    """The part of a query that selects one page of a list. `fields` are selected for each item."""
    selection = f"nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }}"
    return f"{name}(first: {size} {arguments}) {{ {selection} }}"


@dataclass
class Listing(Generic[T]):
    """A list (a "connection" in GraphQL), and the items of it that were read so far."""

    name: str  # such as "pullRequests"
    fields: str  # selected for each item
    parse: Callable[[Json], T]
    arguments: str = ""
    path: Sequence[str] = ()  # the steps from the repository to the list, such as "milestone(number: 3)"
    items: list[T] = field(default_factory=list)
    more: bool = True  # there are unread pages
    page_size: int = _FULL_PAGE
    _cursor: str | None = None

    def next_page_field(self) -> str:
        """The field of the repository that selects the next page."""
        arguments = self.arguments
        if self._cursor:
            arguments += f" after: {literal(self._cursor)}"
        selection = page_field(self.name, self.fields, arguments, self.page_size)
        for step in reversed(self.path):
            selection = f"{step} {{ {selection} }}"
        return selection

    def find_page(self, value: Json) -> Json | None:
        """The page inside the value of `next_page_field`. None if an object on the way is null."""
        # A fragment, such as "... on Commit", adds no level to the response.
        names = [step.partition("(")[0] for step in (*self.path, self.name) if not step.startswith("...")]
        for name in names[1:]:
            if not value:
                return None
            value = value[name]
        return value

    def add_page(self, page: Json | None) -> None:
        """Take in the next page. None ends the list."""
        if page is None:
            self.more = False
            return
        self.items += [self.parse(node) for node in page["nodes"] if node]
        self.more = page["pageInfo"]["hasNextPage"]
        self._cursor = page["pageInfo"]["endCursor"]


def read_page(github: GitHubClient, listings: Sequence[Listing[Any]], what: str) -> None:
    """Read the next page of each list that has one, in one request."""
    unread = [listing for listing in listings if listing.more]
    if not unread:
        return
    try:
        values = _read_fields(github, [listing.next_page_field() for listing in unread], what)
    except HubError as error:
        can_shrink = any(listing.page_size > _SMALL_PAGE for listing in unread)
        if error.status not in _TOO_SLOW or not can_shrink:
            raise
        for listing in unread:
            listing.page_size = _SMALL_PAGE
        read_page(github, unread, what)
        return
    for listing, value in zip(unread, values, strict=True):
        listing.add_page(listing.find_page(value))


def read_all(github: GitHubClient, listings: Sequence[Listing[Any]], what: str) -> None:
    """Read each list to its end."""
    while any(listing.more for listing in listings):
        read_page(github, listings, what)


def read_each(
    github: GitHubClient, keys: Iterable[T], field_for: Callable[[T], str], what: str
) -> dict[T, Json]:
    """Read one field of the repository for each key. Objects that do not exist are left out."""
    found = {}
    for batch in batches(list(dict.fromkeys(keys)), _OBJECTS_PER_REQUEST):
        values = _read_fields(github, [field_for(key) for key in batch], what, allow_missing=True)
        for key, value in zip(batch, values, strict=True):
            if value:
                found[key] = value
    return found


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


def _read_fields(
    github: GitHubClient, fields: Sequence[str], what: str, *, allow_missing: bool = False
) -> list[Any]:
    """The value of each field of the repository. Aliases let one request have the same field many times."""
    by_alias = {f"item{index}": text for index, text in enumerate(fields)}
    selection = " ".join(f"{alias}: {text}" for alias, text in by_alias.items())
    repository = read_repository(github, selection, what, allow_missing=allow_missing)
    return [repository.get(alias) for alias in by_alias]
