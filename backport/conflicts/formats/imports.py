"""Recognises the lines that import a module or include a header."""

import re
from collections import Counter

from backport.conflicts.edits import Lines, doubled
from backport.conflicts.identifiers import code_of, is_code

# An indented import belongs to its own function or condition, so it is not one of the file's list.
_IMPORT = rb"""(?x) (?:
      import\ [^({]+ | import\ .*\bfrom\ .+ | from\ \S+\ import\ [^(]+
    | \#\s*include\b.*
    | us(?:e|ing)\ [^(]+;
    | require(?:_relative)?\ ["'].*
) \s*"""
_GO_IMPORT = rb'\s*(?!return\b)(?:[\w.]+ )?"[\w./~-]+"\s*(?://.*\s*)?'  # a line of the import block
_MODULE = rb"""["'<]([\w./-]+)[">']|^(?:import|from|using)(?: static)? ([\w.]+\w)(?!\w| from\b)"""
# The part of an import that lists names, on one line or on several.
_PYTHON_NAME_LIST = rb"(?m)^(?:from \S+ )?import +(\([^)]*\)|.*)"
_NAME_LIST = rb"(?m)^(?:import|(?:pub )?use) ((?:[^;{\n]*\{[^;]*?\}(?=\s*(?:;|from\b|$)))|.*?(?= from\b|;|$))"
_NOT_BOUND = (b"_", b"self", b"type")
_MAX_LENGTH = 299


def is_import(path: str, line: bytes) -> bool:
    if len(line) > _MAX_LENGTH:
        return False
    if path.endswith(".go") and re.fullmatch(_GO_IMPORT, line):
        return True
    return bool(re.fullmatch(_IMPORT, line)) and is_code(path)


def imports_in(path: str, lines: Lines) -> Counter[bytes]:
    """How often a file has each import, as `import_key` spells it."""
    return Counter(import_key(line) for line in lines if is_import(path, line))


def import_key(line: bytes) -> bytes:
    """An import without its comment."""
    return re.split(rb"\s(?://|#\s|/\*)", line.strip())[0].strip()


def imported_module(line: bytes) -> bytes | None:
    """The module or header that an import names."""
    match = re.search(_MODULE, line)
    return match and (match[1] or match[2])


def doubled_import_lines(path: str, merged: Lines, ours: Lines, theirs: Lines) -> list[bytes]:
    """The import lines that a merged file repeats more often than either of its sides."""
    return doubled(imports_in(path, merged), imports_in(path, ours), imports_in(path, theirs))


def doubled_imports(path: str, merged: Lines, ours: Lines, theirs: Lines) -> list[bytes]:
    """The lines, or else the names, that a merged file imports more often than either of its sides."""
    lines = doubled_import_lines(path, merged, ours, theirs)
    return lines or doubled(*(_imported_names(path, side) for side in (merged, ours, theirs)))


def _imported_names(path: str, lines: Lines) -> Counter[bytes]:
    """How often the imports of a file bind each name."""
    if path.endswith(".go"):
        return _go_package_names(lines)
    names: Counter[bytes] = Counter()
    is_python = path.endswith((".py", ".pyi", ".pyx"))
    code = code_of(path, b"".join(lines)).replace(b"\\\n", b" ")
    for listed in re.findall(_PYTHON_NAME_LIST if is_python else _NAME_LIST, code):
        for item in re.split(rb"[,{}()]", listed):
            name = re.search(rb"[\w$.]+$" if is_python else rb"[\w$]+$", item.strip())
            if name and name[0] not in _NOT_BOUND:
                names[name[0]] += 1
    return names


def _go_package_names(lines: Lines) -> Counter[bytes]:
    """The alias of each import, or else the last part of its path that is not a major version."""
    names: Counter[bytes] = Counter()
    for statement in re.findall(rb"(?ms)^import (?:\(.*?\)$|[^\n]*)", b"".join(lines)):
        for alias, module in re.findall(rb'(?m)^(?:import)?[ \t]*(?:([\w.]+) )?"(.+?)"', statement):
            package = re.sub(rb"/v\d+$", b"", module).rpartition(b"/")[2]
            names[module if alias in (b"_", b".") else alias or package] += 1
    return names
