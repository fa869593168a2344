"""Reads what every online command first needs to know about the repository."""

from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from backport.github.client import GitHubClient, literal
from backport.github.paging import Listing, read_all
from backport.model import Json


class Milestone(NamedTuple):
    """A milestone, as GitHub reports it."""

    number: int
    title: str
    is_open: bool


@dataclass
class Overview:
    """The repository's default branch and labels, and the token's account."""

    github: GitHubClient
    default_branch: str
    viewer: str  # the token's account, without "[bot]"
    permission: str | None  # such as "WRITE"; None for an app's token
    known_labels: list[str]  # the first page, and those that the searches found; all after `read_all_labels`
    has_searched: bool  # for the labels of the releases that the user named
    _labels: Listing[str]
    _milestones: Listing[Milestone]

    def read_milestones(self) -> list[Milestone]:
        """The repository's milestones. Only the first call makes requests."""
        return self._milestones.read(self.github, "list the milestones")

    def read_all_labels(self) -> list[str]:
        """Read the rest of the repository's labels, and return all. Only the first call makes requests."""
        labels = self._labels.read(self.github, "list the labels")
        self.known_labels = list(dict.fromkeys([*labels, *self.known_labels]))
        return self.known_labels


def read_overview(github: GitHubClient, searches: list[str]) -> Overview:
    """Read the overview in one request. `searches` are parts of the label names to look for.

    If the repository was renamed, this also updates `github.slug`.
    """
    labels = _label_listing()
    search_by_alias = {f"search{index}": _label_listing(text) for index, text in enumerate(searches)}
    fields = ["nameWithOwner viewerPermission defaultBranchRef { name }", labels.next_page_field()]
    for alias, search in search_by_alias.items():
        fields.append(f"{alias}: {search.next_page_field()}")
    document = f"query {{ viewer {{ login }} {github.repository_field(' '.join(fields))} }}"
    data = github.graphql(lambda _: document, f"show {github.slug}")

    repository = data["repository"]
    github.slug = repository["nameWithOwner"]
    labels.add_page(repository["labels"])
    for alias, search in search_by_alias.items():
        search.add_page(repository[alias])
    read_all(github, list(search_by_alias.values()), "list the labels")
    known_labels = [label for listing in (labels, *search_by_alias.values()) for label in listing.items]
    default_branch = repository["defaultBranchRef"] or {}  # null for an empty repository
    return Overview(
        github,
        default_branch=default_branch.get("name", "main"),
        viewer=data["viewer"]["login"].removesuffix("[bot]"),
        permission=repository["viewerPermission"],
        known_labels=list(dict.fromkeys(known_labels)),
        has_searched=bool(searches),
        _labels=labels,
        _milestones=Listing("milestones", "number title state", _parse_milestone),
    )


def _label_listing(search: str | None = None) -> Listing[str]:
    return Listing(
        "labels", "name", itemgetter("name"), "" if search is None else f"query: {literal(search)}"
    )


def _parse_milestone(node: Json) -> Milestone:
    return Milestone(node["number"], node["title"], node["state"] == "OPEN")
