"""One release branch with its pull requests, and the ledger over it."""

from functools import cached_property

from backport.config.template import fill
from backport.history.ledger import Ledger
from backport.history.source import Source
from backport.hub import pulls
from backport.hub.paging import Listing, read_all, read_page
from backport.model import Pull
from backport.workspace.naming import line_of
from backport.workspace.session import Workspace
from backport.workspace.targets import Target, release_branches, request_labels

_OLDER_PAGES = 20  # a development branch, as the target of forward-ports, has PRs without end


class Release:
    """Offline it has no pull requests. Online, `labelled` and the branch's own PRs share their requests."""

    def __init__(self, space: Workspace, target: Target) -> None:
        self.space, self.target = space, target
        self.name, self.branch, self.tip = target.release, target.branch, target.tip
        self.source = Source(space.repo, space.source_tip, target.tip)
        self._listings = {state: pulls.against(self.branch, state) for state in ("OPEN", "CLOSED", "MERGED")}
        self._started = self._read_older = False

    @property
    def line(self) -> str:
        """The release that the branch is named for. Our own labels use it, so `1.24.3` and `1.24` agree."""
        return self.space.naming.of_branch(self.branch) or self.name

    def label(self, template: str) -> str:
        return fill(template, release=self.line)

    def skip_labels(self, pull: Pull) -> list[str]:
        """The labels of a source PR that keep it out of this release."""
        names = {self.name, self.line, line_of(self.line) or self.line}
        wanted = {fill(self.space.config.skip_label, release=name).casefold() for name in names}
        return [label for label in pull.labels if label.casefold() in wanted]

    @cached_property
    def milestone(self) -> str:
        options = self.space.options
        return options.milestone or (
            "" if options.labels else fill(self.space.config.milestone, release=self.name)
        )

    @cached_property
    def request_labels(self) -> list[str]:
        by_label = self.space.options.labels or self.target.labels or not self.milestone
        return request_labels(self.space, self.target) if by_label else []

    @cached_property
    def labelled(self) -> list[Pull]:
        """The source PRs that ask for this release, in every state. With label and milestone, both count."""
        hub = self.space.source_hub
        if not hub:
            return []
        labels, picked = self.request_labels, self.space.config.source_prs
        if labels and picked.remove_request_label:
            labels = [*labels, self.label(picked.picked_template)]
        listing = pulls.in_milestone(hub, self.milestone) if self.milestone else pulls.labelled(labels)
        if hub is self.space.hub:
            self._start(listing)
        read_all(hub, [listing], "list the labelled pull requests")
        found = {pull.number: pull for pull in listing.items}.values()
        return [pull for pull in found if not labels or any(map(pull.has_label, labels))]

    def _start(self, *more: Listing[Pull]) -> None:
        if self.space.hub and not self._started:
            self._started = True
            read_page(self.space.hub, [*more, *self._listings.values()], "list the pull requests")
            read_all(self.space.hub, [*more, self._listings["OPEN"]], "list the pull requests")

    def pulls(self, state: str) -> list[Pull]:
        """PRs against the branch, newest first: all OPEN ones; of CLOSED and MERGED, those read so far."""
        self._start()
        return self._listings[state].items

    @property
    def all_read(self) -> bool:
        self._start()
        return not self.space.hub or not any(listing.more for listing in self._listings.values())

    def read_older(self) -> bool:
        """Read the branch's PRs past the newest hundred. True if there were any."""
        if self.all_read or not self.space.hub or self._read_older:
            return False
        self._read_older = True
        for _ in range(_OLDER_PAGES):
            read_page(self.space.hub, list(self._listings.values()), "list older pull requests")
        self.__dict__.pop("ledger", None)
        return True

    @cached_property
    def ledger(self) -> Ledger:
        bodies = {
            pull.merge_commit: pull.body
            for pull in self.pulls("MERGED")
            if pull.merge_commit and pull.trusted
        }
        return Ledger(
            self.source,
            self.tip,
            slug=self.space.slug,
            upstream=self.space.options.source_repo,
            bodies=bodies,
        )

    def ledger_of(self, head: str) -> Ledger:
        """What a branch on top of this one adds."""
        return Ledger(
            self.source, head, since=self.tip, slug=self.space.slug, upstream=self.space.options.source_repo
        )

    def siblings(self) -> dict[str, str]:
        """The tips of the nearest other release branches, by name."""
        names = list(release_branches(self.space))
        at = names.index(self.branch) if self.branch in names else len(names)
        near = [name for name in names[max(0, at - 4) : at + 7] if name != self.branch]
        self.space.fetch(near)
        return {name: self.space.branches[name] for name in near}
