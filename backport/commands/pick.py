"""`backport plan`, `pick` and `drop`. With --all-releases, the first two also port hotfixes forward."""

from collections.abc import Sequence
from dataclasses import replace

from backport.commands.release.keep_current import keep_changelog_current
from backport.commands.workspace.find_targets import forward_port_options, infer_release
from backport.commands.workspace.load import open_workspace
from backport.commands.workspace.run_picks import run
from backport.config.root import Mode
from backport.errors import BackportError
from backport.options import Options
from backport.picking.build_record import BuildRecord, open_build_record
from backport.picking.report import ForwardPort, PickReport, ReleaseReport
from backport.picking.request import Request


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
        if refs:
            from backport.commands.workspace.directions import swap_for_own_change  # late: `pick` needs none

            workspace = swap_for_own_change(workspace, refs[0], needs_round=True)
        return run(infer_release(workspace, refs), request, publish=True, finish=keep_changelog_current)


def _run_with_forward_ports(options: Options, request: Request, *, publish: bool) -> PickReport:
    """With --all-releases, each release branch that has hotfixes for the source branch gets a further run."""
    with open_build_record(options, request) as record:
        with open_workspace(options) as workspace:
            report = run(workspace, request, publish=publish, finish=keep_changelog_current, record=record)
            was_stopped = publish and not report.published
            if not options.all_releases or not request.by_label or was_stopped:
                return report

            ports = forward_port_options(workspace)
        for port in ports:
            report.releases.append(_forward_port(port, request, record, publish=publish))
        return report


def _forward_port(
    options: Options, request: Request, record: BuildRecord | None, *, publish: bool
) -> ReleaseReport:
    """Each hotfix gets a PR of its own, since one round could not take picks from several branches."""
    request = replace(request, mode="each", rebuild=False, prerequisites_for=(), proposal_for=())
    try:
        with open_workspace(options) as workspace:
            [report] = run(workspace, request, publish=publish, record=record).releases
    except BackportError as error:
        report = ReleaseReport(options.branch or "", options.branch, error=error)
    report.items = [item for item in report.items if not item.pull or item.pull.base == options.source]
    report.forward_port = ForwardPort(options, request)
    return report
