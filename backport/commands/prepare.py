"""`backport prepare`: add the version bump and the changelog to the backport PR."""

from backport.commands.release.prepare import Preparer
from backport.commands.release.reports import PrepareReport, PrepareRequest
from backport.commands.workspace.load import open_workspace
from backport.commands.workspace.run_picks import run
from backport.errors import UsageError
from backport.options import Options
from backport.picking.request import Request


def prepare(options: Options, request: PrepareRequest | None = None) -> PrepareReport:
    """Set the version and write the changelog, in the open round or a new one. It picks nothing."""
    request = request or PrepareRequest()
    if len(options.releases) > 1 or options.all_releases:
        raise UsageError("`prepare` is for one release.", "Give --release once.")
    with open_workspace(options) as workspace:
        preparer = Preparer(request)
        no_picks = Request(takes_nothing=True, mode="batch", no_push=request.no_push, draft=request.draft)
        report = run(workspace, no_picks, publish=True, finish=preparer)
        return PrepareReport(report.releases, options, no_picks, report.published, preparer.result)
