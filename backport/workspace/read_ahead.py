"""Reads the pull requests of several releases together, before each release is loaded."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from backport.errors import HubError, UsageError
from backport.github.overview import Milestone
from backport.github.release_pulls import SharedRead
from backport.releases.targets import Target
from backport.workspace.load import Workspace
from backport.workspace.load_release import existing_labels, milestone_finder, status_labels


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
