"""Guesses from its path whether a file is part of the product, or only accompanies a change."""

import re
from collections.abc import Iterable
from functools import lru_cache

from backport.git import FileChange

_RELEASE_NOTE = re.compile(
    r"(?:^|[/._-])(?:change(?:s|sets?|logs?)|news(?:fragments)?|release[_-]?notes?|relnotes|unreleased|history)"
    r"(?:$|[/._-])",
    re.I,
)
_TEXT_SUFFIX = re.compile(r"(?:^|/)[^./]+$|\.(?:md|rst|txt|adoc|ya?ml|json|toml)$")
_FRAGMENT_NAME = re.compile(r"/(?:\d+|\+[^/.]+)\.[^/]+$")  # such as `12.fixed` or `+parser.security`
_ACCOMPANYING = re.compile(
    r"(?:^|/)(?:tests?|testing|testdata|spec|__tests__|integration|docs?|\.github)/"
    r"|(?:^|/)test_[^/]*$|[_.](?:test|spec)\.\w+$|\.(?:md|rst|adoc)$"
    r"|[a-z0-9](?:Tests?|Spec|IT)\.\w+$|_(?:unit)?tests?\.\w+$|(?:^|/)Tests?/"
    r"|\.lock$|-lock\.\w+$|(?:^|/)go\.sum$|^vendor/"
)
_PINNED_OR_GENERATED = re.compile(
    r"\.lock$|-lock\.\w+$|(?:^|/)go\.(?:sum|mod)$|(?:^|/)vendor/|requirements[^/]*\.txt$|\.pb\.\w+$"
)
_CACHED_PATHS = 1 << 14


@lru_cache(maxsize=_CACHED_PATHS)
def is_pinned_or_generated(path: str) -> bool:
    """Whether a file lists dependencies or is written by a tool, so that its lines change as a routine."""
    return bool(_PINNED_OR_GENERATED.search(path))


@lru_cache(maxsize=_CACHED_PATHS)
def is_release_note(path: str) -> bool:
    """Whether a file is a changelog or a fragment of one. Releases rewrite and delete those as a routine."""
    return bool(_RELEASE_NOTE.search(path) and (_TEXT_SUFFIX.search(path) or _FRAGMENT_NAME.search(path)))


def main_files(files: Iterable[FileChange]) -> list[FileChange]:
    """A change's product files, or if it has none, all its files except release notes."""
    others = [file for file in files if not is_release_note(file.path)]
    return [file for file in others if is_product_file(file.path)] or others


@lru_cache(maxsize=_CACHED_PATHS)
def is_product_file(path: str) -> bool:
    """False for tests, documentation, workflows, lock files, vendored code and release notes."""
    return not _ACCOMPANYING.search(path) and not is_release_note(path)
