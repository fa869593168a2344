"""Reads the pull requests that concern releases, in as few requests as possible."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.github.client import GitHubClient, literal
from backport.github.overview import Milestone
from backport.github.paging import Listing, count_items, read_all
from backport.github.pulls import BACKPORT_FIELDS, NEWEST_FIRST, SOURCE_FIELDS, parse_pull
from backport.model import Pull

# A development branch can be the target of forward-ports, and has too many PRs to read them all.
_MAX_OLDER_PULLS = 2100
_WHAT = "list the pull requests"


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
    return read_open_pulls_by_branch(github, [branch])[branch]


def read_open_pulls_by_branch(github: GitHubClient, branches: Sequence[str]) -> dict[str, list[Pull]]:
    """The open PRs against each branch, newest first."""
    listings = {branch: _against(branch, "OPEN") for branch in branches}
    if len(listings) > 1:
        count_items(github, list(listings.values()), _WHAT)
    read_all(github, list(listings.values()), _WHAT)
    return {branch: listing.items for branch, listing in listings.items()}


def read_branch_pulls(
    github: GitHubClient, branch: str, selection: Selection | None = None
) -> tuple[BranchPulls, list[Pull]]:
    """The PRs against a branch, and the selected ones. The lists share their requests."""
    against = _BranchListings.of(branch)
    sources = _listings(selection) if selection else []
    read_all(github, [*sources, *against], _WHAT)
    selected = _selected(sources, selection) if selection else []
    return against.result(), selected


class SharedRead:
    """The PRs of several releases, read together. That costs far fewer points than a read for each.

    Each branch's PRs are given out once, so a release that is loaded again gets them from GitHub.
    """

    def __init__(
        self, branches: Sequence[str], labels: Sequence[str], milestones: Sequence[Milestone]
    ) -> None:
        """Prepare to read the PRs against these branches, and those with any of the labels or milestones."""
        self._by_branch = {branch: _BranchListings.of(branch) for branch in branches}
        self._labels = {label.casefold() for label in labels}
        self._labelled = _labelled(list(dict.fromkeys(labels)))  # one list, since PRs have several labels
        self._by_milestone = {milestone: _in_milestone(milestone) for milestone in milestones}

    def read(self, github: GitHubClient, source_github: GitHubClient) -> None:
        sources = list(self._by_milestone.values())
        if self._labels:
            sources.append(self._labelled)
        listings: list[Listing[Pull]] = []
        for against in self._by_branch.values():
            listings += against
        if source_github is github:
            listings += sources
        else:  # two repositories cannot share a request
            _count_and_read(source_github, sources)
        _count_and_read(github, listings)

    def selected(self, selection: Selection) -> list[Pull] | None:
        """The selected PRs. None if they were not part of this read."""
        if selection.milestones:
            if not self._by_milestone.keys() >= set(selection.milestones):
                return None
            return _selected([self._by_milestone[each] for each in selection.milestones], selection)
        if not selection.labels or not self._labels >= {label.casefold() for label in selection.labels}:
            return None
        return _selected([self._labelled], selection)

    def take(self, branch: str, selection: Selection | None) -> tuple[BranchPulls, list[Pull]] | None:
        """What `read_branch_pulls` would give. None if it was not part of this read, or was taken before."""
        against = self._by_branch.pop(branch, None)
        selected = self.selected(selection) if selection else []
        if against is None or selected is None:
            return None
        return against.result(), selected


class _BranchListings(NamedTuple):
    """The lists of the pull requests against a branch."""

    open: Listing[Pull]
    closed: Listing[Pull]
    merged: Listing[Pull]

    @classmethod
    def of(cls, branch: str) -> "_BranchListings":
        closed = _against(branch, "CLOSED")
        merged = _against(branch, "MERGED")
        closed.limit = merged.limit = _MAX_OLDER_PULLS
        return cls(_against(branch, "OPEN"), closed, merged)

    def result(self) -> BranchPulls:
        complete = not self.closed.more and not self.merged.more
        return BranchPulls(self.open.items, self.closed.items, self.merged.items, complete)


def _labelled(labels: Sequence[str]) -> Listing[Pull]:
    """The PRs with any of these labels. GitHub may list one twice."""
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, f"labels: {literal(list(labels))}")


def _against(branch: str, state: str) -> Listing[Pull]:
    arguments = f"baseRefName: {literal(branch)}, states: [{state}], {NEWEST_FIRST}"
    return Listing("pullRequests", BACKPORT_FIELDS, parse_pull, arguments)


def _in_milestone(milestone: Milestone) -> Listing[Pull]:
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, path=[f"milestone(number: {milestone.number})"])


def _count_and_read(github: GitHubClient, listings: Sequence[Listing[Pull]]) -> None:
    count_items(github, listings, _WHAT)
    read_all(github, listings, _WHAT)


def _listings(selection: Selection) -> list[Listing[Pull]]:
    return list(map(_in_milestone, selection.milestones)) or [_labelled(selection.labels)]


def _selected(listings: Sequence[Listing[Pull]], selection: Selection) -> list[Pull]:
    """The listed PRs that have one of the labels, each only once."""
    unique = {pull.number: pull for listing in listings for pull in listing.items}.values()
    return [pull for pull in unique if not selection.labels or any(map(pull.has_label, selection.labels))]
