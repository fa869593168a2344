"""Reads source code of any language without parsing it: its names, its strings and its imports."""

import builtins
import keyword
import posixpath
import re
from codecs import BOM_UTF8
from collections import Counter
from functools import cache, cached_property
from pathlib import PurePosixPath

from backport.kinds import Role, role

# Two or more characters, not starting with a digit. Every byte outside ASCII counts as a letter.
_WORD = rb"(?<![\w\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]+"
# A role says what a file is for, and a test or a part of the product can still be prose or data.
_PROSE_OR_DATA = re.compile(r"""(?xi)
      \.(?: md|mdx|markdown|rst|txt|text|adoc|tex|pod|po|pot|html?|xml|svg|csv|tsv
      |json|jsonl|ipynb|ya?ml|toml|ini|cfg|conf|mod|patch|diff|log|map|test|golden|snap|\d )$
    | ^(?: (?-i:[A-Z_-]+) | \.[^/.]+ )$  # a name like LICENSE or .gitignore
""")
_BUILD_FILES = ("CMakeLists.txt", "BUILD", "WORKSPACE")  # code, although they look like prose

# Comments and strings. One that is not closed ends with its line, or with the file.
_STRING = rb""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_STRING_OR_CHAR = rb""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\\n])\'"""  # a lone `'` is a lifetime or a prime
_TRIPLE_QUOTED = rb'''""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)'''
_BACKQUOTED = rb"`[^`]*`?"
_CPP_RAW_STRING = rb'R"\w{0,16}\(.*?(?:\)\w{0,16}"|\Z)'
_SYSTEM_INCLUDE = rb"#\s*include\s*<[^\n]*"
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
    "c h cc cpp cxx hh hpp hxx cu cuh m mm inc": (_C_COMMENT, _SYSTEM_INCLUDE, _CPP_RAW_STRING, _STRING),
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

_DEFINITION = rb"""(?xm)
      \b(?:def|func|fn|function|type|interface|trait|var|let|val|define|as|for)[ \t]+(\w+)
    | \b(?:class|struct|enum|const)[ \t]+(\w+)[ \t]*[{(:=\r\n]
    | ^[A-Za-z][\w:<>*&\ ]{0,80}[*&\ ](\w+)\([^;\n]{0,200}\)[ ]?\{  # a C function
    | \bfunc[ ]\([^()\n]*\)[ ](\w+)                                 # a Go method
    | ^[ \t]*(\w+)[ \t]*:?=(?!=)(?![^\n]*,[ \t\r]*$)                # an assignment, but no keyword argument
"""
_TARGETS = rb"\bfor ([\w, ()]+?) in |(?<![\w.])((?:\w+, ){0,5}\w+) :?= "  # of a loop or an assignment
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

_NAME_IN_QUOTES = rb"""["'`]((?=[\d_./-]*[A-Za-z]|00)[\w./-]+)["'`]"""  # one word, a path or an id
_CONSTANT = rb"""(?m)^(?:\w+ )*\w+(?:: [^=\n]+)? ?= ?["']([\w./-]+)["']"""  # at the top level, with its value

# An indented import belongs to its own function or condition, so it is not one of the file's list.
_IMPORT = rb"""(?x) (?:
      import\ [^({]+ | import\ .*\bfrom\ .+ | from\ \S+\ import\ [^(]+
    | \#\s*include\b.*
    | us(?:e|ing)\ [^(]+;
    | require(?:_relative)?\ ["'].*
) \s*"""
_GO_IMPORT = rb'\s*(?!return\b)(?:([\w.]+) )?"([\w./~-]+)"\s*(?://.*\s*)?'  # with its alias and its path
# The part of an import that lists names, on one line or on several.
_PYTHON_NAME_LIST = rb"(?m)^[ \t]*(?:from \S+ )?import +(\([^)]*\)|.*)"
_NAME_LIST = (
    rb"(?m)^(?:import|(?:pub\S* )?use) ((?:[^;{\n]*\{[^;]*?\}(?=\s*(?:;|from\b|$)))|.*?(?= from\b|;|$))"
)
_REQUIRED_NAMES = rb"(?m)^(?:const|let|var) ([^=;]+)= require\("
_PYTHON_FROM = rb"(?m)^[ \t]*from (?P<module>[\w.]+) import +(?P<names>\([^)]*\)|[^#\n]*)"
_SCRIPT_FROM = rb"""(?m)^import [^;{\n]*\{(?P<names>[^;}]*)\} from ["'](?P<module>\.[^"'\n]*)["']"""
_PYTHON_SUBMODULE = rb"(?m)^[ \t]*import (\w+\.[\w.]+)"
_SCRIPT_MODULE = rb"""\b(?:from |import[ (]|require\()["'](\.[^"'\n]*)["']"""
_MODULE_ENDINGS = {  # what follows the path of a module in the name of its file, by the importer's suffix
    "py": (".py", "/__init__.py"),
    **dict.fromkeys(("js", "jsx", "ts", "tsx"), ("", ".js", ".ts", ".tsx", "/index.js", "/index.ts")),
}


@cache
def is_code(path: str) -> bool:
    """Whether a file is written in a programming language."""
    return may_be_code(path) and role(path) not in (Role.LOCK, Role.NOTE)


def may_be_code(path: str) -> bool:
    """A quicker test, for thousands of files. It looks only at the name."""
    name = path.rpartition("/")[2]
    return name.endswith(_BUILD_FILES) or not _PROSE_OR_DATA.search(name)


def words(text: bytes) -> set[bytes]:
    """Every word in a text that could be an identifier."""
    return set(re.findall(_WORD, text))


def is_import(path: str, line: bytes) -> bool:
    """Whether a line is a whole import."""
    if path.endswith(".go") and re.fullmatch(_GO_IMPORT, line):
        return True
    return bool(re.fullmatch(_IMPORT, line)) and is_code(path)


class Code:
    """One version of a file. It is empty unless the file is code."""

    def __init__(self, path: str, text: bytes) -> None:
        self.path = path
        self.text = text.removeprefix(BOM_UTF8) if is_code(path) else b""
        self._suffix = path.rpartition(".")[2].lower()

    @cached_property
    def _parts(self) -> list[bytes]:
        """Code, and a comment or a string, in turn."""
        return _comment_or_string(self._suffix).split(self.text)

    @cached_property
    def bare(self) -> bytes:
        """The text without its comments and strings."""
        return b" ".join(self._parts[::2])

    @cached_property
    def names(self) -> set[bytes]:
        """The identifiers."""
        return words(self.bare)

    @cached_property
    def strings(self) -> set[bytes]:
        """The strings that could be the name of something."""
        matches = map(re.compile(_NAME_IN_QUOTES).fullmatch, self._parts[1::2])
        return {match[1] for match in matches if match}

    @cached_property
    def declared(self) -> set[bytes]:
        """What a string elsewhere can refer to: a definition, the value of a constant, an imported module."""
        imports = b"\n".join(line for line in self.text.split(b"\n") if is_import(self.path, line))
        quoted = re.findall(_CONSTANT, self.text) + re.findall(_NAME_IN_QUOTES, imports)
        return defined_names(self.bare) | self.strings.intersection(quoted)

    @cached_property
    def imported(self) -> Counter[bytes]:
        """How often the imports bind each name."""
        if self.path.endswith(".go"):
            statements = re.findall(rb"(?ms)^import (?:\(.*?\)\r?$|[^\n]*)", self.text)
            lines = b"\n".join(statements).split(b"\n")
            return Counter(filter(None, map(_go_package_name, lines)))
        is_python = self.path.endswith((".py", ".pyi", ".pyx"))
        names: Counter[bytes] = Counter()
        code = self.bare.replace(b"\\\n", b" ")
        lists = re.findall(_PYTHON_NAME_LIST if is_python else _NAME_LIST, code)
        for listed in lists + re.findall(_REQUIRED_NAMES, code):
            for item in re.split(rb"[,{}()]", listed):
                names.update(re.findall(rb"[\w.]+$" if is_python else rb"[\w$]+$", item.strip()))
        return Counter({name: times for name, times in names.items() if name not in LANGUAGE_WORDS})

    @cached_property
    def taken_from(self) -> set[tuple[bytes, str]]:
        """Each name that it imports, with its module. Only for Python, JavaScript and TypeScript."""
        if self._suffix not in _MODULE_ENDINGS:
            return set()
        imports = (
            re.finditer(_PYTHON_FROM, self.bare)
            if self._suffix == "py"
            else re.finditer(_SCRIPT_FROM, self.text)
        )
        pairs = set()
        for statement in imports:
            for name in re.findall(rb"(?:^|[,(])\s*(?:type )?(\w+)", statement["names"]):
                pairs.add((name, statement["module"].decode(errors="replace")))
        return pairs

    @cached_property
    def modules(self) -> set[str]:
        """What it imports that may be a file of the project. For the same languages."""
        if self._suffix != "py":
            found = re.findall(_SCRIPT_MODULE, self.text) if self._suffix in _MODULE_ENDINGS else []
        else:
            found = re.findall(_PYTHON_SUBMODULE, self.bare)
            found += [f"{module.removesuffix('.')}.".encode() + name for name, module in self.taken_from]
        return {module.decode(errors="replace") for module in found}

    def module_paths(self, module: str) -> list[str]:
        """Where the file of a module that it imports may be."""
        folders = list(PurePosixPath(self.path).parents)
        if self._suffix != "py":
            places = [folders[0] / module]
        else:
            name = module.lstrip(".")
            dots = len(module) - len(name)
            roots = folders[dots - 1 : dots] if dots else [*reversed(folders), PurePosixPath("src")]
            places = [root / name.replace(".", "/") for root in roots]
        paths = [
            posixpath.normpath(f"{place}{ending}")
            for place in places
            for ending in _MODULE_ENDINGS[self._suffix]
        ]
        return [path for path in paths if not path.startswith("..")]


def defined_names(bare_code: bytes) -> set[bytes]:
    """The names that this code clearly defines. It misses some."""
    names: set[bytes] = set()
    for signature in re.findall(_SIGNATURE, bare_code):
        names.update(re.findall(_PARAMETER, signature))
    for groups in re.findall(_DEFINITION, bare_code):
        names.update(filter(None, groups))
    return names


def bound_names(bare_code: bytes) -> set[bytes]:
    """The names that this code defines, and its variables."""
    targets = b" ".join(map(b"".join, re.findall(_TARGETS, bare_code)))
    return defined_names(bare_code) | words(targets)


def without_prose(bare_code: bytes) -> bytes:
    """Blank the lines that read like a sentence, as in a comment whose syntax we do not know."""

    def keep_if_statement(line: re.Match[bytes]) -> bytes:
        return line[0] if _STATEMENT_WORDS & words(line[0]) else b""

    return re.sub(_SENTENCE, keep_if_statement, bare_code)


def _go_package_name(line: bytes) -> bytes | None:
    """An import's alias, or else the last part of its path, without a version or a leading `go-`."""
    match = re.fullmatch(_GO_IMPORT, line.removeprefix(b"import "))
    if not match or match[1] in (b"_", b"."):
        return None
    return match[1] or re.sub(rb"[/.]v\d+$", b"", match[2]).rpartition(b"/")[2].removeprefix(b"go-")


@cache
def _comment_or_string(suffix: str) -> re.Pattern[bytes]:
    known = (syntax for suffixes, syntax in _SYNTAX_BY_SUFFIXES.items() if suffix in suffixes.split())
    return re.compile(b"(%b)" % b"|".join(next(known, _UNKNOWN_SYNTAX)), re.S)
