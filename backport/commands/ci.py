"""`backport ci`: show the checks of backport PRs, and rerun what failed or never started."""

import time
from collections.abc import Callable, Iterator, Sequence

from backport.ci.poller import CiPoller
from backport.ci.report import CiReport, PullReport
from backport.ci.request import CiRequest
from backport.commands.workspace.find_targets import (
    active_branches,
    find_forward_port_labels,
    find_targets,
    require_targets,
)
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import work_branch_names
from backport.commands.workspace.wiring import load_poller
from backport.errors import Exit, UsageError
from backport.github.pulls import from_head
from backport.github.release_pulls import read_open_pulls
from backport.history.messages.references import names_repository, parse_ref
from backport.history.releases.branches import Target
from backport.history.releases.work_branch_names import INTO, WorkBranchNames
from backport.model import Pull
from backport.options import Options
from backport.recorder import WriteRecorder

_PAUSE = 15  # seconds for each pull request: 480 requests an hour at most, of a workflow's 1,000


def ci(
    options: Options, request: CiRequest | None = None, on_poll: Callable[[CiReport], None] | None = None
) -> CiReport:
    """Show the checks, and start what failed or never started. `on_poll` sees each report of a watch."""
    request = request or CiRequest()
    if options.offline:
        raise UsageError("`ci` reads checks from GitHub.", "Leave out --offline.")
    with open_workspace(options, needs_history=False) as workspace:
        connection = workspace.require_connection()
        request.check(workspace.config.ci)
        if request.pulls:
            numbers = _named_pulls(connection.github.slug, request.pulls)
        else:
            numbers = _open_backports(workspace)
        poller = load_poller(workspace, WriteRecorder(dry_run=options.dry_run), request)
        report = CiReport(poller.poll(numbers), options.dry_run)
        if request.watch and not report.dry_run:  # a dry run starts nothing that could end
            _watch(poller, report, request, on_poll)
        return report


def _watch(
    poller: CiPoller, report: CiReport, request: CiRequest, on_poll: Callable[[CiReport], None] | None
) -> None:
    """Keep the report up to date until no pull request is pending, or the time is up."""
    deadline = time.monotonic() + request.timeout * 60
    pause = request.interval or max(2, len(report.pulls)) * _PAUSE
    while any(map(_is_pending, report.pulls)):
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            report.timed_out = True
            return
        if on_poll:
            on_poll(report)
        time.sleep(min(pause, remaining))
        report.pulls = [poller.poll_again(pull) if _is_pending(pull) else pull for pull in report.pulls]


def _is_pending(pull: PullReport) -> bool:
    return pull.exit_code == Exit.PENDING


def _named_pulls(slug: str, refs: Sequence[str]) -> list[int]:
    numbers = []
    for text in refs:
        ref = parse_ref(text)
        if not ref.number or (ref.place and not names_repository(ref.place, slug)):
            raise UsageError(f"{text} is not a pull request of {slug}.", "Give its number or its URL.")
        numbers.append(ref.number)
    return list(dict.fromkeys(numbers))


def _open_backports(workspace: Workspace) -> list[int]:
    """Our open PRs against the releases, and those that `forward` opened from them."""
    if workspace.options.all_releases:
        targets = [target for target in find_targets(workspace) if target.branch]
        targets += _forward_port_targets(workspace)
        origins = active_branches(workspace)
    else:
        targets = require_targets(workspace)
        origins = [target.branch for target in targets]
    open_pulls = read_open_pulls(workspace.require_connection().github, [target.branch for target in targets])
    numbers = set(_open_forward_pulls(workspace, origins))
    for target in targets:
        names = work_branch_names(workspace, target)
        numbers.update(pull.number for pull in open_pulls[target.branch] if _is_ours(pull, names))
    return sorted(numbers)


def _is_ours(pull: Pull, names: WorkBranchNames) -> bool:
    return names.is_ours(pull) or names.is_our_merge(pull)


def _open_forward_pulls(workspace: Workspace, origins: Sequence[str]) -> Iterator[int]:
    github = workspace.require_connection().github
    for head in workspace.push_remote.pushed_branches:
        if any(origin + INTO in head for origin in origins):
            for pull in from_head(github, head):
                names = work_branch_names(workspace, workspace.target_of(pull.base))
                is_from_there = (names.origin_of_round(head) or names.origin_of_merge(head)) in origins
                if pull.state == "OPEN" and is_from_there and _is_ours(pull, names):
                    yield pull.number


def _forward_port_targets(workspace: Workspace) -> list[Target]:
    """The source branch, if a forward-port may be open. It has too many PRs to read them on every run."""
    source = workspace.source_name
    if not source:
        return []
    target = Target(source, source)
    names = work_branch_names(workspace, target)
    has_work_branch = any(map(names.is_work_branch, workspace.push_remote.pushed_branches))
    return [target] if has_work_branch and find_forward_port_labels(workspace) else []
