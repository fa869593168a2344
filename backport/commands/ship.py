"""`backport ready` and `ship`."""

import time
from collections.abc import Sequence
from dataclasses import replace

from backport.commands.release.after_ship import AfterShip
from backport.commands.release.ready import ReadyChecks
from backport.commands.release.reports import (
    CHECK_NAMES,
    Readiness,
    ReadyReport,
    ReadyRequest,
    ShipReport,
    ShipRequest,
)
from backport.commands.release.ship import Confirm, Shipper, is_published, is_unfinished
from backport.commands.release.upcoming import Upcoming, find_upcoming
from backport.commands.workspace.directions import Direction
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release
from backport.errors import BackportError, NeedsPerson, UsageError
from backport.git.merge import Merger
from backport.git.objects import format_commit
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import CommitId, Pull
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.text.command_line import backport_command, for_release
from backport.text.terminal import short_list


def ready(options: Options, request: ReadyRequest | None = None) -> ReadyReport:
    """Say whether each release can be tagged."""
    request = request or ReadyRequest()
    _check(options, request)
    with open_workspace(options) as workspace:
        verdicts = []
        for target in find_targets(workspace):
            if target.branch or target.error:
                upcoming, pending = _load(workspace, target, request)
                verdict = None if pending else _next_version_if_requested(upcoming, request)
                verdicts.append(verdict or ReadyChecks(upcoming, request, pending).run())
        return ReadyReport(verdicts, options, request)


def ship(options: Options, request: ShipRequest | None = None, confirm: Confirm | None = None) -> ShipReport:
    """Tag the commit that is ready, and publish its release. `confirm` is asked first, and may say no."""
    request = request or ShipRequest()
    _check(options, request)
    if len(options.releases) > 1 or options.all_releases:
        raise UsageError("`ship` is for one release.", "Give --release once.")
    if request.pending:
        raise UsageError("`ship` tags only what is merged.", "Leave out --pending.")
    if options.offline:
        raise UsageError("`ship` checks CI and publishes on GitHub.", "Leave out --offline.")
    with open_workspace(options) as workspace:
        upcoming, _ = _load(workspace, find_targets(workspace)[0], request)
        notices = []
        previous = upcoming.family.last_before(str(upcoming.version))
        if not upcoming.existing_tag and previous and is_unfinished(workspace, previous.name):
            notices.append(f"{previous.name} had no published release. Run `ship` again for {upcoming.tag}.")
            upcoming = find_upcoming(workspace, upcoming.release, previous.commit, previous.version)
            request = replace(request, also_tag=())
        elif upcoming.existing_tag and not is_published(workspace, upcoming.tag):
            is_ours = is_unfinished(workspace, upcoming.tag)
            if not is_ours and (following := _next_version_if_requested(upcoming, replace(request, skip=()))):
                notice = (
                    f"To publish the existing tag {upcoming.tag} instead, give --version {upcoming.version}."
                )
                return ShipReport(following, options, notices=[notice])
        report = ShipReport(ReadyChecks(upcoming, request).run(), options, notices=notices)
        if not report.readiness.is_ready:
            return report
        recorder = WriteRecorder(dry_run=options.dry_run)
        shipped = upcoming.at(report.readiness.commit)
        try:
            Shipper(shipped, report, recorder).ship(request, confirm)
            if not report.is_declined and not report.is_draft:
                _follow_up(AfterShip(shipped, report, recorder), request)
                report.next_command = _forward_command(workspace, shipped.release)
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
    if request.pending and options.offline:
        raise UsageError("--pending needs GitHub.", "Leave out --offline.")
    if request.version and (len(options.releases) > 1 or options.all_releases):
        raise UsageError("--version is for one release.", "Give --release once.")


def _load(workspace: Workspace, target: Target, request: ReadyRequest) -> tuple[Upcoming, list[Pull]]:
    """The version to judge, and the open PRs that it is taken to have."""
    if target.error:
        raise target.error
    selection = find_selection_if_any(workspace, target)
    release = load_release(workspace, target, selection)
    pending = release.pulls.fetch_ready(workspace.remote) if request.pending else []
    if pending:
        release = load_release(workspace, replace(target, tip=_as_if_merged(release, pending)), selection)
    upcoming = find_upcoming(workspace, release, release.tip, request.version)
    tagged = upcoming.existing_tag
    if tagged and not workspace.repo.is_ancestor(tagged.commit, release.tip):
        hint = "A tag is never moved. Give another version with --version."
        raise UsageError(f"{tagged.name} exists, and is not on {release.branch}.", hint)
    if tagged and tagged.commit != release.tip and not request.version and release.has_own_branch:
        hint = f"Cut the next version. To finish shipping this one, give --version {upcoming.version}."
        raise UsageError(f"{release.branch} has commits that came after {tagged.name}.", hint)
    return upcoming, pending


def _as_if_merged(release: Release, pulls: Sequence[Pull]) -> CommitId:
    """A commit that merges these PRs into the branch. No ref points to it."""
    repo = release.repo
    tip = repo.commit(release.tip)
    merger = Merger(repo, tip.tree)
    for pull in pulls:
        base = repo.merge_base(tip.sha, pull.head_sha) or tip.sha
        merge = merger.merge(repo.tree_of(base), tip.tree, repo.tree_of(pull.head_sha))
        if not merge.clean:
            paths = short_list([conflict.path for conflict in merge.conflicts])
            raise NeedsPerson(
                f"#{pull.number} cannot be merged: it conflicts in {paths}.", "Update it, and run again."
            )
        signature = f"backport <> {int(time.time())} +0000"
        message = f"Merge pull request #{pull.number} from {pull.head}\n\n{pull.title}\n"
        text = format_commit(merge.tree, [tip.sha, pull.head_sha], signature, signature, message)
        tip = repo.commit(repo.objects.write_commit(text))
    return tip.sha


def _next_version_if_requested(upcoming: Upcoming, request: ReadyRequest) -> Readiness | None:
    """If the tip is tagged and more is asked for, the question is about the next version."""
    following = None if request.version else upcoming.following()
    if not following:
        return None
    verdict = ReadyChecks(following, request).run()
    is_requested = any(check.name == "picks" and check.state == "failed" for check in verdict.checks)
    return verdict if is_requested else None


def _forward_command(workspace: Workspace, release: Release) -> str | None:
    """The step after a release, in a project that brings its releases forward."""
    if workspace.options.source_repo or workspace.repo.is_ancestor(release.tip, workspace.source.tip):
        return None
    source = Target(workspace.source.name, *workspace.source)
    into = next(iter(workspace.find_neighbours(release).newer), source)
    if not Direction(workspace, Target(release.name, release.branch, release.tip), into).is_habit():
        return None
    options = replace(for_release(workspace.options, release.name), labels=(), milestone=None)
    return backport_command("forward", options=options, flags={"--into": into is not source and into.branch})


def _follow_up(after: AfterShip, request: ShipRequest) -> None:
    if request.next_version:
        after.open_next_version()
    if request.carry_changelog:
        after.carry_changelog()
    if request.notify:
        after.notify_source_pulls()
