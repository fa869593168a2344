"""`backport plan`, `pick` and `drop`."""

from collections.abc import Sequence

from backport.config.root import Mode
from backport.options import Options
from backport.picking.report import PickReport
from backport.picking.request import Request
from backport.picking.run import run
from backport.workspace.session import Workspace


def plan(options: Options, request: Request | None = None) -> PickReport:
    """Say what `pick` would do, and why."""
    with Workspace(options) as workspace:
        return run(workspace, request or Request(), publish=False)


def pick(options: Options, request: Request | None = None) -> PickReport:
    """Pick, push, open or update the pull request, and start its CI."""
    with Workspace(options) as workspace:
        return run(workspace, request or Request(), publish=True)


def drop(
    options: Options, refs: Sequence[str], *, mode: Mode | None = None, no_push: bool = False
) -> PickReport:
    """Take picks out of the open pull request, and keep them out."""
    from backport.picking.infer import infer_release

    with Workspace(options) as workspace:
        infer_release(workspace, refs)
        return run(workspace, Request(drops=refs, mode=mode, no_push=no_push), publish=True)
