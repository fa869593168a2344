"""Opens the workspace and finds its config. It is loaded once, and reading it makes no request."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backport.commands.workspace.connection import (
    Connection,
    RemoteChoice,
    choose_remotes,
    connect,
    make_client,
)
from backport.config.load import ConfigFile, find_config, open_config
from backport.config.root import Config
from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import Branch, LocalRefs, RefStore
from backport.git.remote import NO_NETWORK
from backport.github.client import GitHubClient
from backport.github.server import SLUG, configured_host
from backport.history.messages.references import Project
from backport.history.releases.branches import Neighbours, ReleaseBranches, Target
from backport.history.releases.naming import Naming, find_code_names, find_product
from backport.history.releases.release import Release
from backport.model import NO_COMMIT
from backport.options import Options
from backport.text import files as textfile
from backport.versions import normalize

if TYPE_CHECKING:
    from backport.history.own_work import OwnWork


class Clone(NamedTuple):
    """What can be read without the network."""

    options: Options
    repo: Repository
    remotes: RemoteChoice
    config_file: ConfigFile | None  # the one that --config names, or the checkout's


@dataclass(frozen=True)
class Workspace:
    """The parts that a command works with."""

    options: Options
    repo: Repository
    connection: Connection | None  # None when offline
    remote: RefStore  # has the release branches
    source_remote: RefStore
    push_remote: RefStore  # gets the work branches
    remote_urls: tuple[str, ...]  # of every configured remote
    source_or_error: Branch | UsageError  # read it through `source`
    project: Project
    config: Config
    config_name: str | None  # None when the defaults apply
    naming: Naming
    release_branches: ReleaseBranches
    own_work: OwnWork | None = None  # of the source, when `forward` has swapped the branches

    @property
    def source(self) -> Branch:
        """The source branch. If there is none, only a command that uses it fails."""
        return _require(self.source_or_error)

    @property
    def source_name(self) -> str | None:
        """The name of the source branch, for a command that can do without one."""
        return self.source_or_error.name if isinstance(self.source_or_error, Branch) else None

    @property
    def pushed_and_local_branches(self) -> list[str]:
        """Where a work branch may be."""
        return [*self.push_remote.pushed_branches, *self.repo.refs("refs/heads/")]

    def target_of(self, branch: str) -> Target:
        """A branch with its release, which is the branch's own name if it is not named like one."""
        tip = self.remote.branches.get(branch, NO_COMMIT)
        return Target(self.naming.of_branch(branch) or branch, branch, tip)

    def slug_for_gh(self, *, of_source: bool = False) -> str | None:
        """The repository that a suggested `gh` command must name. None if `gh` finds it by itself."""
        options = self.options
        is_named = options.repo or options.remote or options.source_repo or options.directory != Path()
        if not self.connection or not is_named:
            return None
        github = self.connection.source_github if of_source else self.connection.github
        host = github.address.host
        return github.slug if host == "github.com" and not configured_host() else f"{host}/{github.slug}"

    def find_neighbours(self, release: Release) -> Neighbours:
        branch = Branch(release.branch, release.tip)
        return self.release_branches.find_neighbours(self.repo, branch, self.source.name)

    def require_connection(self) -> Connection:
        if not self.connection:
            raise UsageError("This needs GitHub.", "Leave out --offline.")
        return self.connection


@contextmanager
def open_workspace(options: Options, *, needs_history: bool = True) -> Iterator[Workspace]:
    """Load the workspace.

    Without `needs_history`, the source branch need not exist, and is fetched only to read its config.
    """
    with open_clone(options) as clone:
        connection = None if options.offline else connect(clone.repo, clone.remotes, options)
        workspace = load_workspace(clone, connection, needs_history=needs_history)
        if needs_history:
            _require(workspace.source_or_error)
        yield workspace


@contextmanager
def open_clone(options: Options) -> Iterator[Clone]:
    """The first step of `open_workspace`."""
    with _open_repository(options) as repo:
        remotes = choose_remotes(repo.settings, options)
        yield Clone(options, repo, remotes, _read_local_config(repo, options))


def open_github(options: Options) -> AbstractContextManager[GitHubClient]:
    """Only the API, for a command that must be able to write there even if the workspace does not load."""
    with _open_repository(options) as repo:
        return closing(make_client(choose_remotes(repo.settings, options)))


def _open_repository(options: Options) -> Repository:
    for flag, slug in (("--repo", options.repo), ("--source-repo", options.source_repo)):
        if slug and not SLUG.fullmatch(slug):
            raise UsageError(f"{flag} {slug} is not a repository's name.", f"Write {flag} OWNER/NAME.")
    return Repository(options.directory, NO_NETWORK if options.offline else None)


def load_workspace(clone: Clone, connection: Connection | None, *, needs_history: bool = True) -> Workspace:
    """The last step of `open_workspace`. It does not require the source branch to exist."""
    options, repo, choice, config_file = clone
    remote, source_remote, push_remote = _ref_stores(clone, connection)
    finder = _SourceFinder(clone, connection, source_remote)
    if config_file:
        source = finder.find_for(config_file, fetch=needs_history)
    else:
        source, config_file = finder.find_with_config()
    config = config_file.config if config_file else Config()
    named = [*options.releases, config.release, options.branch]
    code_names = _code_names(config, connection, remote, source)
    slug = connection.github.slug if connection else choice.slug
    product = find_product(remote.branches, (slug or "").rpartition("/")[2])
    naming = Naming(config, [normalize(name) for name in (*named, *code_names) if name], product)
    return Workspace(
        options=options,
        repo=repo,
        connection=connection,
        remote=remote,
        source_remote=source_remote,
        push_remote=push_remote,
        remote_urls=tuple(choice.urls.values()),
        source_or_error=source,
        project=Project(slug, options.source_repo),
        config=config,
        config_name=config_file.name if config_file else None,
        naming=naming,
        release_branches=ReleaseBranches(remote, naming, config),
    )


def _code_names(
    config: Config, connection: Connection | None, remote: RefStore, source: Branch | UsageError
) -> list[str]:
    if not (config.branch or config.label or config.label_pattern):
        return list(config.code_names)
    development = [source.name] if isinstance(source, Branch) else []
    labels = []
    if connection:
        overview = connection.source_overview
        development.append(overview.default_branch)
        has_numbers = any(map(Naming(config).of_branch, remote.branches))
        labels = overview.known_labels if has_numbers else overview.read_all_labels()
    return find_code_names(config, remote.branches, labels, development)


def _require(source: Branch | UsageError) -> Branch:
    if isinstance(source, UsageError):
        raise source
    return source


def _ref_stores(clone: Clone, connection: Connection | None) -> tuple[RefStore, RefStore, RefStore]:
    """The main, source and push remotes."""
    if connection:
        return connection.remote, connection.source_remote, connection.push_remote
    choice = clone.remotes
    stores = {
        address: LocalRefs(clone.repo, address) for address in (choice.main, choice.source, choice.push)
    }
    return stores[choice.main], stores[choice.source], stores[choice.push]


class _SourceFinder:
    """Finds the source branch. It may have the config, and the config may name another source branch."""

    def __init__(self, clone: Clone, connection: Connection | None, remote: RefStore) -> None:
        self._options = clone.options
        self._repo = clone.repo
        self._connection = connection
        self._remote = remote

    def find(self, name: str | None, *, fetch: bool = True) -> Branch:
        """The branch of this name, or with none, the default branch."""
        branch = self._remote.find_branch(name or self._default_branch(), "--source")
        if not self._connection or not fetch:
            return branch
        self._remote.fetch([branch.name])
        return Branch(branch.name, self._remote.branches[branch.name])

    def find_for(self, config_file: ConfigFile, *, fetch: bool = True) -> Branch | UsageError:
        """The branch that --source or else the config names, or the error if there is none."""
        configured = config_file.config.source
        try:
            return self.find(self._options.source or configured, fetch=fetch)
        except UsageError as error:
            if self._options.source or not configured:
                return error
            message = f'{config_file.name} has source = "{configured}", but there is no such branch.'
            return UsageError(message, "Correct the name, or remove it to use the default branch.")

    def find_with_config(self) -> tuple[Branch | UsageError, ConfigFile | None]:
        """For a clone with no config of its own."""
        source = self.find(self._options.source)
        if self._options.source_repo:  # another project's config is not ours
            return source, None
        config_file = _read_branch_config(self._repo, source)
        if not config_file and self._connection and source.name != self._default_branch():
            config_file = _read_branch_config(self._repo, self.find(None))  # a forward-port
        if config_file and config_file.config.source and not self._options.source:
            return self.find_for(config_file), config_file
        return source, config_file

    def _default_branch(self) -> str:
        if self._connection:
            return self._connection.source_overview.default_branch
        assert isinstance(self._remote, LocalRefs)
        return self._remote.default_branch(pushed_only=bool(self._options.source_repo))


def _read_local_config(repo: Repository, options: Options) -> ConfigFile | None:
    """The config that --config names, or else the checkout's."""
    if options.config:
        text = textfile.read_text(options.find(options.config), strict=False)
        return open_config(text, str(options.config))

    def read(path: str) -> str | None:
        if repo.work_tree and (repo.work_tree / path).is_file():
            return textfile.read_text(repo.work_tree / path, strict=False)
        return None

    return find_config(read)


def _read_branch_config(repo: Repository, branch: Branch) -> ConfigFile | None:
    """The config that is committed on a branch."""

    def read(path: str) -> str | None:
        data = repo.objects.file(repo.tree_of(branch.tip), path)
        if data is None:
            return None
        return textfile.decode(data, f"{branch.name}:{path}", strict=False)

    return find_config(read, f"{branch.name}:")
