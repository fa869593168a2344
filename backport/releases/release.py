"""One release branch with its pull requests, and the ledger over it."""

from functools import cached_property

from backport.config.template import fill
from backport.github import pulls
from backport.github.paging import Listing, read_all, read_page
from backport.history.commit_range import CommitRange
from backport.history.ledger import Ledger
from backport.model import Pull
from backport.releases.naming import line_of
from backport.releases.targets import Target, release_branches, request_labels
from backport.workspace.session import Workspace

_OLDER_PAGES = 20  # a development branch, as the target of forward-ports, has PRs without end


class Release:
    """Offline it has no pull requests. Online, `labelled` and the branch's own PRs share their requests."""

    def __init__(self, workspace: Workspace, target: Target) -> None:
        self.workspace, self.target = workspace, target
        self.name, self.branch, self.tip = target.release, target.branch, target.tip
        self.source = CommitRange(workspace.repo, workspace.source_tip, target.tip)
        self._listings = {state: pulls.against(self.branch, state) for state in ("OPEN", "CLOSED", "MERGED")}
        self._started = self._read_older = False

    @property
    def line(self) -> str:
        """The release that the branch is named for. Our own labels use it, so `1.24.3` and `1.24` agree."""
        return self.workspace.naming.of_branch(self.branch) or self.name

    def label(self, template: str) -> str:
        return fill(template, release=self.line)

    def skip_labels(self, pull: Pull) -> list[str]:
        """The labels of a source PR that keep it out of this release."""
        names = {self.name, self.line, line_of(self.line) or self.line}
        wanted = {fill(self.workspace.config.skip_label, release=name).casefold() for name in names}
        return [label for label in pull.labels if label.casefold() in wanted]

    @cached_property
    def milestone(self) -> str:
        options = self.workspace.options
        return options.milestone or (
            "" if options.labels else fill(self.workspace.config.milestone, release=self.name)
        )

    @cached_property
    def request_labels(self) -> list[str]:
        by_label = self.workspace.options.labels or self.target.labels or not self.milestone
        return request_labels(self.workspace, self.target) if by_label else []

    @cached_property
    def labelled(self) -> list[Pull]:
        """The source PRs that ask for this release, in every state. With label and milestone, both count."""
        github = self.workspace.source_github
        if not github:
            return []
        labels, picked = self.request_labels, self.workspace.config.source_prs
        if labels and picked.remove_request_label:
            labels = [*labels, self.label(picked.picked_template)]
        listing = pulls.in_milestone(github, self.milestone) if self.milestone else pulls.labelled(labels)
        if github is self.workspace.github:
            self._start(listing)
        read_all(github, [listing], "list the labelled pull requests")
        found = {pull.number: pull for pull in listing.items}.values()
        return [pull for pull in found if not labels or any(map(pull.has_label, labels))]

    def _start(self, *more: Listing[Pull]) -> None:
        if self.workspace.github and not self._started:
            self._started = True
            read_page(self.workspace.github, [*more, *self._listings.values()], "list the pull requests")
            read_all(self.workspace.github, [*more, self._listings["OPEN"]], "list the pull requests")

    def pulls(self, state: str) -> list[Pull]:
        """PRs against the branch, newest first: all OPEN ones; of CLOSED and MERGED, those read so far."""
        self._start()
        return self._listings[state].items

    @property
    def all_read(self) -> bool:
        self._start()
        return not self.workspace.github or not any(listing.more for listing in self._listings.values())

    def read_older(self) -> bool:
        """Read the branch's PRs past the newest hundred. True if there were any."""
        if self.all_read or not self.workspace.github or self._read_older:
            return False
        self._read_older = True
        for _ in range(_OLDER_PAGES):
            read_page(self.workspace.github, list(self._listings.values()), "list older pull requests")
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
            slug=self.workspace.slug,
            upstream=self.workspace.options.source_repo,
            bodies=bodies,
        )

    def ledger_of(self, head: str) -> Ledger:
        """What a branch on top of this one adds."""
        return Ledger(
            self.source,
            head,
            since=self.tip,
            slug=self.workspace.slug,
            upstream=self.workspace.options.source_repo,
        )

    def siblings(self) -> dict[str, str]:
        """The tips of the nearest other release branches, by name."""
        names = list(release_branches(self.workspace))
        at = names.index(self.branch) if self.branch in names else len(names)
        near = [name for name in names[max(0, at - 4) : at + 7] if name != self.branch]
        self.workspace.fetch(near)
        return {name: self.workspace.branches[name] for name in near}
