"""The identifiers in source code of any language, without its comments and strings."""

import builtins
import keyword
import re
from functools import cache

_WORD = re.compile(rb"(?<![\w\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]+")
_NOT_CODE = re.compile(
    r"""(?ix) \.(?: md|mdx|markdown|rst|txt|text|adoc|tex|pod|po|pot|html?|xml|svg|csv|tsv
    |json|jsonl|ipynb|ya?ml|toml|ini|cfg|conf|lock|sum|mod|patch|diff|log|map|test|golden|snap|\d )$
    | (?:^|/)(?: (?-i:[A-Z_-]+) | \.[^/.]+ )$"""
)
_BUILD_FILES = ("CMakeLists.txt", "BUILD", "WORKSPACE")

_STRINGS = rb""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_CHARS = rb""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\\n])\'"""  # a lone `'` is a lifetime or a prime
_SLASHES = rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TRIPLES = rb'''""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)'''
_HASHES = rb"(?<![$\w{])#[^\n]*"
_SKIPPED = {
    "py pyi pyx pxd bzl": (rb"#[^\n]*", _TRIPLES, _STRINGS),
    "c h cc cpp cxx hh hpp hxx cu cuh m mm inc": (
        _SLASHES,
        rb"#\s*include[^\n]*",
        rb'R"\w{0,16}\(.*?(?:\)\w{0,16}"|\Z)',
        _STRINGS,
    ),
    "go js jsx mjs cjs ts tsx": (_SLASHES, rb"`[^`]*`?", _STRINGS),
    "java kt kts scala cs swift dart groovy gradle proto": (_SLASHES, _TRIPLES, _STRINGS),
    "rs zig": (_SLASHES, _CHARS),
    "sql lua": (rb"--[^\n]*", rb"/\*.*?(?:\*/|\Z)", _STRINGS),
    "hs elm": (rb"--[^\n]*", rb"\{-.*?(?:-\}|\Z)", _CHARS),
    "lisp el clj scm": (rb";[^\n]*", _CHARS),
    "erl hrl": (rb"%[^\n]*", _STRINGS),
    "sh bash bats zsh": (_HASHES, _STRINGS),
}
_FAMILIES = {suffix: parts for suffixes, parts in _SKIPPED.items() for suffix in suffixes.split()}
_ANY = (_HASHES, _SLASHES, _TRIPLES, _STRINGS)

_DEFINED = re.compile(
    rb"""\b(?:def|func|fn|function|type|interface|trait|var|let|val|define|as|for)[ \t]+(\w+)
    | \b(?:class|struct|enum|const)[ \t]+(\w+)[ \t]*[{(:=\r\n]
    | ^[A-Za-z][\w:<>*&\ ]{0,80}[*&\ ](\w+)\([^;\n]{0,200}\)[ ]?\{
    | \bfunc[ ]\([^()\n]*\)[ ](\w+)
    | ^[ \t]*(\w+)[ \t]*:?=(?!=)(?![^\n]*,[ \t\r]*$)""",
    re.X | re.M,
)
_PROSE = re.compile(rb"^[ \t]*+(?:\w++ ){3,}+\w++\.?\r?$", re.M)
_STATEMENTS = {b"import", b"return", b"assert", b"raise", b"yield", b"await", b"var"}
_SIGNATURE = re.compile(rb"\b(?:def|func|fn|function)\b[^\n{]*")
_PARAMETER = re.compile(rb"[(,] ?\**(\w+)")

# A small project may first use one of these after the release was cut.
_RESERVED = b"""auto bool boolean case catch chan char const constexpr default defer delete do done double
    echo elsif end enum error esac explicit export extends extern false fi final fn func function go goto impl
    implements include inline interface let long loop make mod mut namespace new nil null nullptr override
    package panic private protected pub public self short sizeof static string struct switch template then
    this throw throws trait true typedef typename typeof undefined unsigned use using val var virtual void"""
LANGUAGE_WORDS = {*_RESERVED.split(), *(word.encode() for word in [*keyword.kwlist, *dir(builtins)])}


def is_code(path: str) -> bool:
    return path.endswith(_BUILD_FILES) or not _NOT_CODE.search(path)


def words(data: bytes) -> set[bytes]:
    return set(_WORD.findall(data))


@cache
def _skipper(suffix: str) -> re.Pattern[bytes]:
    return re.compile(b"|".join(_FAMILIES.get(suffix, _ANY)), re.S)


def code_of(path: str, data: bytes) -> bytes:
    """The file less its comments and strings. Lines keep their numbers."""
    if not is_code(path):
        return b""
    return _skipper(path.rpartition(".")[2].lower()).sub(lambda m: b" " + b"\n" * m[0].count(b"\n"), data)


def without_prose(code: bytes) -> bytes:
    """Less the lines of four or more bare words, as in a comment whose syntax we do not know."""
    return _PROSE.sub(lambda line: line[0] if _STATEMENTS & words(line[0]) else b"", code)


def used_names(path: str, data: bytes) -> set[bytes]:
    return words(code_of(path, data))


def defined_names(code: bytes) -> set[bytes]:
    """Names that this code plainly defines. It misses some, and is only a shortcut."""
    parameters = {name for line in _SIGNATURE.findall(code) for name in _PARAMETER.findall(line)}
    return parameters | {name for found in _DEFINED.findall(code) for name in found if name}
