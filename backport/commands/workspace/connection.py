"""Chooses the remotes for the releases, the changes and the work branches, and connects to GitHub."""

import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import RemoteAddress
from backport.git.remote import Remote, never_prompt, use_token
from backport.github.client import GitHubClient
from backport.github.overview import Overview, read_overview
from backport.github.release_pulls import ReleasePullReader
from backport.github.server import SLUG, api_address, find_checks_token, find_token, locate
from backport.options import Options
from backport.versions import line_of, normalize

_URL_SETTING = re.compile(r"remote\.(.+)\.url")


class RemoteChoice(NamedTuple):
    """The remote for each job. Without --source-repo and --fork, all three are the same."""

    main: RemoteAddress  # has the release branches
    source: RemoteAddress  # has the source branch
    push: RemoteAddress  # gets the work branches
    slug: str | None  # the `owner/name` of `main`, as far as options and URLs tell
    urls: dict[str, str]  # of every configured remote, by name


def choose_remotes(settings: Mapping[str, str], options: Options) -> RemoteChoice:
    """`settings` is git's config."""
    urls = {}
    for key, value in settings.items():
        match = _URL_SETTING.fullmatch(key)
        if match:
            urls[match[1]] = value
    named_slug = options.repo or _slug_from_runner()
    main = _main_remote(urls, options, named_slug)
    source = _source_remote(urls, main, options.source_repo) if options.source_repo else main
    push = _fork_remote(urls, main, settings.get("remote.pushdefault")) if options.fork else main
    return RemoteChoice(main, source, push, named_slug or slug_of(main.url), urls)


def slug_of(url: str) -> str | None:
    """The `owner/name` in a remote's URL. None for a path."""
    location = locate(url)
    return location.slug if location else None


def _slug_from_runner() -> str | None:
    slug = os.environ.get("GITHUB_REPOSITORY", "")
    return slug if SLUG.fullmatch(slug) else None


def _main_remote(urls: Mapping[str, str], options: Options, slug: str | None) -> RemoteAddress:
    if options.remote:
        if options.remote not in urls:
            raise UsageError(
                f"There is no remote {options.remote}.", f"Remotes: {', '.join(urls) or 'none'}."
            )
        return _configured(urls, options.remote)
    named = _leading_to(urls, slug) if slug else None
    if named:
        return named
    # With --source-repo, `upstream` is where the changes come from, and the releases are our own.
    preferred = ("origin",) if options.source_repo else ("upstream", "origin")
    for name in (*preferred, *urls):
        if name in urls:
            return _configured(urls, name)
    return _configured(urls, "origin")


def _source_remote(urls: Mapping[str, str], main: RemoteAddress, slug: str) -> RemoteAddress:
    named = _leading_to(urls, slug)
    if named:
        return named
    own_slug = slug_of(main.url)
    if own_slug:  # the other repository is on the same host
        before, _, after = main.url.rpartition(own_slug)
        url = before + slug + after
        return RemoteAddress(url, url, f"refs/backport/{slug}/")
    if "upstream" in urls:
        return _configured(urls, "upstream")
    raise UsageError(f"No remote points to {slug}.", "Add one: git remote add upstream URL")


def _fork_remote(urls: Mapping[str, str], main: RemoteAddress, push_default: str | None) -> RemoteAddress:
    others = [name for name in urls if name != main.name]
    for name in (push_default, "origin", "fork"):
        if name and name in others:
            return _configured(urls, name)
    if len(others) == 1:
        return _configured(urls, others[0])
    raise UsageError("--fork finds no remote for your fork.", "Add one: git remote add fork URL")


def _leading_to(urls: Mapping[str, str], slug: str) -> RemoteAddress | None:
    for name, url in urls.items():
        if (slug_of(url) or "").lower() == slug.lower():
            return _configured(urls, name)
    return None


def _configured(urls: Mapping[str, str], name: str) -> RemoteAddress:
    return RemoteAddress(name, urls.get(name, name), f"refs/remotes/{name}/")


class Connection(NamedTuple):
    """What only an online run has. The `source` parts differ from the others only with --source-repo."""

    github: GitHubClient
    overview: Overview
    source_github: GitHubClient
    source_overview: Overview
    pulls: ReleasePullReader
    remote: Remote
    source_remote: Remote
    push_remote: Remote
    fork: str  # the `owner/name` that --fork pushes to, or nothing


def make_client(choice: RemoteChoice) -> GitHubClient:
    """A client for the main remote's repository. This makes no request."""
    hint = "Give --remote NAME or --repo OWNER/NAME, or use --offline."
    if not choice.urls:
        raise UsageError("There is no remote.", hint)
    if not choice.slug:
        raise UsageError(f"The remote {choice.main.name} names no GitHub repository.", hint)
    api = api_address(locate(choice.main.url))
    return GitHubClient(api, find_token(api), choice.slug, find_checks_token(api))


def connect(repo: Repository, choice: RemoteChoice, options: Options) -> Connection:
    """Find the token, list the remotes' branches, and read the repository's overview."""
    github = make_client(choice)
    api = github.address
    source_github = github.at(options.source_repo) if options.source_repo else github
    repo.cleanup.callback(github.close)
    repo.cleanup.callback(source_github.close)

    never_prompt(repo)
    remotes = {address: Remote(repo, address) for address in (choice.main, choice.source, choice.push)}
    for address in remotes:
        use_token(repo, address, api.host, github.token, allow_http=api.is_plain_http)
    if remotes[choice.source].is_partial:
        repo.prefetch = remotes[choice.source].fetch_blobs
    if any(remote.is_partial for remote in remotes.values()):  # any command that reads a file may fetch it
        repo.env.update(repo.download_env())

    label_searches = [line_of(release) or release for release in map(normalize, options.releases)]
    with ThreadPoolExecutor(1) as pool:  # git lists the branches while the API answers
        listings = [pool.submit(remote.refresh) for remote in remotes.values()]
        overview = read_overview(github, label_searches)
        source_overview = read_overview(source_github, label_searches) if options.source_repo else overview
        for listing in listings:
            listing.result()

    github.viewer = overview.viewer
    github.is_app = overview.permission is None
    fork = ""
    if options.fork:
        fork = slug_of(choice.push.url) or f"{overview.viewer}/{github.slug.partition('/')[2]}"
    return Connection(
        github=github,
        overview=overview,
        source_github=source_github,
        source_overview=source_overview,
        pulls=ReleasePullReader(github, source_github),
        remote=remotes[choice.main],
        source_remote=remotes[choice.source],
        push_remote=remotes[choice.push],
        fork=fork,
    )
