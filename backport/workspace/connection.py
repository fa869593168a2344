"""Connects to GitHub and to the clone's remotes."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from backport.errors import UsageError
from backport.git import Repository
from backport.git.remote import Remote, never_prompt, use_token
from backport.github.address import api_address, locate
from backport.github.client import GitHubClient
from backport.github.overview import Overview, read_overview
from backport.github.tokens import find_checks_token, find_token
from backport.options import Options
from backport.releases.versions import line_of, normalize
from backport.workspace.remotes import RemoteChoice, slug_of


class Connection(NamedTuple):
    """What only an online run has. The `source` parts differ from the others only with --source-repo."""

    github: GitHubClient
    overview: Overview
    source_github: GitHubClient
    source_overview: Overview
    remote: Remote
    source_remote: Remote
    push_remote: Remote
    fork: str  # the `owner/name` that --fork pushes to, or nothing


def connect(repo: Repository, choice: RemoteChoice, options: Options) -> Connection:
    """Find the token, list the remotes' branches, and read the repository's overview."""
    hint = "Give --remote NAME or --repo OWNER/NAME, or use --offline."
    if not choice.urls:
        raise UsageError("There is no remote.", hint)
    if not choice.slug:
        raise UsageError(f"The remote {choice.main.name} names no GitHub repository.", hint)
    api = api_address(locate(choice.main.url))
    token = find_token(api)
    github = GitHubClient(api, token, choice.slug, find_checks_token(api))
    source_github = github.at(options.source_repo) if options.source_repo else github
    repo.cleanup.callback(github.close)
    repo.cleanup.callback(source_github.close)

    never_prompt(repo)
    remotes = {address: Remote(repo, address) for address in (choice.main, choice.source, choice.push)}
    for address in remotes:
        use_token(repo, address, api.host, token, allow_http=api.is_plain_http)
    if remotes[choice.source].is_partial:
        repo.prefetch = remotes[choice.source].fetch_blobs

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
        remote=remotes[choice.main],
        source_remote=remotes[choice.source],
        push_remote=remotes[choice.push],
        fork=fork,
    )
