"""Counts the syntax errors in a file. A parser is imported only when a file needs it."""

import ast
import importlib
import json
import tomllib
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Parser

# The package of each tree-sitter grammar and its function, with the suffixes of the files that it reads.
_GRAMMARS = {
    ("tree_sitter_bash", "language"): "sh bash",
    ("tree_sitter_c", "language"): "c h",
    ("tree_sitter_cpp", "language"): "cc cpp cxx hh hpp hxx h",
    ("tree_sitter_c_sharp", "language"): "cs",
    ("tree_sitter_go", "language"): "go",
    ("tree_sitter_java", "language"): "java",
    ("tree_sitter_javascript", "language"): "js jsx mjs cjs",
    ("tree_sitter_ruby", "language"): "rb rake gemspec gemfile rakefile",
    ("tree_sitter_rust", "language"): "rs",
    ("tree_sitter_typescript", "language_typescript"): "ts mts cts",
    ("tree_sitter_typescript", "language_tsx"): "tsx",
}


def count_errors(path: str, data: bytes) -> int | None:
    """The number of syntax errors. None if there is no parser for such a file.

    Valid code can have errors too, such as C with macros. Compare the number with that of another version.
    """
    suffix = path.rpartition("/")[2].rpartition(".")[2].lower()
    if suffix in _STRICT_PARSERS:
        return _strict_errors(_STRICT_PARSERS[suffix], data)
    grammars = [grammar for grammar, suffixes in _GRAMMARS.items() if suffix in suffixes.split()]
    return min((_tree_sitter_errors(_parser(*grammar), data) for grammar in grammars), default=None)


@cache
def _parser(package: str, function: str) -> "Parser":
    from tree_sitter import Language, Parser

    grammar = getattr(importlib.import_module(package), function)
    return Parser(Language(grammar()))


def _tree_sitter_errors(parser: "Parser", data: bytes) -> int:
    errors = 0
    nodes = [parser.parse(data).root_node]
    while nodes:
        node = nodes.pop()
        if not node.has_error:
            continue
        faulty_children = [child for child in node.children if child.has_error]
        if node.is_error or not faulty_children:  # the latter is a missing token
            errors += 1
        nodes += faulty_children
    return errors


def _strict_errors(parse: Callable[[bytes], object], data: bytes) -> int:
    """These parsers stop at the first error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(data)
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return 1
    return 0


def _parse_toml(data: bytes) -> None:
    tomllib.loads(data.decode("utf-8-sig"))


def _parse_yaml(data: bytes) -> None:
    import yaml

    try:
        for _ in yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        raise ValueError from error


def _parse_xml(data: bytes) -> None:
    from xml.parsers import expat

    try:
        expat.ParserCreate().Parse(data, True)
    except expat.ExpatError as error:
        raise ValueError from error


_STRICT_PARSERS: dict[str, Callable[[bytes], object]] = {  # by suffix
    "py": ast.parse,
    "pyi": ast.parse,
    "json": json.loads,
    "toml": _parse_toml,
    "yaml": _parse_yaml,
    "yml": _parse_yaml,
    "xml": _parse_xml,
}
