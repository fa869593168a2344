"""Finds the identifiers in source code of any language, outside its comments and strings."""

import builtins
import keyword
import re
from functools import cache

# Two or more characters, not starting with a digit. Every byte outside ASCII counts as a letter.
_WORD = re.compile(rb"(?<![\w\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]+")
_NOT_CODE = re.compile(
    r"""
      \.(?: md|mdx|markdown|rst|txt|text|adoc|tex|pod|po|pot|html?|xml|svg|csv|tsv
      |json|jsonl|ipynb|ya?ml|toml|ini|cfg|conf|lock|sum|mod|patch|diff|log|map|test|golden|snap|\d )$
    | (?:^|/)(?: (?-i:[A-Z_-]+) | \.[^/.]+ )$  # a name like LICENSE or .gitignore
    """,
    re.I | re.X,
)
_BUILD_FILES = ("CMakeLists.txt", "BUILD", "WORKSPACE")  # code, although `_NOT_CODE` matches them

# Comments and strings. One that is not closed ends with its line, or with the file.
_STRING = rb""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_STRING_OR_CHAR = rb""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\\n])\'"""  # a lone `'` is a lifetime or a prime
_TRIPLE_QUOTED = rb'''""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)'''
_BACKQUOTED = rb"`[^`]*`?"
_CPP_RAW_STRING = rb'R"\w{0,16}\(.*?(?:\)\w{0,16}"|\Z)'
_INCLUDE_LINE = rb"#\s*include[^\n]*"
_BLOCK_COMMENT = rb"/\*.*?(?:\*/|\Z)"
_C_COMMENT = rb"//[^\n]*|" + _BLOCK_COMMENT
_HASH_COMMENT = rb"#[^\n]*"
_SHELL_COMMENT = rb"(?<![$\w{])#[^\n]*"  # but not `$#` or `${#name}`
_DASH_COMMENT = rb"--[^\n]*"
_HASKELL_COMMENT = rb"\{-.*?(?:-\}|\Z)"
_SEMICOLON_COMMENT = rb";[^\n]*"
_PERCENT_COMMENT = rb"%[^\n]*"
_SYNTAX_BY_SUFFIXES = {
    "py pyi pyx pxd bzl": (_HASH_COMMENT, _TRIPLE_QUOTED, _STRING),
    "c h cc cpp cxx hh hpp hxx cu cuh m mm inc": (_C_COMMENT, _INCLUDE_LINE, _CPP_RAW_STRING, _STRING),
    "go js jsx mjs cjs ts tsx": (_C_COMMENT, _BACKQUOTED, _STRING),
    "java kt kts scala cs swift dart groovy gradle proto": (_C_COMMENT, _TRIPLE_QUOTED, _STRING),
    "rs zig": (_C_COMMENT, _STRING_OR_CHAR),
    "sql lua": (_DASH_COMMENT, _BLOCK_COMMENT, _STRING),
    "hs elm": (_DASH_COMMENT, _HASKELL_COMMENT, _STRING_OR_CHAR),
    "lisp el clj scm": (_SEMICOLON_COMMENT, _STRING_OR_CHAR),
    "erl hrl": (_PERCENT_COMMENT, _STRING),
    "sh bash bats zsh": (_SHELL_COMMENT, _STRING),
}
_UNKNOWN_SYNTAX = (_SHELL_COMMENT, _C_COMMENT, _TRIPLE_QUOTED, _STRING)

# These four are strings, which `re` compiles on use, since every `pick` imports this module.
_DEFINITION = rb"""(?xm)
      \b(?:def|func|fn|function|type|interface|trait|var|let|val|define|as|for)[ \t]+(\w+)
    | \b(?:class|struct|enum|const)[ \t]+(\w+)[ \t]*[{(:=\r\n]
    | ^[A-Za-z][\w:<>*&\ ]{0,80}[*&\ ](\w+)\([^;\n]{0,200}\)[ ]?\{  # a C function
    | \bfunc[ ]\([^()\n]*\)[ ](\w+)                                 # a Go method
    | ^[ \t]*(\w+)[ \t]*:?=(?!=)(?![^\n]*,[ \t\r]*$)                # an assignment, but no keyword argument
"""
_SIGNATURE = rb"\b(?:def|func|fn|function)\b[^\n{]*"
_PARAMETER = rb"[(,] ?\**(\w+)"  # in a signature
_SENTENCE = rb"(?m)^[ \t]*+(?:\w++ ){3,}+\w++\.?\r?$"  # a line of four or more bare words
_STATEMENT_WORDS = {b"import", b"return", b"assert", b"raise", b"yield", b"await", b"var"}

# These never count as missing, although a small project may first use one after the release branched off.
_RESERVED = b"""auto bool boolean case catch chan char const constexpr default defer delete do done double
    echo elsif end enum error esac explicit export extends extern false fi final fn func function go goto impl
    implements include inline interface let long loop make mod mut namespace new nil null nullptr override
    package panic private protected pub public self short sizeof static string struct switch template then
    this throw throws trait true typedef typename typeof undefined unsigned use using val var virtual void"""
_PYTHON_WORDS = {word.encode() for word in [*keyword.kwlist, *dir(builtins)]}
LANGUAGE_WORDS = set(_RESERVED.split()) | _PYTHON_WORDS


def is_code(path: str) -> bool:
    """Whether a file's name suggests source code, and not documentation or data."""
    return path.endswith(_BUILD_FILES) or not _NOT_CODE.search(path)


def words(data: bytes) -> set[bytes]:
    """Every word in a text that could be an identifier."""
    return set(_WORD.findall(data))


def code_of(path: str, data: bytes) -> bytes:
    """A file without its comments and strings. Lines keep their numbers. Empty if it is not code."""
    if not is_code(path):
        return b""
    suffix = path.rpartition(".")[2].lower()
    return _comments_and_strings(suffix).sub(_only_line_ends, data)


def without_prose(code: bytes) -> bytes:
    """Blank the lines that read like a sentence, as in a comment whose syntax we do not know."""

    def keep_if_statement(line: re.Match[bytes]) -> bytes:
        return line[0] if _STATEMENT_WORDS & words(line[0]) else b""

    return re.sub(_SENTENCE, keep_if_statement, code)


def defined_names(code: bytes) -> set[bytes]:
    """The names that this code clearly defines. It misses some, so use it only as a shortcut."""
    names: set[bytes] = set()
    for signature in re.findall(_SIGNATURE, code):
        names.update(re.findall(_PARAMETER, signature))
    for groups in re.findall(_DEFINITION, code):
        names.update(filter(None, groups))
    return names


@cache
def _comments_and_strings(suffix: str) -> re.Pattern[bytes]:
    for suffixes, syntax in _SYNTAX_BY_SUFFIXES.items():
        if suffix in suffixes.split():
            return re.compile(b"|".join(syntax), re.S)
    return re.compile(b"|".join(_UNKNOWN_SYNTAX), re.S)


def _only_line_ends(match: re.Match[bytes]) -> bytes:
    return b" " + b"\n" * match[0].count(b"\n")
