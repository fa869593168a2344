"""Fragment tools, such as towncrier. Each change brings a file, and the tool builds the changelog from those.

We never render fragments. A tool is known by its config, which also says where the fragments are.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

Read = Callable[[str], str | None]  # a file's text, or None if there is none

_NO_FRAGMENT = re.compile(r"[._].*|(?:readme|template|config|scriv|pre)\.[\w.]+|.*\.(?:j2|jinja2?|py)", re.I)


class FragmentTool(NamedTuple):
    name: str
    directory: str
    command: str  # empty for a tool that keeps its fragments, and reads the versions from the tags
    sets_version: bool = False  # it counts on from the version in the files

    def fragments(self, paths: Iterable[str]) -> list[str]:
        inside = [path for path in paths if path.startswith(f"{self.directory}/")]
        return [path for path in inside if not _NO_FRAGMENT.fullmatch(posixpath.basename(path))]


def find_fragment_tool(read: Read) -> FragmentTool | None:
    return _towncrier(read) or _scriv(read) or _changie(read) or _changesets(read) or _reno(read)


def _towncrier(read: Read) -> FragmentTool | None:
    config = _table(read, ["towncrier.toml", "pyproject.toml"], "tool.towncrier")
    if config is None:
        return None
    usual = [_value(config, "package_dir"), _value(config, "package"), "newsfragments"]
    directory = _value(config, "directory") or posixpath.join(*usual)
    return FragmentTool(
        "towncrier", posixpath.normpath(directory), "towncrier build --yes --version {version}"
    )


def _scriv(read: Read) -> FragmentTool | None:
    files = ["changelog.d/scriv.ini", "pyproject.toml", "setup.cfg", "tox.ini"]
    config = _table(read, files, r"(?:tool\.)?scriv")
    if config is None:
        return None
    directory = _value(config, "fragment_directory") or "changelog.d"
    return FragmentTool("scriv", posixpath.normpath(directory), "scriv collect --version {version}")


def _changie(read: Read) -> FragmentTool | None:
    config = read(".changie.yaml") or read(".changie.yml")
    if config is None:
        return None
    directory = posixpath.join(_value(config, "changesDir") or ".changes", _value(config, "unreleasedDir"))
    prefix = "" if re.search(r"^#+ \[?\d+\.\d", read(_value(config, "changelogPath")) or "", re.M) else "v"
    command = f"changie batch {prefix}{{version}} && changie merge"
    return FragmentTool("changie", posixpath.normpath(directory), command)


def _changesets(read: Read) -> FragmentTool | None:
    if read(".changeset/config.json") is None:
        return None
    return FragmentTool("changesets", ".changeset", "npx --yes @changesets/cli version", sets_version=True)


def _reno(read: Read) -> FragmentTool | None:
    """It needs no config. Its Sphinx extension is then the sign of it."""
    has_config = any(read(path) is not None for path in ("reno.yaml", "releasenotes/config.yaml"))
    if not has_config and "reno.sphinxext" not in (read("releasenotes/source/conf.py") or ""):
        return None
    return FragmentTool("reno", "releasenotes/notes", "")


def _table(read: Read, paths: Iterable[str], name: str) -> str | None:
    """The text of a table in the first of these TOML or INI files that has it."""
    tables = (re.search(rf"(?ms)^[ \t]*\[{name}\](.*?)(?=^[ \t]*\[|\Z)", read(path) or "") for path in paths)
    return next((table[1] for table in tables if table), None)


def _value(config: str, key: str) -> str:
    """A setting that is one word or path. TOML, INI and YAML write that almost alike."""
    match = re.search(rf"""(?m)^[ \t]*{key}[ \t]*[=:][ \t]*["']?([^"'\s#]*)""", config)
    return match[1] if match else ""
