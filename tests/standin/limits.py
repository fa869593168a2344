"""GitHub's limits, which the stand-in enforces: hourly points, and the sizes of queries, texts and lists."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from graphql import value_from_ast_untyped
from graphql.language import ast

from backport.demo.graphql import selections_of
from backport.model import Json
from standin.rest import Invalid

_HOUR = 3600  # seconds
_POINTS_OF_A_USER = 5000
_POINTS_OF_A_WORKFLOW = 1000
_REQUESTS_PER_POINT = 100
_MAX_NODES = 500_000
_MAX_PAGE_SIZE = 100
_MAX_LISTED_RELEASES = 1000
_MAX_BODY = 65536
_MAX_TITLE = 256
_MAX_LABEL = 50
_CONNECTION_FIELDS = {"nodes", "edges", "totalCount", "pageInfo"}

WORKFLOW_ACCOUNT = "github-actions[bot]"


class Weight(NamedTuple):
    """The work that a query needs if every page is full."""

    requests: int  # one for each list, and for each object that has the list
    nodes: int

    @property
    def points(self) -> int:
        return max(1, (self.requests + _REQUESTS_PER_POINT // 2) // _REQUESTS_PER_POINT)


@dataclass
class _Budget:
    """The points of one account in the current hour."""

    limit: int
    reset: int  # in seconds since the epoch
    used: int = 0


class Limits:
    """Charges each query to its account, and refuses those that GitHub would refuse."""

    def __init__(self) -> None:
        self.points = 0  # charged to all accounts, since the start
        # GitHub does not publish when a query needs too many resources. Lower this to simulate it.
        self.affordable_nodes = _MAX_NODES
        self._budgets: dict[str, _Budget] = {}

    def run(self, account: str, request: Json, execute: Callable[[], Json]) -> Json:
        """The response to a GraphQL request: that of `execute`, unless a limit is exceeded."""
        weight = weigh(request["query"], request.get("variables"))
        if weight.nodes > _MAX_NODES:
            return _error("MAX_NODE_LIMIT_EXCEEDED", f"This query requests up to {weight.nodes} nodes.")
        budget = self._budget(account)
        if budget.used + weight.points > budget.limit:
            budget.used = budget.limit
            return _error("RATE_LIMITED", "API rate limit exceeded.")
        budget.used += weight.points
        self.points += weight.points
        if weight.nodes > self.affordable_nodes:
            return _error("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        return execute()

    def headers(self, account: str) -> tuple[tuple[str, str], ...]:
        """The headers that tell an account how many points it has left."""
        budget = self._budget(account)
        return (
            ("x-ratelimit-limit", str(budget.limit)),
            ("x-ratelimit-remaining", str(budget.limit - budget.used)),
            ("x-ratelimit-used", str(budget.used)),
            ("x-ratelimit-reset", str(budget.reset)),
            ("x-ratelimit-resource", "graphql"),
        )

    def _budget(self, account: str) -> _Budget:
        now = int(time.time())
        if account not in self._budgets or self._budgets[account].reset <= now:
            limit = _POINTS_OF_A_WORKFLOW if account == WORKFLOW_ACCOUNT else _POINTS_OF_A_USER
            self._budgets[account] = _Budget(limit, reset=now + _HOUR)
        return self._budgets[account]


def check_sizes(method: str, path: str, data: Json) -> None:
    """Refuse a REST request whose text is too long, or that asks for too late a page of releases."""
    texts = [("title", data.get("title"), _MAX_TITLE)]
    if not path.startswith("releases"):
        texts.append(("body", data.get("body"), _MAX_BODY))
    texts += [("name", label, _MAX_LABEL) for label in data.get("labels", [])]
    if path == "labels":
        texts.append(("name", data.get("name"), _MAX_LABEL))
    for field, text, limit in texts:
        if len(text or "") > limit:
            raise Invalid(f"{field} is too long (maximum is {limit} characters)")
    skipped = int(data.get("per_page", 30)) * (int(data.get("page", 1)) - 1)
    if (method, path) == ("GET", "releases") and skipped >= _MAX_LISTED_RELEASES:
        raise Invalid(f"Only the first {_MAX_LISTED_RELEASES} results are available.")


def weigh(document: str, variables: Json | None = None) -> Weight:
    """The weight of a document without named fragments."""
    return _weigh_selections(selections_of(document), variables)


def _weigh_selections(selections: ast.SelectionSetNode, variables: Json | None) -> Weight:
    requests = 0
    nodes = 0
    for node in selections.selections:
        if not isinstance(node, ast.FieldNode | ast.InlineFragmentNode) or not node.selection_set:
            continue
        inner = _weigh_selections(node.selection_set, variables)
        if isinstance(node, ast.FieldNode) and _is_connection(node.selection_set):
            size = _page_size(node, variables)
            inner = Weight(1 + size * inner.requests, size + size * inner.nodes)
        requests += inner.requests
        nodes += inner.nodes
    return Weight(requests, nodes)


def _is_connection(selections: ast.SelectionSetNode) -> bool:
    names = {node.name.value for node in selections.selections if isinstance(node, ast.FieldNode)}
    return not names.isdisjoint(_CONNECTION_FIELDS)


def _page_size(field: ast.FieldNode, variables: Json | None) -> int:
    for argument in field.arguments or ():
        if argument.name.value in ("first", "last"):
            size = int(value_from_ast_untyped(argument.value, variables))
            if size > _MAX_PAGE_SIZE:
                raise ValueError(f"A page holds {_MAX_PAGE_SIZE} items at most.")
            return size
    return 0


def _error(kind: str, message: str) -> Json:
    return {"data": None, "errors": [{"type": kind, "message": message}]}
