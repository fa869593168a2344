"""The stand-in, replaying recorded answers after a fixed delay, so that its own work does not count."""

import json
import time
from typing import Any

from graphql import Visitor, parse, print_ast, visit
from graphql.language import ast

from backport.demo import graphql
from backport.demo.project import Project
from backport.demo.server import Exchange, Reply, StandIn

DELAY = 0.05


class Replaying(StandIn):
    """The first run of a tool records. Give each state of the repository a `scene` of its own."""

    def __init__(self, project: Project) -> None:
        self.project, self.scene, self.recorded = project, "", {}
        super().__init__(project)

    def answer(self, exchange: Exchange) -> Reply | None:
        key = (
            self.scene,
            exchange.method,
            exchange.path,
            "" if exchange.writes else json.dumps(exchange.data),
        )
        if key not in self.recorded:
            with self.lock:
                self.recorded[key] = self._record(exchange)
        else:
            self.log.append(exchange)
        time.sleep(DELAY)
        return self.recorded[key]

    def _record(self, exchange: Exchange) -> Reply | None:
        if not self.scene.startswith("npm"):
            return super().answer(exchange)
        self.log.append(exchange)
        if exchange.path.endswith("/graphql"):
            query = _without_fragments(exchange.data["query"])
            return Reply(
                200, graphql.execute(_peer_root(self.project), query, exchange.data.get("variables"))
            )
        return Reply(200, {"number": 99_999, "html_url": "https://github.example/acme/widget/pull/99999"})


class _Node(dict):
    """A field that is not given is null."""

    def __missing__(self, key: str) -> None:
        return None


def _edges(*nodes: Any) -> _Node:
    return _Node(edges=[_Node(node=node) for node in nodes], nodes=list(nodes), totalCount=len(nodes))


def _peer_root(project: Project) -> _Node:
    """What npm's `backport` asks about squash-merged PRs, which our own client never does."""

    def commit(oid: str = "", expression: str = "") -> _Node:
        found = project.at(oid or expression)
        own = [number for number, each in project.pulls.items() if each.merge_commit == found.sha]
        return _Node(
            __typename="Commit",
            oid=found.sha,
            message=found.message,
            committedDate=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(found.time)),
            author=_Node(found.author._asdict()),
            repository=repository,
            history=lambda path="", **_: (
                _edges() if path else _edges(commit(found.sha), commit(found.parents[0]))
            ),
            associatedPullRequests=lambda **_: _edges(*map(pull, own)),
        )

    def pull(number: int) -> _Node:
        found = project.pulls[number]
        return _Node(
            number=number,
            title=found.title,
            url=f"https://github.example/{project.slug}/pull/{number}",
            baseRefName="main",
            labels=_edges(*(_Node(name=name) for name in found.labels)),
            mergeCommit=commit(found.merge_commit),
            commits=_edges(_Node(commit=commit(found.merge_commit))),
            timelineItems=_edges(),
        )

    repository = _Node(
        name="widget",
        owner=_Node(login="acme"),
        isPrivate=False,
        isFork=False,
        object=commit,
        pullRequest=pull,
    )
    repository["ref"] = lambda qualifiedName: _Node(id="1") if project.tip(qualifiedName) else None
    repository["defaultBranchRef"] = _Node(name="main", target=commit("main"))
    return _Node(repository=repository, viewer=_Node(login="release-manager"))


def _without_fragments(query: str) -> str:
    document = parse(query)
    fragments = {d.name.value: d for d in document.definitions if isinstance(d, ast.FragmentDefinitionNode)}

    class Inline(Visitor):
        def enter_fragment_spread(self, node: ast.FragmentSpreadNode, *_: Any) -> ast.InlineFragmentNode:
            return ast.InlineFragmentNode(
                selection_set=fragments[node.name.value].selection_set, directives=()
            )

    return print_ast(visit(document, Inline()))
