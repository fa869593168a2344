"""Finds the hotfixes on release branches whose label asks for a port to the source branch."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from backport.commands.workspace.find_targets import active_branches, find_forward_port_labels
from backport.commands.workspace.load import Workspace
from backport.github.release_pulls import Selection
from backport.history.landings import CommitRange
from backport.history.presence import MergedPulls, Presence
from backport.history.releases.labels import StatusLabels
from backport.model import CommitId
from backport.options import Options
from backport.text import marks
from backport.text.terminal import short_list

log = logging.getLogger(__name__)


def forward_port_options(workspace: Workspace) -> list[Options]:
    """The options of a run for each release branch with a labelled hotfix that is open or not ported.

    Git alone is asked first, because the source branch has too many PRs to read on every run.
    """
    labels = find_forward_port_labels(workspace)
    if not labels:
        return []
    source_name = workspace.source.name
    active = active_branches(workspace)
    merges: dict[str, list[CommitId]] = {}
    elsewhere = []
    to_forecast = set()
    forecast_label = StatusLabels.of(workspace.config, source_name, source_name).forecast
    for pull in workspace.require_connection().pulls.read_selected(Selection([*labels, forecast_label])):
        if pull.base in active and (pull.state == "OPEN" or pull.has_label(forecast_label)):
            to_forecast.add(pull.base)
        if pull.merge_commit and pull.base in active:
            merges.setdefault(pull.base, []).append(pull.merge_commit)
        elif pull.merge_commit and pull.base != source_name and pull.base in workspace.remote.branches:
            elsewhere.append(f"#{pull.number}")
    if elsewhere:
        message = "%s is only for active release branches, so it is ignored on %s."
        log.warning(message, " or ".join(labels), short_list(elsewhere))
    workspace.remote.fetch(merges)
    options = replace(workspace.options, all_releases=False, branch=source_name, labels=labels)
    lacking = [name for name in active if name in merges and _source_lacks_one(workspace, name, merges[name])]
    return [replace(options, source=name) for name in active if name in lacking or name in to_forecast]


def _source_lacks_one(workspace: Workspace, branch: str, merges: Sequence[CommitId]) -> bool:
    """A port whose files still have the markers of a conflict draft is lacking too."""
    repo = workspace.repo
    tip = workspace.source.tip
    own = CommitRange(repo, workspace.remote.branches[branch], tip, workspace.project)
    presence = Presence(own, tip, workspace.project, MergedPulls(workspace.remote, [], []))
    landed = {sha for merge in merges if merge in own.commits for sha in own.merged_by(merge)}
    ports = presence.find(landed)
    if landed - ports.keys():
        return True
    if not workspace.config.conflicts.open_draft:
        return False
    paths = repo.changed_paths([port.evidence.commit for port in ports.values()])
    return any(marks.marked_conflicts(repo.objects.file(repo.tree_of(tip), path) or b"") for path in paths)
