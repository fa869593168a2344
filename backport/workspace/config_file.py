"""Finds the config: in a file that the user named, in the checkout, or on a branch."""

from typing import NamedTuple

from backport import textfile
from backport.config.load import find_config, parse_config
from backport.config.root import Config
from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import Branch
from backport.options import Options


class ConfigFile(NamedTuple):
    """A config, and the name of the file that it came from."""

    config: Config
    name: str


def read_local_config(repo: Repository, options: Options) -> ConfigFile | None:
    """The config that --config names, or else the checkout's."""
    if options.config:
        name = str(options.config)
        text = textfile.read_text(options.find(options.config), strict=False)
        return _checked(parse_config(text, name), name)

    def read(path: str) -> str | None:
        if repo.work_tree and (repo.work_tree / path).is_file():
            return textfile.read_text(repo.work_tree / path, strict=False)
        return None

    found = find_config(read)
    return _checked(*found) if found else None


def read_branch_config(repo: Repository, branch: Branch) -> ConfigFile | None:
    """The config that is committed on a branch."""

    def read(path: str) -> str | None:
        data = repo.objects.file(repo.tree_of(branch.tip), path)
        if data is None:
            return None
        return textfile.decode(data, f"{branch.name}:{path}", strict=False)

    found = find_config(read, f"{branch.name}:")
    return _checked(*found) if found else None


def _checked(config: Config, name: str) -> ConfigFile:
    """A character in another encoding does no harm in a comment, but would change what a setting means."""
    if textfile.UNREADABLE in str(config):
        raise UsageError(f"{name} has a setting with a character that is not in UTF-8.", "Save it as UTF-8.")
    return ConfigFile(config, name)
