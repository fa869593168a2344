"""`backport forward`: bring what only a release has to a newer branch."""

from dataclasses import replace

from backport.commands.release.forward_merge import MergeRun
from backport.commands.workspace.directions import Direction, chain_of_releases, named_directions
from backport.commands.workspace.load import open_workspace
from backport.commands.workspace.run_picks import run
from backport.config.root import Mode
from backport.errors import BackportError, UsageError
from backport.options import Options
from backport.picking.report import Forward, ForwardPort, PickReport, ReleaseReport
from backport.picking.request import Method, Request, check_commands


def forward(
    options: Options, request: Request | None = None, *, into: str | None = None, method: Method | None = None
) -> PickReport:
    """Merge or pick a release into the branch `into`. By default the source, as the project does."""
    request = request or Request()
    if options.source_repo:
        raise UsageError("`forward` works within one repository.", "Leave out --source-repo.")
    if options.all_releases and (options.releases or options.branch or into):
        raise UsageError(
            "--all-releases finds the branches itself.", "Leave out --release, --branch and --into."
        )
    with open_workspace(options) as workspace:
        check_commands(workspace.config, request)
        directions = (
            chain_of_releases(workspace) if options.all_releases else named_directions(workspace, into)
        )
        reports = []
        for direction in directions:
            report = _bring_forward(direction, request, method, is_only=len(directions) == 1)
            reports.append(report)
            if (
                options.all_releases
                and (report.work_branch or report.exit_code)
                and direction != directions[-1]
            ):
                report.notices.append(
                    f"Run this again when {direction.into.branch} has it, for the next step."
                )
                break
        return PickReport(reports, options, request, published=True)


def _bring_forward(
    direction: Direction, request: Request, method: Method | None, *, is_only: bool
) -> ReleaseReport:
    origin = direction.origin
    is_chosen = bool(method)
    method = method or direction.usual_method()
    try:
        report = _merge(direction, request) if method == "merge" else _pick(direction, request)
    except BackportError as error:
        if is_only and isinstance(error, UsageError):
            raise
        return ReleaseReport(
            origin.release, origin.branch, error=error, forward=Forward(direction.into.branch, method)
        )
    if not is_chosen and report.forward and report.forward.unsettled:
        report.notices.append("This merges, as the project did before. `--method pick` takes single changes.")
    return report


def _merge(direction: Direction, request: Request) -> ReleaseReport:
    if request.with_prerequisites or request.prerequisites_for or request.proposal_for:
        raise UsageError(
            "A merge takes all changes at once.", "For remedies of single changes, use --method pick."
        )
    merge = MergeRun(direction, request)
    merge.plan()
    return merge.publish()


def _pick(direction: Direction, request: Request) -> ReleaseReport:
    """Always in one PR. If the config has another mode, the commands that follow must say so."""
    mode: Mode | None = None if direction.workspace.config.mode == "batch" else "batch"
    workspace = replace(direction.swapped, own_work=direction.own_work)
    [report] = run(workspace, replace(request, mode="batch", takes_own_work=True), publish=True).releases
    return replace(
        report,
        release=direction.origin.release,
        branch=direction.origin.branch,
        forward=Forward(direction.into.branch, "pick"),
        forward_port=ForwardPort(direction.swapped.options, replace(request, mode=mode)),
    )
