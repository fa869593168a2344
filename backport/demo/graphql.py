"""Runs a GraphQL document over dictionaries and functions.

There is no schema here, so a misspelt argument may go unnoticed. The tests check each document against
GitHub's schema separately.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from graphql import parse, value_from_ast_untyped
from graphql.language import ast

from backport.model import Json


class FieldError(Exception):
    """Makes a field null, and adds an error of this `type` to the response."""

    type = ""


class NotFound(FieldError):
    """The object does not exist."""

    type = "NOT_FOUND"


def connection(items: Sequence[Any], first: int = 0, last: int = 0, after: str = "0", **_: Any) -> Json:
    """One page of a list. An item may be a function that returns it. A cursor is an index."""
    start = max(len(items) - last, 0) if last else int(after or 0)
    end = min(start + (first or last), len(items))
    page_info = {"hasNextPage": end < len(items), "hasPreviousPage": start > 0, "endCursor": str(end)}
    return {"nodes": items[start:end], "totalCount": len(items), "pageInfo": page_info}


@cache  # parsing takes longer than answering, and most documents are sent again and again
def selections_of(document: str) -> ast.SelectionSetNode:
    """What a document's one operation selects."""
    definitions = parse(document, no_location=True).definitions
    [operation] = [each for each in definitions if isinstance(each, ast.OperationDefinitionNode)]
    return operation.selection_set


def execute(root: Json, document: str, variables: Json | None = None) -> Json:
    """The response to a document.

    An object is a dictionary of its fields. A field may be a function, which gets the field's arguments.
    """
    execution = _Execution(variables)
    response = {"data": execution.select(root, selections_of(document))}
    if execution.errors:
        response["errors"] = execution.errors
    return response


class _Execution:
    """Walks one document, and collects its errors."""

    def __init__(self, variables: Json | None) -> None:
        self._variables = variables
        self.errors: list[Json] = []
        self._path: list[str] = []  # to the current field, without list indexes

    def select(self, value: Any, selections: ast.SelectionSetNode | None) -> Any:
        """The selected fields of an object, or of each object in a list."""
        if callable(value):
            value = value()
        if value is None or selections is None:
            return value
        if isinstance(value, list):
            return [self.select(item, selections) for item in value]
        result: Json = {}
        for node in selections.selections:
            if isinstance(node, ast.FieldNode):
                name = node.alias or node.name
                result[name.value] = self._resolve(value, node)
            elif isinstance(node, ast.InlineFragmentNode) and _applies_to(node, value):
                result.update(self.select(value, node.selection_set))
        return result

    def _resolve(self, parent: Json, field: ast.FieldNode) -> Any:
        arguments = {}
        for argument in field.arguments or ():
            arguments[argument.name.value] = value_from_ast_untyped(argument.value, self._variables)
        value = parent[field.name.value]
        self._path.append((field.alias or field.name).value)
        try:
            if callable(value):
                value = value(**arguments)
            return self.select(value, field.selection_set)
        except FieldError as error:
            self.errors.append({"type": error.type, "path": list(self._path), "message": str(error)})
            return None
        finally:
            self._path.pop()


def _applies_to(fragment: ast.InlineFragmentNode, value: Json) -> bool:
    return not fragment.type_condition or fragment.type_condition.name.value == value["__typename"]
