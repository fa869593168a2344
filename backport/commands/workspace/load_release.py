"""Loads a release: the pull requests that bear on it, and its history. Several can share one read."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from backport.commands.workspace.load import Workspace
from backport.config.patterns import fill
from backport.errors import GitError, HubError, UsageError
from backport.github.release_pulls import BranchPulls, ReleasePullReader, Selection
from backport.history.landings import CommitRange
from backport.history.presence import MergedPulls, Presence
from backport.history.releases.branches import Target
from backport.history.releases.labels import MilestoneFinder, NoLabel, RequestLabelFinder, StatusLabels
from backport.history.releases.release import BackportPulls, Release, Requests
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.text.terminal import FEW, MAX_LISTED
from backport.versions import version_key

if TYPE_CHECKING:
    from backport.history.releases.tag_family import TagFamily

log = logging.getLogger(__name__)


def find_selection(workspace: Workspace, target: Target) -> Selection:
    """The labels and milestone that ask for a release. Raises `NoLabel` if there are none."""
    selection = _selection(workspace, target)
    _warn_about_label_only(workspace, _unheeded_labels(workspace, target, selection), selection)
    return selection


def _selection(workspace: Workspace, target: Target) -> Selection:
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
        return new_label(workspace, release)


def new_label(workspace: Workspace, release: str) -> str:
    """The name for the request label of a release that has none."""
    return fill(workspace.config.label or "release:{release}", release=release)


def _selection_by_milestone(workspace: Workspace, target: Target) -> Selection:
    """The selection when the config has `milestone`. A release with no milestone uses its labels."""
    template = workspace.config.milestone
    finder = milestone_finder(workspace)
    if "{release}" not in template:  # one milestone for all releases, so only labels tell them apart
        return Selection(target.labels, [finder.named(template)])
    if target.labels and not target.milestones:
        return Selection(target.labels)
    milestones = [finder.named(title) for title in target.milestones] or finder.find(target.release)
    if milestones:
        return Selection(milestones=milestones)
    labels = target.labels or existing_labels(workspace, target.release)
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


def _unheeded_labels(workspace: Workspace, target: Target, selection: Selection) -> Selection:
    """The request labels of a release that the config selects by a milestone of its own."""
    if selection.labels or workspace.options.milestone or "{release}" not in workspace.config.milestone:
        return Selection()
    return Selection(target.labels or existing_labels(workspace, target.release))


def _warn_about_label_only(workspace: Workspace, unheeded: Selection, selection: Selection) -> None:
    """Name the merged PRs that have one of the labels, and are left out because they lack the milestone."""
    if not unheeded.labels:
        return
    wanted = {(milestone.number, milestone.title) for milestone in selection.milestones}
    labelled = workspace.require_connection().pulls.read_selected(unheeded)
    left_out = [pull for pull in labelled if pull.state == "MERGED" and pull.milestone not in wanted]
    if left_out:
        log.warning(
            "The config selects by milestone. These PRs have the label %s, but are not in %s: %s.",
            " or ".join(unheeded.labels),
            selection.milestone,
            ", ".join(f"#{pull.number}" for pull in left_out[-MAX_LISTED:]),
        )


def load_release(workspace: Workspace, target: Target, selection: Selection | None = None) -> Release:
    """Load a release whose branch has been fetched. With `selection`, also the PRs that ask for it."""
    names = work_branch_names(workspace, target)
    pulls, requests = _read_pulls(workspace, target, names, selection)
    source = CommitRange(workspace.repo, workspace.source.tip, target.tip, workspace.project)
    trusted = [pull for pull in pulls.merged if pull.trusted]
    merged = MergedPulls(workspace.remote, trusted, list(filter(names.is_ours, trusted)))
    return Release(
        name=target.release,
        line=_line(workspace, target),
        has_own_branch=workspace.naming.of_branch(target.branch) == target.release,
        branch=target.branch,
        tip=target.tip,
        source=source,
        presence=Presence(
            source, target.tip, workspace.project, merged, keeps=workspace.config.conflicts.keeps
        ),
        pulls=pulls,
        requests=requests,
        labels=status_labels(workspace, target),
        work_branch_names=names,
    )


def tag_family(workspace: Workspace, release: str, tip: CommitId, *, like: str = "") -> TagFamily:
    """The tags of a release. With no branch yet, `tip` is the source's. `like` is a tag of the family."""
    from backport.history.releases.tag_family import FamilyChooser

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
    return WorkBranchNames(
        workspace.config.pull_request,
        target.branch,
        _line(workspace, target),
        fork,
        _origin(workspace, target),
    )


def _origin(workspace: Workspace, target: Target) -> str:
    """The source branch, if it is a release that is older than the target."""
    source = workspace.source_name or ""
    default = workspace.connection.overview.default_branch if workspace.connection else ""
    if (
        not workspace.options.source
        or workspace.options.source_repo
        or source in (workspace.config.source, default)
    ):
        return ""
    own = version_key(workspace.naming.of_branch(source) or "")
    other = version_key(workspace.naming.of_branch(target.branch) or "")
    return source if own and (not other or own < other) else ""


def _line(workspace: Workspace, target: Target) -> str:
    return workspace.naming.of_branch(target.branch) or target.release


def _read_pulls(
    workspace: Workspace, target: Target, names: WorkBranchNames, selection: Selection | None
) -> tuple[BackportPulls, Requests]:
    connection = workspace.connection
    if not connection:
        return BackportPulls(None, names, BranchPulls([], [], [], complete=True)), Requests()
    to_read = _with_own_labels(workspace, target, selection) if selection else None
    needed_since = partial(_first_relevant_time, workspace, target)
    found, selected, tracked = connection.pulls.read(target.branch, to_read, needed_since)
    labels = selection.labels if selection else ()
    own_labels = tuple(label for label in labels if not workspace.naming.is_shared_label(label))
    numbers = {pull.number for pull in selected}
    withdrawn = [
        pull for pull in tracked if pull.number not in numbers and not _asks_another_run(workspace, pull)
    ]
    requests = Requests(own_labels, tuple(selected), tuple(withdrawn))
    return BackportPulls(connection.github, names, found), requests


def _asks_another_run(workspace: Workspace, pull: Pull) -> bool:
    """Whether a PR that this run does not select may be requested all the same."""
    options = workspace.options
    has_request = pull.milestone or any(map(workspace.naming.of_label, pull.labels))
    has_request = has_request or any(map(workspace.naming.is_shared_label, pull.labels))
    return pull.base != workspace.source.name or bool(has_request and (options.labels or options.milestone))


def _first_relevant_time(workspace: Workspace, target: Target) -> float:
    """Any PR against a release branch matters. Against the default branch, those since the source left it."""
    if target.branch != workspace.require_connection().overview.default_branch:
        return 0
    branch_point = workspace.repo.merge_base(workspace.source.tip, target.tip)
    return workspace.repo.commit(branch_point).time if branch_point else 0


def _with_own_labels(workspace: Workspace, target: Target, selection: Selection) -> Selection:
    """Once a PR has lost its request label, our picked or forecast label is all that still finds it."""
    config = workspace.config.source_prs
    labels = status_labels(workspace, target)
    if config.comment and not workspace.options.source_repo:
        selection = selection._replace(tracked_label=labels.forecast)
    if selection.labels and config.remove_request_label:
        selection = selection._replace(labels=[*selection.labels, labels.picked])
    return selection


def read_ahead(workspace: Workspace, targets: Sequence[Target], *, with_requests: bool = True) -> Workspace:
    """A workspace in which the first `load_release` of each target needs no request.

    This only saves requests. What it does not foresee, or fails to read, is read when a release is loaded.
    An error is then reported for that release.
    """
    connection = workspace.connection
    targets = [target for target in targets if target.branch and not target.error]
    if not connection or len(targets) <= 1:
        return workspace
    reader = ReleasePullReader(connection.github, connection.source_github)
    selections = []
    try:
        for target in targets if with_requests else ():
            with suppress(UsageError):
                selection = _selection(workspace, target)
                selections.append(_with_own_labels(workspace, target, selection))
                selections.append(_unheeded_labels(workspace, target, selection))
        reader.read_ahead([target.branch for target in targets], selections)
    except HubError:
        return workspace
    return replace(workspace, connection=connection._replace(pulls=reader))


def fetch_open_requests(preloaded: Workspace) -> None:
    """After `read_ahead`: one fetch for the forecasts of all releases."""
    if preloaded.connection:
        pulls = preloaded.connection.pulls.selected_ahead
        if heads := [pull.head_sha for pull in pulls if pull.state == "OPEN"]:
            with suppress(GitError):
                preloaded.source_remote.fetch(commits=heads)
