"""Lists the changes that nobody has decided on, and records a decision as the project requests backports."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from backport.config.patterns import matches
from backport.errors import UsageError
from backport.git.refs import RefStore
from backport.github.overview import Milestone
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.landings import is_branch_merge
from backport.history.releases.labels import MilestoneFinder
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Reason
from backport.picking.plan.drafts import mark_drafted
from backport.picking.plan.select import MAX_CHANGES, Selector, in_source_order
from backport.picking.plan.standing import Exclusions, mark_present, mark_queued_elsewhere
from backport.picking.suggest.suggestion import SuggestRequest
from backport.versions import line_of, version_key

_NEVER_PICKED = (Reason.CLOSED, Reason.TARGETS_RELEASE)

_DEFAULT_CHANGES = 1000  # the newest, unless the request says where to start


def find_undecided(
    release: Release,
    selector: Selector,
    remote: RefStore,
    request: SuggestRequest,
    start: CommitId | None,
    is_rejected: Callable[[Candidate], bool],
) -> tuple[list[Candidate], list[str]]:
    """The changes, oldest first, and a notice if older ones were not looked at. `start` is that of --from."""
    landings = _landings(release, request, start)
    limit = MAX_CHANGES if start or request.since else _DEFAULT_CHANGES
    notices = []
    if len(landings) > limit:
        notices.append(
            f"Only the newest {limit:,} of {len(landings):,} changes were ranked. "
            "Choose others with --from, --since and --until."
        )
    whole = selector.whole_changes(landings[-limit:]).values()
    requested = {pull.number for pull in release.requests.pulls}
    candidates = [
        candidate
        for candidate in in_source_order(release.source, whole)
        if candidate.commits and candidate.pr not in requested and _has_label(candidate, request)
    ]
    decisions = mark_present(release, [candidate for candidate in candidates if not is_rejected(candidate)])
    decisions = mark_queued_elsewhere(release, remote, decisions)
    decisions = mark_drafted(release, Exclusions(release).mark(decisions))
    still_open = [each for each in decisions if each.is_pending or each.reason is Reason.NOT_APPROVED]
    return [decision.candidate for decision in still_open], notices


def _landings(release: Release, request: SuggestRequest, start: CommitId | None) -> list[CommitId]:
    """The commits on the source's first-parent line that pass the filters by date and path, oldest first."""
    source = release.source
    landings = [sha for sha in source.commits if source.landing(sha) == sha]
    landings = [sha for sha in landings if not is_branch_merge(source.commits[sha])]
    if start:
        after_start = release.repo.reachable([source.tip], exclude=start)
        landings = [sha for sha in landings if sha in after_start]
    landings = [sha for sha in landings if _is_within_dates(source.commits[sha].time, request)]
    if not request.paths:
        return landings
    globs = list(request.paths)
    changes = release.repo.changes(landings)
    return [sha for sha in landings if any(matches(globs, file.path) for file in changes[sha])]


def _is_within_dates(time: int, request: SuggestRequest) -> bool:
    day = datetime.fromtimestamp(time, UTC).date()
    return (request.since or day) <= day <= (request.until or day)


def _has_label(candidate: Candidate, request: SuggestRequest) -> bool:
    if not request.with_labels:
        return True
    return candidate.pull is not None and any(map(candidate.pull.has_label, request.with_labels))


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
