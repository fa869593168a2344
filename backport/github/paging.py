"""Reads GraphQL lists page by page, several lists in each request. Private to this package."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from backport.github.client import PAGE, GitHubClient, PageSize, literal
from backport.model import Json

T = TypeVar("T")

_PAGES_PER_REQUEST = 4  # of the lists whose length is known, one request reads this many full pages
# Of the pull requests that GitHub associates with a commit. They can be those of any fork.
ASSOCIATED_FIELDS = "number state baseRepository { nameWithOwner }"


class _InnerList(NamedTuple):
    """A list inside the objects that a query selects. It is always read to its end."""

    name: str
    fields: str  # selected for each item
    owner_type: str
    owner_key: str  # the field that identifies the owner
    lookup: str  # the field of the repository that finds an owner by that key


_INNER_LISTS = (
    _InnerList("labels", "name", "PullRequest", "number", "pullRequest"),
    _InnerList("associatedPullRequests", ASSOCIATED_FIELDS, "Commit", "oid", "object"),
)


def page_field(name: str, fields: str, arguments: str = "", size: int | str = PAGE) -> str:
    """The part of a query that selects one page of a list. `fields` are selected for each item."""
    selection = f"nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }}"
    return f"{name}(first: {size} {arguments}) {{ {selection} }}"


def nodes_of(page: Json | None) -> list[Json]:
    """The items of a page. GitHub may give null for the page, or for any item."""
    if not page:
        return []
    return [node for node in page["nodes"] if node]


@dataclass
class Listing(Generic[T]):
    """A list (a "connection" in GraphQL), and the items of it that were read so far."""

    name: str  # such as "pullRequests"
    fields: str  # selected for each item
    parse: Callable[[Json], T]
    arguments: str = ""
    path: Sequence[str] = ()  # the steps from the repository to the list, such as "milestone(number: 3)"
    limit: float = math.inf  # stop reading after this many items
    items: list[T] = field(default_factory=list)
    more: bool = True  # there are unread pages
    hidden: int = 0  # how many items GitHub gave as null
    expected: int = 0  # how many unread items there are, if they were counted
    _cursor: str | None = None

    @property
    def is_done(self) -> bool:
        return not self.more or len(self.items) >= self.limit

    def next_page_field(self, size: int | None = None) -> str:
        """The field of the repository that selects the next page. By default, it has the size `PAGE`."""
        arguments = self.arguments
        if self._cursor:
            arguments += f" after: {literal(self._cursor)}"
        if size and self.expected:
            size = min(size, self.expected)
        return self._below_path(page_field(self.name, self.fields, arguments, size or PAGE))

    def read(self, github: GitHubClient, what: str) -> list[T]:
        """Read the list to its end, and return its items."""
        read_all(github, [self], what)
        return self.items

    def count_field(self) -> str:
        """The field of the repository that selects the length of the list."""
        return self._below_path(f"{self.name}(first: 1 {self.arguments}) {{ totalCount }}")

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
        self.hidden += page["nodes"].count(None)
        self.expected = max(self.expected - len(page["nodes"]), 0)
        self.more = page["pageInfo"]["hasNextPage"]
        self._cursor = page["pageInfo"]["endCursor"]

    def _below_path(self, selection: str) -> str:
        for step in reversed(self.path):
            selection = f"{step} {{ {selection} }}"
        return selection


def read_all(
    github: GitHubClient, listings: Sequence[Listing[Any]], what: str, *, from_root: bool = False
) -> None:
    """Read each list to its end. With `from_root`, the paths start at the query, not at the repository."""
    size = PageSize()

    def fields_for(items: int) -> list[str]:
        """The next page of as many of the lists as fit in one request."""
        fields = []
        room = items * _PAGES_PER_REQUEST
        for listing in unread[:items]:
            room -= min(listing.expected, items)
            if room < 0:
                break
            fields.append(listing.next_page_field(items))
        return fields

    while unread := [listing for listing in listings if not listing.is_done]:
        values = _read_fields(github, fields_for, size, what, from_root=from_root)
        for listing, value in zip(unread, values, strict=False):
            listing.add_page(listing.find_page(value))


def count_and_read(github: GitHubClient, listings: Sequence[Listing[Any]], what: str) -> None:
    """Like `read_all`, but first ask how long the lists are, and request no more than they have.

    GitHub charges for the page size that was requested, even if the list is empty.
    """
    values = read_each(github, range(len(listings)), lambda index: listings[index].count_field(), what)
    for index, value in values.items():
        listing = listings[index]
        page = listing.find_page(value)
        if page:
            listing.expected = page["totalCount"]
            listing.more = listing.expected > 0
    read_all(github, listings, what)


def read_each(
    github: GitHubClient, keys: Iterable[T], field_for: Callable[[T], str], what: str
) -> dict[T, Json]:
    """Read one field of the repository for each key. Objects that do not exist are left out."""
    unread = list(dict.fromkeys(keys))
    size = PageSize()
    found = {}

    def fields_for(items: int) -> list[str]:
        return [field_for(key) for key in unread[:items]]

    while unread:
        values = _read_fields(github, fields_for, size, what, allow_missing=True)
        for key, value in zip(unread, values, strict=False):
            if value:
                found[key] = value
        del unread[: len(values)]
    return found


def read_each_pull(github: GitHubClient, numbers: Iterable[int], fields: str, what: str) -> dict[int, Json]:
    """Read these fields of each pull request. A number that is not a pull request is left out."""
    return read_each(github, numbers, lambda number: f"pullRequest(number: {number}) {{ {fields} }}", what)


def _read_fields(
    github: GitHubClient,
    fields_for: Callable[[int], Sequence[str]],
    size: PageSize,
    what: str,
    *,
    allow_missing: bool = False,
    from_root: bool = False,
) -> list[Any]:
    """The value of each field that `fields_for` gives for the page size that GitHub accepts.

    Aliases let one request have the same field many times.
    """

    def document_for(items: int) -> str:
        selection = " ".join(f"item{index}: {text}" for index, text in enumerate(fields_for(items)))
        if not from_root:
            selection = github.repository_field(selection)
        return f"query {{ {selection} }}"

    data = github.graphql(document_for, what, size, allow_missing=allow_missing)
    parent = data if from_root else data["repository"]
    values = [parent.get(f"item{index}") for index in range(len(fields_for(size.items)))]
    _complete_inner_lists(github, values, what)
    return values


def _complete_inner_lists(github: GitHubClient, values: Sequence[Any], what: str) -> None:
    """Add the items of inner lists that did not fit in their page, such as a PR's labels in a small page."""
    unfinished = []
    for owner in _objects_in(values):
        for inner in _INNER_LISTS:
            page = owner.get(inner.name)
            key = owner.get(inner.owner_key)
            if page and key and page["pageInfo"]["hasNextPage"]:
                path = [f"{inner.lookup}({inner.owner_key}: {literal(key)})", f"... on {inner.owner_type}"]
                listing = Listing[Json](inner.name, inner.fields, dict, path=path)
                listing.add_page(page)
                unfinished.append((page, listing))
    read_all(github, [listing for _, listing in unfinished], what)
    for page, listing in unfinished:
        page["nodes"] = listing.items


def _objects_in(values: Iterable[Any]) -> Iterator[Json]:
    """All objects in these parts of a response, at any depth."""
    for value in values:
        if isinstance(value, dict):
            yield value
            yield from _objects_in(value.values())
        elif isinstance(value, list):
            yield from _objects_in(value)
