"""GitHub's releases."""

from itertools import count
from typing import NamedTuple

from backport.github.client import GitHubClient
from backport.model import Json


class Release(NamedTuple):
    id: int
    tag: str
    body: str
    draft: bool
    url: str


def _release(node: Json) -> Release:
    return Release(node["id"], node["tag_name"], node.get("body") or "", node["draft"], node["html_url"])


def find_release(github: GitHubClient, tag: str) -> Release | None:
    """The published release of a tag, else its draft. Only the list shows drafts."""
    same = []
    for page in count(1):
        nodes = github.get("releases", "list the releases", {"per_page": 100, "page": page})
        same += [
            _release(node) for node in nodes if node["tag_name"].removeprefix("v") == tag.removeprefix("v")
        ]
        if len(nodes) < 100:
            break
    return min(same, key=lambda release: release.draft, default=None)


def create_draft(github: GitHubClient, tag: str, branch: str, body: str) -> Release:
    request = {"tag_name": tag, "target_commitish": branch, "name": tag, "body": body, "draft": True}
    made = github.write(
        "POST", "releases", request, "create the draft release", lambda: find_release(github, tag)
    )
    return made if isinstance(made, Release) else _release(made)


def update_draft(github: GitHubClient, release: Release, body: str) -> None:
    request = {"tag_name": release.tag, "body": body}
    github.write("PATCH", f"releases/{release.id}", request, "update the draft release")
