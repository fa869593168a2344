"""Reads GitHub's releases."""

from typing import NamedTuple

from backport.github.client import GitHubClient, literal
from backport.github.paging import read_each
from backport.model import Json

_MAX_LISTED = 1000  # GitHub refuses to list more


class Release(NamedTuple):
    """A release on GitHub, published or still a draft."""

    id: int
    tag: str
    body: str
    draft: bool
    url: str
    is_pre_release: bool = False
    is_immutable: bool = False
    has_assets: bool = False


class NewRelease(NamedTuple):
    """A release to publish."""

    tag: str
    body: str
    is_pre_release: bool
    is_latest: bool
    target: str  # the default branch. It is unused once the tag exists, but GitHub judges the token by it.


def parse_release(data: Json) -> Release:
    """A release as REST gives it."""
    flags = (bool(data.get(key)) for key in ("prerelease", "immutable", "assets"))
    return Release(
        data["id"], data["tag_name"], data.get("body") or "", data["draft"], data["html_url"], *flags
    )


def list_releases(github: GitHubClient) -> list[Release]:
    """The newest first, with the drafts."""
    return list(map(parse_release, github.rest_list("releases", "list the releases", _MAX_LISTED)))


def find_release(github: GitHubClient, tag: str) -> Release | None:
    """The published release of a tag, or else its draft. A leading `v` is ignored."""
    version = tag.removeprefix("v")
    listed = list_releases(github)
    matching = [each for each in listed if each.tag.removeprefix("v") == version]
    if len(listed) == _MAX_LISTED:
        matching += _look_up(github, [version, f"v{version}"])
    return min(matching, key=lambda release: release.draft, default=None)


def _look_up(github: GitHubClient, tags: list[str]) -> list[Release]:
    """The releases of these tags, however old they are. This may not find a draft."""

    def field_for(tag: str) -> str:
        return f"release(tagName: {literal(tag)}) {{ databaseId tagName description isDraft url }}"

    releases = []
    for node in read_each(github, tags, field_for, "look for the release").values():
        body = node["description"] or ""
        releases.append(Release(node["databaseId"], node["tagName"], body, node["isDraft"], node["url"]))
    return releases
