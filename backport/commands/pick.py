"""`backport plan`, `pick` and `drop`."""

from collections.abc import Sequence

from backport.config.root import Mode
from backport.options import Options
from backport.picking.report import PickReport
from backport.picking.request import Request
from backport.picking.run import run
from backport.shipping.keep_current import keep_changelog_current
from backport.workspace.find_targets import infer_release
from backport.workspace.load import open_workspace


def plan(options: Options, request: Request | None = None) -> PickReport:
    """Say what `pick` would do, and why."""
    with open_workspace(options) as workspace:
        return run(workspace, request or Request(), publish=False, finish=keep_changelog_current)


def pick(options: Options, request: Request | None = None) -> PickReport:
    """Pick, push, open or update the pull request, and start its CI."""
    with open_workspace(options) as workspace:
        return run(workspace, request or Request(), publish=True, finish=keep_changelog_current)


def drop(
    options: Options, refs: Sequence[str], *, mode: Mode | None = None, no_push: bool = False
) -> PickReport:
    """Take picks out of the open pull request, and keep them out."""
    with open_workspace(options) as workspace:
        request = Request(drops=refs, mode=mode, no_push=no_push)
        return run(infer_release(workspace, refs), request, publish=True, finish=keep_changelog_current)
