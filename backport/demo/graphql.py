"""Runs a GraphQL document over dictionaries and functions, with no schema."""

from collections.abc import Sequence
from typing import Any

from graphql import parse, value_from_ast_untyped
from graphql.language import ast

from backport.model import Json


class NotFound(Exception):
    pass


def connection(items: Sequence[Any], first: int = 0, last: int = 0, after: str = "0", **_: Any) -> Json:
    """A page of a list. An item may be a function that gives it."""
    if max(first, last) > 100:
        raise ValueError("A page holds 100 items at most.")
    start = max(len(items) - last, 0) if last else int(after or 0)
    end = min(start + (first or last), len(items))
    page = {"hasNextPage": end < len(items), "hasPreviousPage": start > 0, "endCursor": str(end)}
    return {"nodes": items[start:end], "totalCount": len(items), "pageInfo": page}


def execute(root: Json, document: str, variables: Json | None = None) -> Json:
    errors: list[Json] = []

    def select(value: Any, selections: ast.SelectionSetNode | None) -> Any:
        value = value() if callable(value) else value
        if value is None or selections is None:
            return value
        if isinstance(value, list):
            return [select(each, selections) for each in value]
        result: Json = {}
        for node in selections.selections:
            if isinstance(node, ast.FieldNode):
                result[(node.alias or node.name).value] = resolve(value, node)
            elif isinstance(node, ast.InlineFragmentNode) and (
                not node.type_condition or node.type_condition.name.value == value["__typename"]
            ):
                result.update(select(value, node.selection_set))
        return result

    def resolve(parent: Json, node: ast.FieldNode) -> Any:
        arguments = {a.name.value: value_from_ast_untyped(a.value, variables) for a in node.arguments or ()}
        value = parent[node.name.value]
        try:
            return select(value(**arguments) if callable(value) else value, node.selection_set)
        except NotFound as error:
            errors.append({"type": "NOT_FOUND", "message": str(error)})
        except PermissionError as error:
            errors.append({"type": "UNPROCESSABLE", "message": str(error)})
        return None

    [operation] = [
        each for each in parse(document).definitions if isinstance(each, ast.OperationDefinitionNode)
    ]
    data = select(root, operation.selection_set)
    return {"data": data, "errors": errors} if errors else {"data": data}
