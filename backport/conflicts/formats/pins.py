"""Recognises dependency files, and the versions that their lines pin."""

import re

_MANIFEST = r"""(?x) (?:^|/) (?:
      go\.(?:mod|sum) | modules\.txt
    | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/[^/]+
    | pyproject\.toml | setup\.(?:py|cfg) | tox\.ini | Pipfile
    | package\.json | composer\.json | Cargo\.toml | Gemfile | [^/]*\.gemspec | deps\.txt
    | (?:pom|build|ivy)\.xml | [^/]*\.gradle(?:\.kts)? | [^/]*\.(?:csproj|props)
    | [^/]*Dockerfile[^/]* | Vagrantfile | [^/]*\.ya?ml
    | [^/]*[-_.]version | versions?\.[^/]+
)$"""
_LOCK_FILE = r"(?:\.lock|[-.]lock\.(?:json|ya?ml)|\.lockfile|\.lockb|(?:^|/)npm-shrinkwrap\.json)$"
_LOCK_FILES_BY_MANIFEST = {
    "Cargo.toml": "Cargo.lock",
    "Gemfile": "Gemfile.lock",
    "Pipfile": "Pipfile.lock",
    "build.gradle": "gradle.lockfile",
    "build.gradle.kts": "gradle.lockfile",
    "composer.json": "composer.lock",
    "package.json": "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb",
    "pyproject.toml": "poetry.lock uv.lock pdm.lock",
}
_VENDORED = r"(?:^|/)(?:vendor|node_modules)/"
VERSION = rb"""(?x)
      (?<![\w.]) v?\d+ (?:\.\w+)+ (?:[-+][\w.+-]+)?     # 1.2, v1.2.3-rc.1
    | (?<=@) (?:[0-9a-f]{40}|v\d+)\b (?:[ ]+\#.*)?      # an action's `@v4`, or `@SHA` with its comment
"""
MAX_LINE_LENGTH = 500


def lists_dependencies(path: str) -> bool:
    """Whether a file may pin dependencies, each on a line with its name."""
    return bool(re.search(_MANIFEST, path)) and not is_lock_file(path)


def is_lock_file(path: str) -> bool:
    """Whether only a package manager can update a file."""
    return bool(re.search(_LOCK_FILE, path))


def lock_file_names(manifest: str) -> list[str]:
    """The names of the lock files that are made from this manifest."""
    name = manifest.rpartition("/")[2]
    return _LOCK_FILES_BY_MANIFEST.get("Gemfile" if name.endswith(".gemspec") else name, "").split()


def is_vendored(path: str) -> bool:
    """Whether a file is a copy of a dependency's. The list of those copies is not."""
    return bool(re.search(_VENDORED, path)) and not path.endswith("vendor/modules.txt")


def is_pin(line: bytes) -> bool:
    return len(line) <= MAX_LINE_LENGTH and bool(re.search(VERSION, line))


def without_versions(line: bytes) -> bytes:
    """What a line pins: the line without its versions, and without a comment like `// indirect`."""
    return re.sub(VERSION, b"", line).partition(b" //")[0].strip()


def pinned_name(line: bytes) -> bytes:
    """The name of the dependency in a line: the longest name before its version."""
    before_version = re.split(VERSION, line, maxsplit=1)[0]
    names: list[bytes] = re.findall(rb"\w(?:[\w./-]*\w)?", before_version)
    return max(names, key=len, default=b"")
