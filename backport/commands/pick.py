"""`backport plan`, `pick` and `drop`. With --all-releases, the first two also port hotfixes forward."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from backport.commands.release.keep_current import keep_changelog_current
from backport.commands.workspace.find_targets import active_branches, find_forward_port_labels, infer_release
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.run_picks import run
from backport.config.root import Mode
from backport.errors import BackportError
from backport.github.release_pulls import Selection, read_selected
from backport.history.landings import CommitRange
from backport.history.presence import MergedPulls, Presence
from backport.model import CommitId
from backport.options import Options
from backport.picking.report import ForwardPort, PickReport, ReleaseReport
from backport.picking.request import Request
from backport.text import marks
from backport.text.terminal import short_list

log = logging.getLogger(__name__)


def plan(options: Options, request: Request | None = None) -> PickReport:
    """Say what `pick` would do, and why."""
    return _run_with_forward_ports(options, request or Request(), publish=False)


def pick(options: Options, request: Request | None = None) -> PickReport:
    """Pick, push, open or update the pull request, and start its CI."""
    return _run_with_forward_ports(options, request or Request(), publish=True)


def drop(
    options: Options, refs: Sequence[str], *, mode: Mode | None = None, no_push: bool = False
) -> PickReport:
    """Take picks out of the open pull request, and keep them out."""
    with open_workspace(options) as workspace:
        request = Request(drops=refs, mode=mode, no_push=no_push)
        return run(infer_release(workspace, refs), request, publish=True, finish=keep_changelog_current)


def _run_with_forward_ports(options: Options, request: Request, *, publish: bool) -> PickReport:
    """With --all-releases, each release branch that has hotfixes for the source branch gets a further run."""
    with open_workspace(options) as workspace:
        report = run(workspace, request, publish=publish, finish=keep_changelog_current)
        was_stopped = publish and not report.published
        if not options.all_releases or not request.by_label or was_stopped:
            return report
        ports = forward_port_options(workspace)
    for port in ports:
        report.releases.append(_forward_port(port, request, publish=publish))
    return report


def _forward_port(options: Options, request: Request, *, publish: bool) -> ReleaseReport:
    """Each hotfix gets a PR of its own, since one round could not take picks from several branches."""
    request = replace(request, mode="each", rebuild=False, prerequisites_for=(), proposal_for=())
    try:
        with open_workspace(options) as workspace:
            [report] = run(workspace, request, publish=publish).releases
    except BackportError as error:
        report = ReleaseReport(options.branch or "", options.branch, error=error)
    report.items = [item for item in report.items if not item.pull or item.pull.base == options.source]
    report.forward_port = ForwardPort(options, request)
    return report


def forward_port_options(workspace: Workspace) -> list[Options]:
    """The options of a run for each release branch with a labelled hotfix that the source branch lacks.

    Git alone is asked first, because the source branch has too many PRs to read on every run.
    """
    labels = find_forward_port_labels(workspace)
    if not labels:
        return []
    source_name = workspace.source.name
    active = active_branches(workspace)
    merges: dict[str, list[CommitId]] = {}
    elsewhere = []
    for pull in read_selected(workspace.require_connection().github, Selection(labels)):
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
    return [replace(options, source=name) for name in lacking]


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
