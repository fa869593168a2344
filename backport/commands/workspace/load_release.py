"""Loads a release: the pull requests that bear on it, and its history. Several can share one read."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from backport.commands.workspace.load import Workspace
from backport.config.patterns import fill
from backport.errors import HubError, UsageError
from backport.github import release_pulls
from backport.github.overview import Milestone
from backport.github.release_pulls import BranchPulls, Selection, SharedRead
from backport.history.landings import CommitRange
from backport.history.presence import MergedPulls, Presence
from backport.history.releases.branches import Target
from backport.history.releases.labels import MilestoneFinder, NoLabel, RequestLabelFinder, StatusLabels
from backport.history.releases.release import BackportPulls, Release, Requests
from backport.history.releases.tag_family import FamilyChooser, TagFamily
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.text.terminal import FEW, MAX_LISTED

log = logging.getLogger(__name__)


def find_selection(workspace: Workspace, target: Target) -> Selection:
    """The labels and milestone that ask for a release. Raises `NoLabel` if there are none."""
    options = workspace.options
    if not workspace.connection:
        hint = "Name the PRs or commits, or use --from-file."
        raise UsageError("--offline cannot see labels or milestones.", hint)
    if options.labels or options.milestone:
        labels = label_finder(workspace).check(options.labels, target.release)
        milestones = [milestone_finder(workspace).named(options.milestone)] if options.milestone else []
        return Selection(labels, milestones)
    if workspace.config.milestone:
        return _selection_by_milestone(workspace, target)
    shared = workspace.naming.shared_labels(target.release, target.branch)
    try:
        return Selection([*(target.labels or label_finder(workspace).find(target.release)), *shared])
    except NoLabel:
        if not shared:
            raise
        return Selection(shared)


def find_selection_if_any(workspace: Workspace, target: Target) -> Selection | None:
    """Like `find_selection`, for a command that can do without labels unless the user named some."""
    options = workspace.options
    if options.offline and not (options.labels or options.milestone):
        return None
    try:
        return find_selection(workspace, target)
    except NoLabel:
        if options.labels:
            raise
        return None


def request_label(workspace: Workspace, release: str) -> str:
    """The label with which to ask for a release. It need not exist yet."""
    try:
        return label_finder(workspace).find(release)[0]
    except NoLabel:
        return fill(workspace.config.label or "release:{release}", release=release)


def _selection_by_milestone(workspace: Workspace, target: Target) -> Selection:
    """The selection when the config has `milestone`. A release with no milestone uses its labels."""
    template = workspace.config.milestone
    finder = milestone_finder(workspace)
    if "{release}" not in template:  # one milestone for all releases, so only labels tell them apart
        return Selection(target.labels, [finder.named(template)])
    if target.labels and not target.milestones:
        return Selection(target.labels)
    labels = target.labels or existing_labels(workspace, target.release)
    milestones = [finder.named(title) for title in target.milestones] or finder.find(target.release)
    if milestones:
        _warn_about_label_only(workspace, Selection(labels, milestones))
        return Selection(milestones=milestones)
    if labels:
        return Selection(labels)
    return Selection(milestones=[finder.named(fill(template, release=target.release))])


def existing_labels(workspace: Workspace, release: str) -> list[str]:
    """A release's request labels, or none if they are missing or ambiguous."""
    finder = label_finder(workspace)
    try:
        return finder.check(finder.find(release), release)
    except UsageError:
        return []


def _warn_about_label_only(workspace: Workspace, selection: Selection) -> None:
    """Name the merged PRs that have one of the labels, and are left out because they lack the milestone."""
    if not selection.labels:
        return
    wanted = {(milestone.number, milestone.title) for milestone in selection.milestones}
    github = workspace.require_connection().source_github
    by_label = Selection(selection.labels)
    labelled = workspace.shared_read.selected(by_label) if workspace.shared_read else None
    if labelled is None:
        labelled = release_pulls.read_selected(github, by_label)
    left_out = []
    for pull in labelled:
        if pull.state == "MERGED" and pull.milestone not in wanted:
            left_out.append(f"#{pull.number}")
    if left_out:
        log.warning(
            "The config selects by milestone. These PRs have the label %s, but are not in %s: %s.",
            " or ".join(selection.labels),
            selection.milestone,
            ", ".join(left_out[-MAX_LISTED:]),
        )


def load_release(workspace: Workspace, target: Target, selection: Selection | None = None) -> Release:
    """Load a release whose branch has been fetched. With `selection`, also the PRs that ask for it."""
    line = _line(workspace, target)
    labels = status_labels(workspace, target)
    names = work_branch_names(workspace, target)
    pulls, requests = _read_pulls(workspace, target.branch, names, selection, labels)
    source = CommitRange(workspace.repo, workspace.source.tip, target.tip, workspace.project)
    merged = MergedPulls(workspace.remote, _trusted(pulls.merged), _trusted(pulls.our_merged))
    return Release(
        name=target.release,
        line=line,
        has_own_branch=workspace.naming.of_branch(target.branch) == target.release,
        branch=target.branch,
        tip=target.tip,
        source=source,
        presence=Presence(
            source, target.tip, workspace.project, merged, keeps=workspace.config.conflicts.keeps
        ),
        pulls=pulls,
        requests=requests,
        labels=labels,
        work_branch_names=names,
    )


def tag_family(workspace: Workspace, release: str, tip: CommitId, *, like: str = "") -> TagFamily:
    """The tags of a release. With no branch yet, `tip` is the source's. `like` is a tag of the family."""
    chooser = FamilyChooser(workspace.remote.tags, workspace.config.tag, workspace.config.branch)
    family = chooser.by_history(workspace.repo, release, tip, like)
    if family.rivals:
        log.warning(
            "Release %s uses tags like %s, but %s would fit too. "
            'Settle it in the config, as in: tag = "%s{version}"',
            release,
            family.tags[-1].name,
            ", ".join(family.rivals[:FEW]),
            family.tags[-1].prefix,
        )
    return family


def label_finder(workspace: Workspace) -> RequestLabelFinder:
    overview = workspace.require_connection().source_overview
    return RequestLabelFinder(overview, workspace.naming, workspace.config, workspace.release_branches)


def milestone_finder(workspace: Workspace) -> MilestoneFinder:
    overview = workspace.require_connection().source_overview
    return MilestoneFinder(overview, workspace.config.milestone, workspace.release_branches)


def status_labels(workspace: Workspace, target: Target) -> StatusLabels:
    return StatusLabels.of(workspace.config, target.release, _line(workspace, target))


def work_branch_names(workspace: Workspace, target: Target) -> WorkBranchNames:
    fork = workspace.connection.fork if workspace.connection else ""
    return WorkBranchNames(workspace.config.pull_request, target.branch, _line(workspace, target), fork)


def _line(workspace: Workspace, target: Target) -> str:
    return workspace.naming.of_branch(target.branch) or target.release


def _read_pulls(
    workspace: Workspace,
    branch: str,
    names: WorkBranchNames,
    selection: Selection | None,
    labels: StatusLabels,
) -> tuple[BackportPulls, Requests]:
    connection = workspace.connection
    if not connection:
        return BackportPulls(None, names, BranchPulls([], [], [], complete=True)), Requests()
    request_labels = tuple(selection.labels) if selection else ()
    if selection and request_labels and workspace.config.source_prs.remove_request_label:
        # Once a PR is picked, its picked label is all that still finds it.
        selection = selection._replace(labels=[*request_labels, labels.picked])
    already_read = workspace.shared_read.take(branch, selection) if workspace.shared_read else None
    if already_read:
        found, selected = already_read
    elif selection and workspace.options.source_repo:  # two repositories cannot share a request
        selected = release_pulls.read_selected(connection.source_github, selection)
        found, _ = release_pulls.read_branch_pulls(connection.github, branch)
    else:
        found, selected = release_pulls.read_branch_pulls(connection.github, branch, selection)
    own_labels = tuple(label for label in request_labels if not workspace.naming.is_shared_label(label))
    return BackportPulls(connection.github, names, found), Requests(own_labels, tuple(selected))


def _trusted(pulls: list[Pull]) -> list[Pull]:
    return [pull for pull in pulls if pull.trusted]


def read_ahead(workspace: Workspace, targets: Sequence[Target], *, with_requests: bool = True) -> Workspace:
    """A workspace in which the first `load_release` of each target needs no request.

    This only saves requests. What it does not foresee, or fails to read, is read when a release is loaded.
    An error is then reported for that release.
    """
    connection = workspace.connection
    targets = [target for target in targets if target.branch and not target.error]
    if not connection or len(targets) <= 1:
        return workspace
    labels: list[str] = []
    milestones: list[Milestone] = []
    try:
        if with_requests:
            for target in targets:
                labels += _labels_for(workspace, target)
                with suppress(UsageError):
                    milestones += _milestones_for(workspace, target)
        shared_read = SharedRead([target.branch for target in targets], labels, milestones)
        shared_read.read(connection.github, connection.source_github)
    except HubError:
        return workspace
    return replace(workspace, shared_read=shared_read)


def _labels_for(workspace: Workspace, target: Target) -> list[str]:
    labels = list(workspace.options.labels or target.labels or existing_labels(workspace, target.release))
    if not workspace.options.labels:
        labels += workspace.naming.shared_labels(target.release, target.branch)
    if labels and workspace.config.source_prs.remove_request_label:
        labels.append(status_labels(workspace, target).picked)
    return labels


def _milestones_for(workspace: Workspace, target: Target) -> list[Milestone]:
    finder = milestone_finder(workspace)
    template = workspace.config.milestone
    if workspace.options.milestone:
        return [finder.named(workspace.options.milestone)]
    if not template or workspace.options.labels:
        return []
    if "{release}" not in template:
        return [finder.named(template)]
    if target.labels or target.milestones:
        return [finder.named(title) for title in target.milestones]
    return finder.find(target.release)
