"""The pull requests that bear on one release, read in as few requests as possible."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.paging import Listing, read_all, read_page
from backport.model import Pull

_MAX_OLDER_PAGES = 20  # a development branch, as the target of forward-ports, has PRs without end


class Selection(NamedTuple):
    """Which source PRs ask for a release. With labels and a milestone, a PR needs both."""

    labels: Sequence[str] = ()  # any one of them is enough
    milestone: str = ""


class BranchPulls(NamedTuple):
    """The pull requests against a branch, newest first."""

    open: list[Pull]
    closed: list[Pull]
    merged: list[Pull]
    complete: bool  # false if the oldest closed or merged ones were not read


def read_selected(github: GitHubClient, selection: Selection) -> list[Pull]:
    """The selected PRs, in every state."""
    listing = _listing(github, selection)
    read_all(github, [listing], "list the labelled pull requests")
    return _selected(listing.items, selection)


def read_open_pulls(github: GitHubClient, branch: str) -> list[Pull]:
    """The open PRs against a branch, newest first."""
    listing = pulls.against(branch, "OPEN")
    read_all(github, [listing], "list the pull requests")
    return listing.items


def read_branch_pulls(
    github: GitHubClient, branch: str, selection: Selection | None = None
) -> tuple[BranchPulls, list[Pull]]:
    """The PRs against a branch, and the selected ones. The lists share their requests."""
    opened, closed, merged = (pulls.against(branch, state) for state in ("OPEN", "CLOSED", "MERGED"))
    selected = [_listing(github, selection)] if selection else []
    for _ in range(1 + _MAX_OLDER_PAGES):
        read_page(github, [*selected, opened, closed, merged], "list the pull requests")
    read_all(github, [*selected, opened], "list the pull requests")
    found = BranchPulls(opened.items, closed.items, merged.items, not closed.more and not merged.more)
    return found, _selected(selected[0].items, selection) if selection else []


def _listing(github: GitHubClient, selection: Selection) -> Listing[Pull]:
    if selection.milestone:
        return pulls.in_milestone(github, selection.milestone)
    return pulls.labelled(selection.labels)


def _selected(found: list[Pull], selection: Selection) -> list[Pull]:
    unique = {pull.number: pull for pull in found}.values()
    return [pull for pull in unique if not selection.labels or any(map(pull.has_label, selection.labels))]
