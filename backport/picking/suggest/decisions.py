"""Records a person's decision on a suggestion, in the way that the project requests backports."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backport.errors import UsageError
from backport.github.overview import Milestone
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.labels import MilestoneFinder
from backport.history.releases.release import Release
from backport.picking.plan.decision import Candidate, Reason
from backport.versions import line_of, version_key

_NEVER_PICKED = (Reason.CLOSED, Reason.TARGETS_RELEASE)


class RequestMethod(NamedTuple):
    """What to give a pull request, so that `pick` takes it."""

    label: str = ""
    milestone: Milestone | None = None
    rival_milestones: frozenset[str] = frozenset()  # the titles of those that ask for other release branches


@dataclass(frozen=True)
class DecisionWriter:
    """Writes decisions to GitHub. `existing_labels` are all that the repository has."""

    release: Release
    method: RequestMethod
    existing_labels: Sequence[str]
    github: GitHubWriter

    def record(self, accepted: Sequence[Candidate], rejected: Sequence[Candidate]) -> None:
        """Everything is checked before the first write."""
        for candidate in accepted:
            if any(candidate.commit == other.commit and candidate.pr == other.pr for other in rejected):
                raise UsageError(f"{candidate.name} is both accepted and rejected.", "Name it only once.")
            self._check_can_accept(candidate)
        for candidate in rejected:
            if not candidate.pull and candidate.commit not in self.release.source.commits:
                message = f"{candidate.name} is not a source commit that {self.release.branch} lacks."
                raise UsageError(message, "Name the change as `backport suggest` lists it.")
        for candidate in accepted:
            self._accept(candidate)
        for candidate in rejected:
            self._reject(candidate)

    def _check_can_accept(self, candidate: Candidate) -> None:
        pull = candidate.pull
        by_name = f"backport pick {' '.join(candidate.refs)} --release {self.release.name}"
        if not pull:
            raise UsageError(f"{candidate.name} has no pull request to label.", f"Pick it by name: {by_name}")
        obstacle = candidate.obstacle
        if obstacle and obstacle.reason in _NEVER_PICKED:
            raise UsageError(f"{candidate.name} cannot be picked: {obstacle.text}.", "Check the number.")
        if pull.milestone and pull.milestone[1] in self.method.rival_milestones:
            message = f"{candidate.name} is in {pull.milestone[1]}, and a PR can have only one milestone."
            raise UsageError(message, f"Pick it by name: {by_name}")

    def _accept(self, candidate: Candidate) -> None:
        pull = candidate.pull
        if pull is None:
            return
        label, milestone, _ = self.method
        if label and not pull.has_label(label):
            self.github.add_labels(pull.number, [label])
        is_requested = any(each.number == pull.number for each in self.release.requests.pulls)
        if milestone and not is_requested:
            self.github.set_milestone(pull.number, milestone.number, milestone.title)
        for skip_label in self.release.labels.skip_labels_on(pull):
            self.github.remove_label(pull.number, skip_label)

    def _reject(self, candidate: Candidate) -> None:
        """A commit with no PR cannot have a label, so a label is created that has the commit in its name."""
        labels = self.release.labels
        if candidate.pull:
            if not labels.skip_labels_on(candidate.pull):
                self.github.add_labels(candidate.pull.number, [labels.skip])
        elif not labels.skips_commit(candidate.summary().commit, self.existing_labels):
            description = f"Keeps this commit out of {self.release.line}"
            self.github.create_label(labels.skip_for_commit(candidate.summary().commit), description)


def request_method_for(
    selection: Selection, finder: MilestoneFinder, releases_with_branch: Collection[str]
) -> RequestMethod:
    """`selection` is what `pick` selects by. Of several milestones, the next to be released is used."""
    label = selection.labels[0] if selection.labels else ""
    if not selection.milestones:
        return RequestMethod(label)
    still_open = [milestone for milestone in selection.milestones if milestone.is_open]
    if not still_open:
        raise UsageError(f"The milestone {selection.milestone} is closed.", "Open one for the next release.")
    milestone = min(still_open, key=lambda each: version_key(each.title))
    rivals: set[str] = set()
    for name, milestones in finder.read_open().items():
        if name in releases_with_branch or line_of(name) in releases_with_branch:
            rivals.update(each.title for each in milestones if each not in selection.milestones)
    return RequestMethod(label, milestone, frozenset(rivals))
