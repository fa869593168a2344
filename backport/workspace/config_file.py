"""Finds the config: in a file that the user named, in the checkout, or on a branch."""

from typing import NamedTuple

from backport import textfile
from backport.config.load import find_config, parse_config
from backport.config.root import Config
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
        return ConfigFile(parse_config(textfile.read_text(options.find(options.config)), name), name)

    def read(path: str) -> str | None:
        if repo.work_tree and (repo.work_tree / path).is_file():
            return textfile.read_text(repo.work_tree / path)
        return None

    found = find_config(read)
    return ConfigFile(*found) if found else None


def read_branch_config(repo: Repository, branch: Branch) -> ConfigFile | None:
    """The config that is committed on a branch."""

    def read(path: str) -> str | None:
        data = repo.objects.file(repo.tree_of(branch.tip), path)
        if data is None:
            return None
        return textfile.decode(data, f"{branch.name}:{path}")

    found = find_config(read, f"{branch.name}:")
    return ConfigFile(*found) if found else None
