"""`backport ready` and `ship`."""

from dataclasses import replace
from functools import partial

from backport.commands.audit import audit
from backport.commands.release.ready import ReadyChecks
from backport.commands.release.reports import (
    CHECK_NAMES,
    Readiness,
    ReadyReport,
    ReadyRequest,
    ShipReport,
    ShipRequest,
)
from backport.commands.release.ship import AfterShip, Confirm, Shipper, is_published
from backport.commands.release.upcoming import Upcoming, find_upcoming
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release
from backport.errors import BackportError, GitError, UsageError
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import Finding
from backport.options import Options
from backport.recorder import WriteRecorder


def ready(options: Options, request: ReadyRequest | None = None) -> ReadyReport:
    """Say whether each release can be tagged."""
    request = request or ReadyRequest()
    _check(options, request)
    with open_workspace(options) as workspace:
        verdicts = []
        for target in find_targets(workspace):
            if target.branch or target.error:
                verdicts.append(_verdict(_load(workspace, target, request), request))
        return ReadyReport(verdicts, options, request)


def ship(options: Options, request: ShipRequest | None = None, confirm: Confirm | None = None) -> ShipReport:
    """Tag the commit that is ready, and publish its release. `confirm` is asked first, and may say no."""
    request = request or ShipRequest()
    _check(options, request)
    if len(options.releases) > 1 or options.all_releases:
        raise UsageError("`ship` is for one release.", "Give --release once.")
    if options.offline:
        raise UsageError("`ship` checks CI and publishes on GitHub.", "Leave out --offline.")
    with open_workspace(options) as workspace:
        upcoming = _load(workspace, find_targets(workspace)[0], request)
        is_out = upcoming.existing_tag and is_published(upcoming)
        unfinished = None if is_out else _next_version_if_requested(upcoming, replace(request, skip=()))
        if unfinished:
            notice = f"To publish the existing tag {upcoming.tag} instead, give --version {upcoming.version}."
            return ShipReport(unfinished, options, notices=[notice])
        report = ShipReport(_judge(upcoming, request), options)
        if not report.readiness.is_ready:
            return report
        recorder = WriteRecorder(dry_run=options.dry_run)
        shipped = upcoming.at(report.readiness.commit)
        try:
            Shipper(shipped, report, recorder).ship(request.also_tag, confirm)
            if not report.is_declined:
                _follow_up(AfterShip(shipped, report, recorder), request)
        except BackportError as error:
            report.error = error
        report.writes = recorder.writes
        return report


def _check(options: Options, request: ReadyRequest) -> None:
    for name in request.skip:
        if name not in CHECK_NAMES:
            raise UsageError(
                f"--skip {name}: there is no such check.", f"Choose from {', '.join(CHECK_NAMES)}."
            )
    if request.version and (len(options.releases) > 1 or options.all_releases):
        raise UsageError("--version is for one release.", "Give --release once.")


def _load(workspace: Workspace, target: Target, request: ReadyRequest) -> Upcoming:
    if target.error:
        raise target.error
    release = load_release(workspace, target, find_selection_if_any(workspace, target))
    upcoming = find_upcoming(workspace, release, release.tip, request.version)
    tagged = upcoming.existing_tag
    if tagged and not workspace.repo.is_ancestor(tagged.commit, release.tip):
        hint = "A tag is never moved. Give another version with --version."
        raise UsageError(f"{tagged.name} exists, and is not on {release.branch}.", hint)
    if tagged and tagged.commit != release.tip and not request.version and release.has_own_branch:
        hint = f"Cut the next version. To finish shipping this one, give --version {upcoming.version}."
        raise UsageError(f"{release.branch} has commits that came after {tagged.name}.", hint)
    return upcoming


def _verdict(upcoming: Upcoming, request: ReadyRequest) -> Readiness:
    return _next_version_if_requested(upcoming, request) or _judge(upcoming, request)


def _next_version_if_requested(upcoming: Upcoming, request: ReadyRequest) -> Readiness | None:
    """If the tip is tagged and more is asked for, the question is about the next version."""
    following = None if request.version else upcoming.following()
    if not following:
        return None
    verdict = _judge(following, request)
    is_requested = any(check.name == "picks" and check.state == "failed" for check in verdict.checks)
    return verdict if is_requested else None


def _judge(upcoming: Upcoming, request: ReadyRequest) -> Readiness:
    return ReadyChecks(
        upcoming, request, partial(_findings, upcoming.workspace.options, upcoming.release)
    ).run()


def _findings(options: Options, release: Release) -> list[Finding]:
    if not options.branch:
        options = replace(options, releases=[release.name], all_releases=False)
    [result] = audit(replace(options, dry_run=False)).releases
    if result.target.tip != release.tip:
        raise GitError(f"{release.branch} moved while it was being checked.", "Run the command again.")
    return result.findings


def _follow_up(after: AfterShip, request: ShipRequest) -> None:
    if request.next_version:
        after.open_next_version()
    if request.carry_changelog:
        after.carry_changelog()
    if request.notify:
        after.notify_source_pulls()
