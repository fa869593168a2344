"""GraphQL lists. Several of them share each request."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from backport.errors import HubError
from backport.github.client import GitHubClient, literal
from backport.model import Json

T = TypeVar("T")
K = TypeVar("K")
_SMALL_PAGE = 20


@dataclass
class Listing(Generic[T]):
    """A connection of the repository, such as `pullRequests`, read a page at a time.

    `parent` is a field between the two, such as `milestone(number: 3)`.
    """

    name: str
    arguments: str
    fields: str
    parse: Callable[[Json], T]
    parent: str = ""
    items: list[T] = field(default_factory=list)
    more: bool = True
    size: int = 100
    _cursor: str | None = None

    def question(self) -> str:
        after = f", after: {literal(self._cursor)}" if self._cursor else ""
        page = f"{{ nodes {{ {self.fields} }} pageInfo {{ hasNextPage endCursor }} }}"
        connection = f"{self.name}(first: {self.size}{after} {self.arguments}) {page}"
        return f"{self.parent} {{ {connection} }}" if self.parent else connection

    def take(self, answer: Json) -> None:
        page = answer[self.name] if self.parent else answer
        self.items += [self.parse(node) for node in page["nodes"] if node]
        self.more, self._cursor = page["pageInfo"]["hasNextPage"], page["pageInfo"]["endCursor"]


def read_page(github: GitHubClient, listings: Sequence[Listing[Any]], what: str) -> None:
    """The next page of each list that has one, in one request."""
    if unread := {f"list{n}": listing for n, listing in enumerate(listings) if listing.more}:
        try:
            answer = github.repository(
                " ".join(f"{name}: {each.question()}" for name, each in unread.items()), what
            )
        except HubError as error:  # so GitHub ends a query that takes over ten seconds
            if error.status not in (502, 504) or all(each.size == _SMALL_PAGE for each in unread.values()):
                raise
            for listing in unread.values():
                listing.size = _SMALL_PAGE
            read_page(github, listings, what)
            return
        for alias, listing in unread.items():
            listing.take(answer[alias])


def read_all(github: GitHubClient, listings: Sequence[Listing[Any]], what: str) -> None:
    while any(listing.more for listing in listings):
        read_page(github, listings, what)


def read_each(
    github: GitHubClient, keys: Iterable[K], question: Callable[[K], str], what: str
) -> Mapping[K, Json]:
    """One field of the repository for each key, 100 to a request. What does not exist is left out."""
    wanted, found = list(dict.fromkeys(keys)), {}
    for start in range(0, len(wanted), 100):
        batch = {f"item{n}": key for n, key in enumerate(wanted[start : start + 100])}
        fields = " ".join(f"{alias}: {question(key)}" for alias, key in batch.items())
        answer = github.repository(fields, what, partial=True)
        found.update({key: answer[alias] for alias, key in batch.items() if answer.get(alias)})
    return found
