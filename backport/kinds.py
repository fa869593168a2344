"""What kind of file a path is.

A role needs more than one word of the path. A name such as `history` makes a changelog only with the suffix
of a document, and a folder such as `integration` holds tests only at the top of the repository. What shows
no other role is code, which is the safe guess: a change to code is never passed over.
"""

import re
from enum import Enum, auto
from functools import cache


class Role(Enum):
    """What a file is for."""

    VENDOR = auto()  # a copy of a dependency's file
    LOCK = auto()  # only a package manager writes it
    TEST = auto()
    NOTE = auto()  # a changelog, or a fragment of one
    CI = auto()
    DOCS = auto()
    MANIFEST = auto()  # people list the dependencies in it
    CODE = auto()


_DOCUMENT = r"\.(?:md|markdown|rst|txt|adoc|rdoc)"
_CHANGELOG_NAME = r"(?:change[-_]?log|changes|news|history|release[-_]?notes|relnotes|releases)"
_CHANGELOG = rf"""
      (?i: {_CHANGELOG_NAME} (?:[-_.]v?\d[\w.]*)? ) {_DOCUMENT}
    | (?i: [\w.-]*[-_.]changelog | changelog[-_.][\w.-]* ) {_DOCUMENT}
    | (?: (?i:changelog) | CHANGES | Changes | NEWS | HISTORY | RELEASE[-_]?NOTES ) (?:[-_.]v?\d[\d.x]*)?
"""
_NOTE_FOLDER = r"(?i:\.?changelogs?(?:[._-]\w+)?|\.changes(?:et)?|newsfragments|release[-_]?notes|relnotes)"
_POSSIBLE_NOTE_FOLDER = r"(?i:(?:\w+[-_])?changes|news(?:\.d)?|unreleased)"
_TYPED_FRAGMENT = (
    r"(?:\d+|\+[^/.]+)\.(?:add|break|bug|chang|deprecat|doc|feat|fix|misc|remov|secur|trivial)\w*"
)

# The first pattern that matches gives the role.
_PATTERNS = {
    Role.VENDOR: r"(?:^|/) (?:vendor|node_modules) /",
    Role.LOCK: r"""
          (?: \.lock(?:b|file)? | [-.]lock\.(?:json|ya?ml) ) $
        | (?:^|/) (?: go\.sum | npm-shrinkwrap\.json ) $
    """,
    Role.TEST: r"""
          (?:^|/) (?:[Tt]ests?|test[-_]?data|__tests__) /
        | ^ (?:testing|spec|integration|e2e) /
        | (?:^|/) test_[^/]* $
        | (?: [_.](?:(?:unit)?tests?|spec) | [a-z0-9](?:Tests?|IT) ) \.\w+ $
    """,
    Role.NOTE: rf"""
          (?:^|/) (?:{_CHANGELOG}) $
        | (?:^|/) {_NOTE_FOLDER} / (?:.*/)? (?: [^/.]+ | [^/]+\.(?:ya?ml|toml) ) $
        | (?:^|/) (?:{_NOTE_FOLDER}|{_POSSIBLE_NOTE_FOLDER}) / (?:.*/)?
          (?: [^/]+{_DOCUMENT} | {_TYPED_FRAGMENT} ) $
    """,
    Role.CI: r"""
          ^ (?: \.github | \.circleci | \.buildkite | \.?ci | \.(?:azure-)?pipelines ) /
        | ^ (?: \.[^/]+\.ya?ml | azure-pipelines[^/]* | Jenkinsfile ) $
    """,
    Role.MANIFEST: r"""
        (?:^|/) (?:
              go\.mod | Cargo\.toml | package\.json | composer\.json | Gemfile | [^/]*\.gemspec
            | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/[^/]+\.(?:txt|in)
            | pyproject\.toml | Pipfile | pom\.xml | [^/]*\.gradle(?:\.kts)? | [^/]*\.csproj
        ) $
    """,
    Role.DOCS: r"\.(?:md|markdown|rst|adoc|rdoc) $ | ^ (?:[Dd]ocs?|[Dd]ocumentation|guides|man) /",
}
_COMPILED = {role: re.compile(pattern, re.X) for role, pattern in _PATTERNS.items()}


@cache
def role(path: str) -> Role:
    """What the file at a path is for."""
    return next((role for role, pattern in _COMPILED.items() if pattern.search(path)), Role.CODE)


def is_product(path: str) -> bool:
    """Whether a file is part of what users get. Other files only accompany a change."""
    return role(path) in (Role.CODE, Role.MANIFEST)


def is_changelog(path: str) -> bool:
    """Whether a file is a whole changelog, and not a fragment of one."""
    return role(path) is Role.NOTE and role(path.rpartition("/")[2]) is Role.NOTE
