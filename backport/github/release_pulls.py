"""Reads the pull requests that concern releases, in as few requests as possible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backport.github.client import GitHubClient, epoch_seconds, literal
from backport.github.overview import Milestone
from backport.github.paging import Listing, count_and_read, read_all
from backport.github.pulls import BACKPORT_FIELDS, NEWEST_FIRST, SOURCE_FIELDS, parse_pull
from backport.model import Pull

# Closed and merged PRs that are read in any case. Older ones are read only as far as the caller needs them,
# since a development branch, which can be the target of forward-ports, has tens of thousands.
_FIRST_OLDER_PULLS = 2100
_WHAT = "list the pull requests"


class Selection(NamedTuple):
    """Which source PRs ask for a release. With labels and a milestone, a PR needs both."""

    labels: Sequence[str] = ()  # any one of them is enough
    milestones: Sequence[Milestone] = ()  # likewise
    tracked_label: str = ""  # it selects nothing. Its PRs are read in the same request.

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


def read_open_pulls(github: GitHubClient, branches: Sequence[str]) -> dict[str, list[Pull]]:
    """The open PRs against each branch, newest first."""
    listings = {branch: _against(branch, "OPEN") for branch in branches}
    read = count_and_read if len(listings) > 1 else read_all
    read(github, list(listings.values()), _WHAT)
    return {branch: listing.items for branch, listing in listings.items()}


class ReleasePullReader:
    """Reads the PRs against a release branch from `github`, and the selected ones from `source_github`.

    After `read_ahead`, the first `read` of each branch needs no request. A later one asks GitHub again.
    """

    def __init__(self, github: GitHubClient, source_github: GitHubClient) -> None:
        self._github = github
        self._source_github = source_github
        self._by_branch: dict[str, _BranchListings] = {}
        self._labels: set[str] = set()
        self._labelled = _labelled([])  # one list for all labels, since PRs have several
        self._by_milestone: dict[Milestone, Listing[Pull]] = {}
        self._tracked: dict[str, Listing[Pull]] = {}  # by label

    def read_ahead(self, branches: Sequence[str], selections: Sequence[Selection]) -> None:
        """Read the PRs of several releases together. That costs far fewer points than a read for each."""
        labels = list(dict.fromkeys(label for selection in selections for label in selection.labels))
        milestones = [milestone for selection in selections for milestone in selection.milestones]
        self._by_branch = {branch: _BranchListings.of(branch) for branch in branches}
        self._labels = {label.casefold() for label in labels}
        self._labelled = _labelled(labels)
        self._by_milestone = {milestone: _in_milestone(milestone) for milestone in milestones}
        tracked_labels = filter(None, (selection.tracked_label for selection in selections))
        self._tracked = {label: _tracked(label) for label in tracked_labels}
        against = [listing for listings in self._by_branch.values() for listing in listings]
        sources = [*self._by_milestone.values(), *self._tracked.values()]
        if labels:
            sources.append(self._labelled)
        self._read(against, sources, count_and_read)

    def read(
        self, branch: str, selection: Selection | None, needed_since: Callable[[], float]
    ) -> tuple[BranchPulls, list[Pull], list[Pull]]:
        """The PRs against a branch, at least all opened since a time; the selected ones; the tracked ones."""
        is_first = branch in self._by_branch
        against = self._by_branch.pop(branch) if is_first else _BranchListings.of(branch)
        sources = []
        if selection:
            sources = self._listings_for(selection) if is_first else _listings(selection)
        label = selection.tracked_label if selection else ""
        read_before = self._tracked.get(label) if is_first else None
        tracked = [read_before or _tracked(label)] if label else []
        self._read(against, [*sources, *tracked], read_all)
        for listing in (against.closed, against.merged):
            while listing.more and epoch_seconds(listing.items[-1].created) >= needed_since():
                listing.limit = len(listing.items) + 1  # one more page
                listing.read(self._github, _WHAT)
        selected = _selected(sources, selection) if selection else []
        complete = not against.closed.more and not against.merged.more
        pulls = BranchPulls(against.open.items, against.closed.items, against.merged.items, complete)
        return pulls, selected, _selected(tracked, Selection())

    @property
    def selected_ahead(self) -> list[Pull]:
        """The source PRs that `read_ahead` has read."""
        return _selected([self._labelled, *self._by_milestone.values()], Selection())

    def read_selected(self, selection: Selection) -> list[Pull]:
        """The selected PRs, in every state."""
        listings = self._listings_for(selection)
        read_all(self._source_github, listings, _WHAT)
        return _selected(listings, selection)

    def _listings_for(self, selection: Selection) -> list[Listing[Pull]]:
        """The lists that have the selected PRs. They are new, unless they were read ahead."""
        if selection.milestones:
            return [self._by_milestone.get(each) or _in_milestone(each) for each in selection.milestones]
        if selection.labels and self._labels.issuperset(map(str.casefold, selection.labels)):
            return [self._labelled]
        return _listings(selection)

    def _read(
        self,
        against: Sequence[Listing[Pull]],
        sources: Sequence[Listing[Pull]],
        read: Callable[[GitHubClient, Sequence[Listing[Pull]], str], None],
    ) -> None:
        if self._source_github is self._github:
            read(self._github, [*sources, *against], _WHAT)
        else:  # two repositories cannot share a request
            read(self._source_github, sources, _WHAT)
            read(self._github, against, _WHAT)


class _BranchListings(NamedTuple):
    """The lists of the pull requests against a branch."""

    open: Listing[Pull]
    closed: Listing[Pull]
    merged: Listing[Pull]

    @classmethod
    def of(cls, branch: str) -> "_BranchListings":
        closed = _against(branch, "CLOSED")
        merged = _against(branch, "MERGED")
        closed.limit = merged.limit = _FIRST_OLDER_PULLS
        return cls(_against(branch, "OPEN"), closed, merged)


def _labelled(labels: Sequence[str]) -> Listing[Pull]:
    """The PRs with any of these labels. GitHub may list one twice."""
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, f"labels: {literal(list(labels))}")


def _tracked(label: str) -> Listing[Pull]:
    """The PRs with a label, without the costly fields that a pick needs."""
    return Listing("pullRequests", BACKPORT_FIELDS, parse_pull, f"labels: {literal([label])}")


def _against(branch: str, state: str) -> Listing[Pull]:
    arguments = f"baseRefName: {literal(branch)}, states: [{state}], {NEWEST_FIRST}"
    return Listing("pullRequests", BACKPORT_FIELDS, parse_pull, arguments)


def _in_milestone(milestone: Milestone) -> Listing[Pull]:
    return Listing("pullRequests", SOURCE_FIELDS, parse_pull, path=[f"milestone(number: {milestone.number})"])


def _listings(selection: Selection) -> list[Listing[Pull]]:
    return list(map(_in_milestone, selection.milestones)) or [_labelled(selection.labels)]


def _selected(listings: Sequence[Listing[Pull]], selection: Selection) -> list[Pull]:
    """The listed PRs that have one of the labels, each only once."""
    unique = {pull.number: pull for listing in listings for pull in listing.items}.values()
    return [pull for pull in unique if not selection.labels or any(map(pull.has_label, selection.labels))]
