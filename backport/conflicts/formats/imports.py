"""Recognises the lines that import a module or include a header."""

import re
from collections import Counter

from backport.conflicts.edits import Lines
from backport.conflicts.identifiers import is_code

# An indented import belongs to its own function or condition, so it is not one of the file's list.
_IMPORT = rb"""(?x) (?:
      import\ [^({]+ | import\ .*\bfrom\ .+ | from\ \S+\ import\ [^(]+
    | \#\s*include\b.*
    | us(?:e|ing)\ [^(]+;
    | require(?:_relative)?\ ["'].*
) \s*"""
_GO_IMPORT = rb'\s*(?!return\b)(?:[\w.]+ )?"[\w./~-]+"\s*(?://.*\s*)?'  # a line of the import block
_MODULE = rb"""["'<]([\w./-]+)[">']|^(?:import|from|using)(?: static)? ([\w.]+\w)(?!\w| from\b)"""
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


def doubled_imports(path: str, merged: Lines, ours: Lines, theirs: Lines) -> list[bytes]:
    """The imports that a merged file repeats more often than either of its sides."""
    allowed = imports_in(path, ours) | imports_in(path, theirs)
    return [key for key, count in imports_in(path, merged).items() if count > max(allowed[key], 1)]
