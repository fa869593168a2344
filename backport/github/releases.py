"""Reads GitHub's releases."""

import itertools
from typing import TYPE_CHECKING, NamedTuple

from backport.github import rest
from backport.github.client import GitHubClient

if TYPE_CHECKING:
    from github.GitRelease import GitRelease
    from github.Repository import Repository


class Release(NamedTuple):
    """A release on GitHub, published or still a draft."""

    id: int
    tag: str
    body: str
    draft: bool
    url: str


def parse_release(release: "GitRelease") -> Release:
    return Release(release.id, release.tag_name, release.body or "", release.draft, release.html_url)


def find_release(github: GitHubClient, tag: str) -> Release | None:
    """The published release of a tag, or else its draft. A leading `v` is ignored."""
    version = tag.removeprefix("v")
    matching = []
    for page in itertools.count():  # GitHub's lookup by tag does not find drafts
        releases = _read_page(github, page)
        matching += [release for release in releases if release.tag.removeprefix("v") == version]
        if len(releases) < rest.PAGE_SIZE:
            break
    return min(matching, key=lambda release: release.draft, default=None)


def _read_page(github: GitHubClient, page: int) -> list[Release]:
    def request(repo: "Repository") -> list[Release]:
        return [parse_release(release) for release in repo.get_releases().get_page(page)]

    return rest.send(github, "list the releases", request)
