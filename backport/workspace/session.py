"""The clone, its remote and GitHub, opened once for a command."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Self

from backport import textfile
from backport.config.load import find_config, parse_config
from backport.config.root import Config
from backport.errors import UsageError
from backport.git import Repository
from backport.git.remote import NO_NETWORK, Remote, never_prompt
from backport.github.address import SLUG, api_address, find_token, locate
from backport.github.client import GitHubClient
from backport.github.overview import Overview, read_overview
from backport.options import Options
from backport.releases.naming import Naming, line_of, plain
from backport.workspace.remotes import Remotes


class Workspace:
    """Use it in a `with` block. Offline, `hub` is None, and branches and tags are the clone's own."""

    def __init__(self, options: Options) -> None:
        self.options = options
        for flag, slug in (("--repo", options.repo), ("--source-repo", options.source_repo)):
            if slug and not SLUG.fullmatch(slug):
                raise UsageError(f"{flag} {slug} is not a repository's name.", f"Write {flag} OWNER/NAME.")
        self.repo = Repository(options.directory, NO_NETWORK if options.offline else None)
        self.github: GitHubClient | None = None
        self.source_github: GitHubClient | None = (
            None  # where the source PRs are: `hub`, unless --source-repo
        )
        self._branch_config: tuple[Config, str] | None = None
        try:
            self.remotes = Remotes(self.repo, options)
            self._local_config = self._read_local_config()
            if not options.offline:
                self._connect()
        except BaseException:
            self.repo.cleanup.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.repo.cleanup.close()

    @property
    def online(self) -> GitHubClient:
        if not self.github:
            raise UsageError("This needs GitHub.", "Leave out --offline.")
        return self.github

    def _connect(self) -> None:
        repo, options, remote = self.repo, self.options, self.remote
        if not self.remotes.urls or not self.slug:
            lack = (
                f"The remote {remote.name} names no GitHub repository"
                if self.remotes.urls
                else "There is no remote"
            )
            raise UsageError(f"{lack}.", "Give --remote NAME or --repo OWNER/NAME, or use --offline.")
        address = api_address(locate(remote.url))
        token = find_token(address.host)
        self.github = GitHubClient(address, token, self.slug)
        self.source_github = self.github.at(options.source_repo) if options.source_repo else self.github
        repo.cleanup.callback(self.github.close)
        repo.cleanup.callback(self.source_github.close)
        never_prompt(repo)
        for each in {remote, self.remotes.source, self.remotes.push}:
            each.use_token(address.host, token)
        if self.remotes.source.partial:
            repo.prefetch = self.remotes.source.fetch_blobs
        searches = [line_of(release) or release for release in map(plain, options.releases)]
        with ThreadPoolExecutor(1) as pool:  # git lists the branches while the API answers
            listing = pool.submit(lambda: remote.branches)
            self.overview: Overview = read_overview(self.github, searches)
            self.source_overview = (
                read_overview(self.source_github, searches) if options.source_repo else self.overview
            )
            listing.result()

    @property
    def remote(self) -> Remote:
        """The remote that has the release branches."""
        return self.remotes.main

    @property
    def fork_slug(self) -> str:
        """The `owner/name` of the fork that --fork pushes to, else nothing."""
        if not self.options.fork or not self.github:
            return ""
        at = locate(self.remotes.push.url)
        return at.slug if at else f"{self.overview.viewer}/{self.github.slug.split('/')[1]}"

    @property
    def slug(self) -> str | None:
        return self.github.slug if self.github else self.remotes.slug

    @cached_property
    def _local_refs(self) -> dict[str, str]:
        return {"refs/" + name: sha for name, sha in self.repo.refs("refs/").items()}

    def local(self, prefix: str) -> dict[str, str]:
        """The clone's own refs below a prefix, as they stood at first."""
        return {
            ref.removeprefix(prefix): sha for ref, sha in self._local_refs.items() if ref.startswith(prefix)
        }

    @property
    def branches(self) -> dict[str, str]:
        """Each branch's tip. Online, `fetch` a branch before reading it."""
        return self.remote.branches if self.github else self._offline_branches

    @cached_property
    def _offline_branches(self) -> dict[str, str]:
        """A local branch wins over the remote's, unless it has merely fallen behind."""
        found = self.local(self.remote.tracking)
        found.pop("HEAD", None)
        for name, sha in self.local("refs/heads/").items():
            if found.get(name, sha) == sha or not self.repo.is_ancestor(sha, found[name]):
                found[name] = sha
        return found

    @property
    def tags(self) -> dict[str, str]:
        """The commit of each tag. Online, `remote.fetch(commits=…)` brings one that no fetched branch has."""
        return self.remote.tags if self.github else self._local_tags

    @cached_property
    def _local_tags(self) -> dict[str, str]:
        return self.repo.refs("refs/tags/")

    def fetch(self, branches: Iterable[str]) -> None:
        """Bring these branches and the source, with their whole history."""
        if not self.github:
            if self.repo.shallow:
                hint = "Run `git fetch --unshallow`, or leave out --offline."
                raise UsageError("This clone is shallow, so git alone cannot tell what a branch holds.", hint)
            return
        own = [self.source_name] if self.remotes.source is self.remote else []
        self.remote.fetch(name for name in [*own, *branches] if name in self.remote.branches)

    def revision(self, text: str, flag: str) -> tuple[str, str]:
        """The name and tip of a branch. Offline, of any revision."""
        remote = self.remotes.source if flag == "--source" else self.remote
        name = text.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        short = name.removeprefix(f"{remote.name}/")
        if self.github:
            if found := next((each for each in (name, short) if each in remote.branches), None):
                return found, remote.branches[found]
        else:  # a branch first: git would prefer a tag of the same name
            for each, revision in (
                (name, f"refs/heads/{name}"),
                (short, remote.tracking + short),
                (name, text),
            ):
                if sha := self.repo.resolve(revision):
                    return each, sha
        hint = "Check its spelling." + (" Only --offline takes other revisions." if self.github else "")
        raise UsageError(f"{flag} {text}: there is no such {'branch' if self.github else 'revision'}.", hint)

    @cached_property
    def _source(self) -> tuple[str, str]:
        local = self._local_config[0].source if self._local_config else ""
        name, tip = self._fetched_source(self.options.source or local or self._default_branch())
        if not self._local_config and not self.options.source_repo:
            self._branch_config = self._read_branch_config(name, tip)
            if (
                not self._branch_config and self.github and name != self.overview.default_branch
            ):  # a forward-port
                self._branch_config = self._read_branch_config(
                    *self._fetched_source(self.overview.default_branch)
                )
            if not self.options.source and self._branch_config and self._branch_config[0].source:
                return self._fetched_source(self._branch_config[0].source)
        return name, tip

    def _fetched_source(self, text: str) -> tuple[str, str]:
        name, tip = self.revision(text, "--source")
        if self.github:
            self.remotes.source.fetch([name])
            tip = self.remotes.source.branches[name]
        return name, tip

    def _default_branch(self) -> str:
        if self.github:
            return self.source_overview.default_branch
        tracking = self.remotes.source.tracking
        head = self.repo.symbolic_ref(tracking + "HEAD") or ""
        known = self.local(tracking) if self.options.source_repo else self.branches
        for name in (head.removeprefix(tracking), "main", "master", "develop", "trunk"):
            if name in known:
                return (
                    f"refs/heads/{name}"
                    if self.local("refs/heads/").get(name) == known[name]
                    else tracking + name
                )
        raise UsageError("The development branch is not known.", "Name it with --source.")

    @property
    def source_name(self) -> str:
        return self._source[0]

    @property
    def source_tip(self) -> str:
        return self._source[1]

    def _read_local_config(self) -> tuple[Config, str] | None:
        if path := self.options.config:
            return parse_config(textfile.read_text(self.options.find(path)), str(path)), str(path)
        root = self.repo.work_tree
        return find_config(
            lambda name: textfile.read_text(root / name) if root and (root / name).is_file() else None
        )

    def _read_branch_config(self, branch: str, tip: str) -> tuple[Config, str] | None:
        def read(name: str) -> str | None:
            data = self.repo.objects.file(self.repo.commit(tip).tree, name)
            return None if data is None else textfile.decode(data, f"{branch}:{name}")

        return find_config(read, f"{branch}:")

    @cached_property
    def found_config(self) -> tuple[Config, str] | None:
        """The config and where it came from: the checkout, else the source branch."""
        return self._local_config or (self._branch_config if self._source else None)

    @cached_property
    def config(self) -> Config:
        return self.found_config[0] if self.found_config else Config()

    @cached_property
    def naming(self) -> Naming:
        names = [*self.options.releases, self.config.release, self.options.branch or ""]
        return Naming(self.config, [plain(name) for name in names if name])
