"""`backport ci`."""

import time
from collections.abc import Callable, Sequence

from backport.ci.poller import CiPoller
from backport.ci.report import CiReport
from backport.ci.request import CiRequest
from backport.errors import Exit, UsageError
from backport.github.client import GitHubClient
from backport.options import Options
from backport.picking.lanes import Lanes
from backport.picking.refs import parse_ref
from backport.recorder import WriteRecorder
from backport.releases.release import Release
from backport.releases.targets import find_targets
from backport.workspace.session import Workspace

_PAUSE = 15  # seconds for each pull request: 480 requests an hour at most, of a workflow's 1,000


def ci(
    options: Options, request: CiRequest | None = None, on_poll: Callable[[CiReport], None] | None = None
) -> CiReport:
    """Show the checks, and start what failed or never started. `on_poll` sees each report of a watch."""
    request = request or CiRequest()
    if options.offline:
        raise UsageError("`ci` reads checks from GitHub.", "Leave out --offline.")
    with Workspace(options) as workspace:
        assert workspace.github
        request.check(workspace.config.ci)
        numbers = _named(workspace.github, request.pulls) if request.pulls else _open_backports(workspace)
        recorder = WriteRecorder(dry_run=options.dry_run)
        as_app = workspace.overview.permission is None
        poller = CiPoller(workspace.github, workspace.config.ci, request, recorder, as_app=as_app)
        report = CiReport(poller.poll(numbers), options.dry_run)
        deadline = time.monotonic() + request.timeout * 60
        pause = request.interval or max(2, len(numbers)) * _PAUSE
        while (
            request.watch and not options.dry_run and any(p.exit_code == Exit.PENDING for p in report.pulls)
        ):
            if (left := deadline - time.monotonic()) <= 0:
                report.timed_out = True
                break
            if on_poll:
                on_poll(report)
            time.sleep(min(pause, left))
            report.pulls = [poller.poll_again(p) if p.exit_code == Exit.PENDING else p for p in report.pulls]
        return report


def _named(github: GitHubClient, refs: Sequence[str]) -> list[int]:
    numbers = []
    for text in refs:
        ref = parse_ref(text)
        if not ref.number or ref.place.lower() not in (
            "",
            github.slug.lower(),
            github.slug.lower().split("/")[0],
        ):
            raise UsageError(f"{text} is no pull request of {github.slug}.", "Give its number or its URL.")
        numbers.append(ref.number)
    return list(dict.fromkeys(numbers))


def _open_backports(workspace: Workspace) -> list[int]:
    targets = find_targets(workspace)
    if error := next(
        (target.error for target in targets if target.error and not workspace.options.all_releases), None
    ):
        raise error
    lanes = (Lanes(Release(workspace, target)) for target in targets if target.branch and not target.error)
    return sorted(pull.number for each in lanes for pull in each.ours("OPEN"))
