"""Finds version lines without the project's history: from the config, or by how they look."""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename

from backport.config.patterns import pattern
from backport.conflicts.formats.version_number import is_version_line
from backport.errors import UsageError
from backport.git import Repository
from backport.git.search import file_paths
from backport.kinds import is_product
from backport.model import TreeId
from backport.shipping.version.places import (
    FULL,
    MAJOR,
    MINOR,
    PATCH,
    Place,
    Slot,
    Template,
    Version,
    read_lines,
)
from backport.text.files import MAX_LINE_LENGTH

_SPELLING_OF_PLACEHOLDER = {"version": FULL, "major": MAJOR, "minor": MINOR, "patch": PATCH}
_ANY_VERSION = re.compile(rf"(?<![\d.]){FULL.shape}(?![\w.+-])")
_USUAL_FILE = re.compile(
    r"(?:\w*_)?version\w*(?:\.\w+){0,2}|__init__\.py|__about__\.py|setup\.(?:py|cfg)|[^/]*\.(?:toml|gemspec)"
    r"|package\.json|pom\.xml|gradle\.properties|CMakeLists\.txt|configure\.ac|meson\.build",
    re.I,
)
_MAX_DEPTH = 2  # of directories: a deeper file with a version is that of an example or of bundled code
_CORRECT = "Correct `version_files` in [backport.prepare]."


def configured_places(repo: Repository, tree: TreeId, files: Mapping[str, Sequence[str]]) -> list[Place]:
    """The lines that the config names. Raises if a text matches no line."""
    places = []
    for path, texts in files.items():
        lines = read_lines(repo, tree, path)
        if not lines:
            problem = (
                "is not a text file" if repo.objects.file(tree, path) else "is not on the release branch"
            )
            raise UsageError(f"{path} {problem}.", _CORRECT)
        for text in texts:
            found = list(_lines_starting_with(text, path, lines))
            if not found:
                raise UsageError(f"{path} has no line that starts with `{text}`.", _CORRECT)
            places += found
    return places


def _lines_starting_with(text: str, path: str, lines: Sequence[str]) -> Iterator[Place]:
    shapes = {name: spelling.shape for name, spelling in _SPELLING_OF_PLACEHOLDER.items()}
    regex = pattern(text.strip(), shapes).pattern
    if text.strip().endswith("}"):
        regex += r"(?![\w.+-])"  # so that a suffix is taken as well
    for number, line in enumerate(lines, 1):
        match = re.match(r"\s*" + regex, line)
        if match:
            slots = [Slot(*match.span(name), _SPELLING_OF_PLACEHOLDER[name]) for name in match.groupdict()]
            yield Place(path, number, line, Template.around(line, slots))


def is_first_declaration(path: str, number: int, lines: Sequence[str]) -> bool:
    """Whether a line looks like the project's own version. A later one in the file may be a dependency's."""
    return number == _first_declaration(path, lines)


def _first_declaration(path: str, lines: Sequence[str]) -> int | None:
    """In a Maven project, the parent's version counts only if the project has none of its own."""
    if _is_bare_version_file(path, lines):
        return 1
    inherited = None
    is_in_parent = False
    for number, line in enumerate(lines, 1):
        is_in_parent = (is_in_parent or "<parent>" in line) and "</parent>" not in line
        if not is_version_line(path, line.encode(errors="surrogateescape")):
            continue
        if not is_in_parent:
            return number
        inherited = number
    return inherited


def _is_bare_version_file(path: str, lines: Sequence[str]) -> bool:
    """Such as a `VERSION_NUMBER` at the top that has nothing else. `.go-version` is a tool's."""
    words = " ".join(lines[:3]).split()
    return (
        path.upper().startswith("VERSION")
        and "/" not in path
        and len(words) == 1
        and bool(_ANY_VERSION.search(lines[0]))
    )


def declared_places(repo: Repository, tree: TreeId, near: Sequence[Version]) -> list[Place]:
    """The declarations in the usual files that state a version of the same line as one of `near`."""
    release_lines = {version.numbers[:2] for version in near}
    places = []
    for path in file_paths(repo, tree):
        if path.count("/") > _MAX_DEPTH or not _USUAL_FILE.fullmatch(path.rpartition("/")[2]):
            continue
        lines = read_lines(repo, tree, path)
        place, stated = _declared(path, lines)
        if place and stated and (stated.numbers[:2] in release_lines or _is_bare_version_file(path, lines)):
            places.append(place)
    return places


def _declared(path: str, lines: Sequence[str]) -> tuple[Place | None, Version | None]:
    """A file's own version line, and the version in it."""
    number = _first_declaration(path, lines)
    line = lines[number - 1] if number else ""
    match = _ANY_VERSION.search(line[:MAX_LINE_LENGTH])
    if not number or not match:
        return None, None
    template = Template.around(line, [Slot(*match.span(), FULL)])
    return Place(path, number, line, template), Version.parse(match[0])


def places_in_new_packages(
    repo: Repository, old: TreeId, new: TreeId, known: Sequence[Place], version: Version
) -> list[Place]:
    """A pick may add a package like those that follow the version. It comes with the source's version."""
    alike = {(basename(place.path), place.template) for place in known}
    names = {name for name, _ in alike}
    places = []
    for change in repo.changes_between(old, new):
        path = change.path
        is_new = change.status == "A" and basename(path) in names and is_product(path)
        lines = read_lines(repo, new, path) if is_new else []
        own, stated = _declared(path, lines)
        if (
            own
            and stated
            and stated.numbers[:2] >= version.numbers[:2]
            and (basename(path), own.template) in alike
        ):
            found = [
                Place(path, index, line, Template.of(line, stated)) for index, line in enumerate(lines, 1)
            ]
            places += [place for place in found if FULL in place.template.spellings]
    return places
