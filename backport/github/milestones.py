"""Reads a repository's milestones."""

from typing import NamedTuple

from backport.github.client import GitHubClient
from backport.github.paging import Listing, read_all
from backport.model import Json


class Milestone(NamedTuple):
    """A milestone, as GitHub reports it."""

    number: int
    title: str
    is_open: bool


def read_milestones(github: GitHubClient) -> list[Milestone]:
    """All milestones, open and closed."""
    listing = Listing("milestones", "number title state", _parse_milestone)
    read_all(github, [listing], "list the milestones")
    return listing.items


def _parse_milestone(node: Json) -> Milestone:
    return Milestone(node["number"], node["title"], node["state"] == "OPEN")
