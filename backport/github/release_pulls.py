"""Reads the pull requests that concern one release, in as few requests as possible."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.milestones import Milestone
from backport.github.paging import Listing, read_all, read_page
from backport.model import Pull

# A development branch can be the target of forward-ports, and has too many PRs to read them all.
_MAX_OLDER_PAGES = 20


class Selection(NamedTuple):
    """Which source PRs ask for a release. With labels and a milestone, a PR needs both."""

    labels: Sequence[str] = ()  # any one of them is enough
    milestones: Sequence[Milestone] = ()  # likewise

    @property
    def milestone(self) -> str:
        """The titles of the milestones, for a message."""
        return " or ".join(milestone.title for milestone in self.milestones)


class BranchPulls(NamedTuple):
    """The pull requests against a branch, newest first."""

    open: list[Pull]
    closed: list[Pull]
    merged: list[Pull]
    complete: bool  # false if the oldest closed or merged ones were not read


def read_selected(github: GitHubClient, selection: Selection) -> list[Pull]:
    """The selected PRs, in every state."""
    listings = _listings(selection)
    read_all(github, listings, "list the labelled pull requests")
    return _selected(listings, selection)


def read_open_pulls(github: GitHubClient, branch: str) -> list[Pull]:
    """The open PRs against a branch, newest first."""
    listing = pulls.against(branch, "OPEN")
    read_all(github, [listing], "list the pull requests")
    return listing.items


def read_branch_pulls(
    github: GitHubClient, branch: str, selection: Selection | None = None
) -> tuple[BranchPulls, list[Pull]]:
    """The PRs against a branch, and the selected ones. The lists share their requests."""
    what = "list the pull requests"
    opened = pulls.against(branch, "OPEN")
    closed = pulls.against(branch, "CLOSED")
    merged = pulls.against(branch, "MERGED")
    sources = _listings(selection) if selection else []
    needed_in_full = [*sources, opened]

    for _ in range(1 + _MAX_OLDER_PAGES):
        read_page(github, [*needed_in_full, closed, merged], what)
    read_all(github, needed_in_full, what)

    complete = not closed.more and not merged.more
    selected = _selected(sources, selection) if selection else []
    return BranchPulls(opened.items, closed.items, merged.items, complete), selected


def _listings(selection: Selection) -> list[Listing[Pull]]:
    if selection.milestones:
        return [pulls.in_milestone(milestone.number) for milestone in selection.milestones]
    return [pulls.labelled(selection.labels)]


def _selected(listings: Sequence[Listing[Pull]], selection: Selection) -> list[Pull]:
    """The listed PRs that have one of the labels, each only once."""
    by_number: dict[int, Pull] = {}
    for listing in listings:
        by_number.update((pull.number, pull) for pull in listing.items)
    unique = list(by_number.values())
    if not selection.labels:
        return unique
    return [pull for pull in unique if any(pull.has_label(label) for label in selection.labels)]
