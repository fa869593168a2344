"""One run of `plan`, `pick` or `drop`: plan every release, then publish each.

One release's failure does not stop the others.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from backport.commands.workspace import wiring
from backport.commands.workspace.find_targets import fetch_targets, find_targets, warn_about_stray_labels
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import (
    fetch_open_requests,
    find_selection,
    load_release,
    read_ahead,
)
from backport.errors import BackportError, UsageError
from backport.git.writer import GitWriter, PushRefused
from backport.history.releases.branches import Target
from backport.history.releases.labels import NoLabel
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.branch_planner import ResolutionConflicts
from backport.picking.plan.decision import ConflictDetails, Reason, ReleasePlan
from backport.picking.plan.forecast import with_forecasts
from backport.picking.plan.job import PickJob, ProjectCommands
from backport.picking.plan.planner import Excluded, make_plan
from backport.picking.plan.superseded import affects_other_changes
from backport.picking.publish.publication import PublishOutcome
from backport.picking.publish.publisher import publish_locally, publish_to_github
from backport.picking.publish.pull_request import PullRequestChanged
from backport.picking.report import NextPick, PickReport, ReleaseReport, to_item, to_report
from backport.picking.request import Request, check_commands
from backport.recorder import MAX_ATTEMPTS, WriteRecorder

if TYPE_CHECKING:
    from backport.picking.build_record import BuildRecord

log = logging.getLogger(__name__)

# Is given each finished plan, and may add commits to it.
Finisher = Callable[[Workspace, ReleasePlan], ReleasePlan]


def run(
    workspace: Workspace,
    request: Request,
    *,
    publish: bool,
    finish: Finisher | None = None,
    record: BuildRecord | None = None,
    tries_remedies: bool = True,
) -> PickReport:
    """Plan each requested release. With `publish`, then write the commits and pull requests.

    With `tries_remedies`, a release with conflicts also gets the command that settles what can be settled.
    """
    check_commands(workspace.config, request)
    targets = find_targets(workspace)
    options = workspace.options
    if request.by_label and not (options.all_releases or options.labels or options.milestone):
        warn_about_stray_labels(workspace, [target.release for target in targets])
    preloaded = read_ahead(workspace, targets, with_requests=request.by_label)
    fetch_open_requests(preloaded)
    runs = [_ReleaseRun(workspace, target, request, finish, record) for target in targets]
    reports = [each.try_to_plan(preloaded, is_only=len(runs) == 1) for each in runs]
    if publish and request.strict and any(report.blocked or report.error for report in reports):
        reports[-1].notices.append("Nothing was written, because of --strict.")
        publish = False
    if publish:
        reports = [each.publish() or report for each, report in zip(runs, reports, strict=True)]
    for each, report in zip(runs, reports, strict=True):
        if tries_remedies and not report.error:
            report.next_pick = each.find_next_pick()
    return PickReport(reports, options, request, published=publish)


def load_job(workspace: Workspace, target: Target, request: Request, commands: ProjectCommands) -> PickJob:
    """Load a release as it stands now."""
    selection = None
    if request.by_label:
        try:
            selection = find_selection(workspace, target)
        except NoLabel:
            if not request.also_labels:
                raise
    release = load_release(workspace, target, selection)
    if _lacks_a_merge(release):  # it may have been merged after the branches were listed
        latest = _fetch_again(workspace, target)
        if latest.tip != target.tip:
            release = load_release(workspace, latest, selection)
    return wiring.make_job(workspace, release, request, commands)


def plan_requests(workspace: Workspace, release: Release) -> ReleasePlan:
    """What a plain `pick` would do, with the forecasts for open PRs."""
    job = wiring.make_job(workspace, release, Request(), ProjectCommands())
    return with_forecasts(job, make_plan(job, {}), workspace.source_remote)


class _Planned(NamedTuple):
    job: PickJob
    plan: ReleasePlan


class _ReleaseRun:
    """One release's part of the run. It keeps what it takes to make the plan again."""

    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        request: Request,
        finish: Finisher | None,
        record: BuildRecord | None,
    ) -> None:
        self._workspace = workspace
        self._target = target
        self._request = request
        self._finish = finish
        self._record_to_save = record if request.save_builds else None
        self._commands = wiring.make_project_commands(workspace, target, request, record)
        self._recorder = WriteRecorder(dry_run=workspace.options.dry_run)
        self._pushes = bool(workspace.connection) and not request.no_push
        self._excluded: Excluded = {}
        self._planned: _Planned | None = None

    def try_to_plan(self, preloaded: Workspace, *, is_only: bool) -> ReleaseReport:
        """The report of the plan, or of why there is none. For the only release, a usage error is raised."""
        target = self._target
        if target.error:
            return ReleaseReport(target.release, error=target.error)
        if not target.branch:
            return ReleaseReport(target.release, notices=[f"{', '.join(target.labels)} has no branch yet."])
        try:
            if choose := self._request.choose:  # leave out what the person unticks, before any command runs
                draft = make_plan(load_job(preloaded, target, self._request, ProjectCommands()), {})
                unticked = choose(target.release, [to_item(decision) for decision in draft.decisions])
                self._excluded = {CommitId(sha): Reason.NOT_CHOSEN for sha in unticked}
            self._planned = self._plan(preloaded, self._request)
            if self._record_to_save:
                self._build_fallbacks(self._planned)
        except BackportError as error:
            if self._record_to_save:
                self._record_to_save.add_error(target.release, error)
            if is_only and isinstance(error, UsageError | ResolutionConflicts):
                raise
            return ReleaseReport(target.release, target.branch, target.tip, error=error)
        return to_report(self._planned.plan)

    def publish(self) -> ReleaseReport | None:
        """Publish the plan, if there is one. Plan again if that may help against a refusal."""
        planned = self._planned
        if not planned:
            return None
        outcome = PublishOutcome()
        failure = None
        try:
            for retries in count():  # each lets one more rival run through
                try:
                    self._write(planned, outcome)
                    self._update_other_answers(planned.plan)
                    break
                except (PullRequestChanged, PushRefused) as error:
                    if retries == MAX_ATTEMPTS or not self._prepare_retry(error, planned.plan):
                        raise
                earlier_notices = [*planned.plan.notices, *outcome.notices]
                planned = self._plan_again(self._request)
                outcome = PublishOutcome(notices=earlier_notices)
                if self._request.strict and to_report(planned.plan).blocked:
                    break
        except ResolutionConflicts:
            raise
        except BackportError as error:
            failure = error
        self._planned = planned
        return replace(to_report(planned.plan, outcome), writes=self._recorder.writes, error=failure)

    def find_next_pick(self) -> NextPick | None:
        """Plan the `pick` that would follow this run, from the state in which this run leaves things."""
        if not self._planned or self._request.takes_nothing or not self._planned.plan.has_conflicts:
            return None
        from backport.picking.next_pick import find_next_pick, following_request, has_remedies

        job, plan = self._planned
        if not has_remedies(plan):
            return None
        has_written = bool(self._recorder.writes) and not self._recorder.dry_run
        request = following_request(self._request, plan, is_published=has_written)
        explained = _explanations(plan)
        refused = {sha: why for sha, why in self._excluded.items() if why is Reason.CHANGES_WORKFLOW}

        def plan_for(request: Request) -> ReleasePlan:
            trial = self._verified_plan(replace(job, request=request, explained=explained), refused)
            explained.extend(_explanations(trial))
            return trial

        try:
            if has_written or request.by_label != self._request.by_label:
                target = _fetch_again(self._workspace, self._target) if self._pushes else self._target
                job = load_job(self._workspace, target, request, self._commands)
            return find_next_pick(plan, request, plan_for)
        except BackportError as error:  # the run itself has succeeded
            log.warning("The remedies could not be tried together. %s", error.message)
            return None

    def _plan(self, workspace: Workspace, request: Request) -> _Planned:
        job = load_job(workspace, self._target, request, self._commands)
        plan = self._verified_plan(job, self._excluded)
        return _Planned(job, with_forecasts(job, plan, workspace.source_remote))

    def _verified_plan(self, job: PickJob, excluded: Excluded) -> ReleasePlan:
        """Plan the release, and verify the plan if there is a build."""

        def plan_without(job: PickJob, broken: Excluded) -> ReleasePlan:
            plan = make_plan(job, {**excluded, **broken})
            return self._finish(self._workspace, plan) if self._finish else plan

        build = job.commands.build
        if not build:
            return plan_without(job, {})
        from backport.picking.plan.verification import Verifier

        return Verifier(job, build).verified_plan(plan_without)

    def _build_fallbacks(self, planned: _Planned) -> None:
        """Also build what the job that pushes will plan, if its token may not change workflows."""
        job, plan = planned
        excluded = self._excluded
        while not (refused := _workflow_picks(plan)).keys() <= excluded.keys():
            excluded = {**refused, **excluded}
            plan = self._verified_plan(job, excluded)

    def _plan_again(self, request: Request) -> _Planned:
        self._target = _fetch_again(self._workspace, self._target)
        return self._plan(self._workspace, request)

    def _write(self, planned: _Planned, outcome: PublishOutcome) -> None:
        workspace = self._workspace
        job, plan = planned
        if self._pushes:
            publish_to_github(wiring.make_publication(workspace, job, plan, self._recorder, outcome))
            wiring.turn_off_auto_merge(workspace, plan, self._recorder, outcome)
            wiring.turn_on_auto_merge(workspace, self._recorder, outcome)
        else:
            committer = wiring.make_committer(workspace, job.release, signoff=job.request.signoff)
            publish_locally(job, plan, committer, GitWriter(job.repo, workspace.push_remote, self._recorder))

    def _update_other_answers(self, plan: ReleasePlan) -> None:
        """A pick can change the answer for its revert or reapplication. Write that now, not next time."""
        has_pushed = self._pushes and self._recorder.writes and not self._recorder.dry_run
        if not has_pushed or self._request.refs or self._request.drops or not affects_other_changes(plan):
            return
        again = self._plan_again(replace(self._request, rebuild=False))
        if not any(branch.state.steps for branch in again.plan.branches):
            self._write(again, PublishOutcome())

    def _prepare_retry(self, error: PullRequestChanged | PushRefused, plan: ReleasePlan) -> bool:
        """Exclude the picks that the token may not push. Returns whether planning again can help."""
        if isinstance(error, PullRequestChanged):
            return True
        refused = _workflow_picks(plan) if error.changes_workflow else {}
        if refused.keys() <= self._excluded.keys():
            return error.branch_moved
        self._excluded = {**refused, **self._excluded}
        return not self._request.strict


def _explanations(plan: ReleasePlan) -> list[ConflictDetails]:
    return [each.conflict for each in plan.decisions if each.conflict and each.status == "conflict"]


def _lacks_a_merge(release: Release) -> bool:
    """Whether GitHub knows a merged PR whose commit is not among the release's own."""
    merges = {pull.merge_commit for pull in release.pulls.merged if pull.merge_commit}
    return bool(merges) and not merges <= release.repo.reachable([release.tip], exclude=release.source.tip)


def _fetch_again(workspace: Workspace, target: Target) -> Target:
    """The target with the tip that its branch has now."""
    for remote in {workspace.remote, workspace.push_remote}:
        remote.refresh()
    [latest] = fetch_targets(workspace, [target])
    return latest


def _workflow_picks(plan: ReleasePlan) -> dict[CommitId, Reason]:
    """The picked commits that change a workflow file."""
    picked = []
    for branch in plan.branches:
        picked += [step.commit.sha for step in branch.state.steps if step.kind == "pick"]
    refused = {}
    for sha, files in plan.release.repo.changes(picked).items():
        if any(file.path.startswith(".github/workflows/") for file in files):
            refused[sha] = Reason.CHANGES_WORKFLOW
    return refused
