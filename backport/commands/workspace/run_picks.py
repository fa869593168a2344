"""One run of `plan`, `pick` or `drop`: plan every release, then publish each.

One release's failure does not stop the others.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from backport.commands.workspace import wiring
from backport.commands.workspace.find_targets import fetch_targets, find_targets, warn_about_stray_labels
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import find_selection, load_release, read_ahead
from backport.errors import BackportError, UsageError
from backport.git.writer import GitWriter, PushRefused
from backport.history.releases.branches import Target
from backport.history.releases.labels import NoLabel
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.decision import Reason, ReleasePlan
from backport.picking.plan.planner import Excluded
from backport.picking.plan.resolution import ResolutionConflicts
from backport.picking.plan.superseded import affects_other_changes
from backport.picking.plan.verification import Verifier
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.publish.publisher import publish_locally
from backport.picking.publish.pull_request import PullRequestChanged
from backport.picking.report import PickReport, ReleaseReport, to_item, to_report
from backport.picking.request import ProjectCommands, Request, check_commands
from backport.recorder import WriteRecorder

_MAX_ATTEMPTS = 4  # to plan again when another run pushed first; each lets one more run through


# Is given each finished plan, and may add commits to it.
Finisher = Callable[[Workspace, ReleasePlan], ReleasePlan]


class _Planned(NamedTuple):
    """A plan, with what it takes to make it again."""

    target: Target
    excluded: Excluded
    commands: ProjectCommands
    finish: Finisher | None
    plan: ReleasePlan


def run(
    workspace: Workspace, request: Request, *, publish: bool, finish: Finisher | None = None
) -> PickReport:
    """Plan each requested release. With `publish`, then write the commits and pull requests."""
    check_commands(workspace.config, request)
    targets = find_targets(workspace)
    options = workspace.options
    if request.by_label and not (options.all_releases or options.labels or options.milestone):
        warn_about_stray_labels(workspace, [target.release for target in targets])
    preloaded = read_ahead(workspace, targets, with_requests=request.by_label)
    only = len(targets) == 1
    results = [_try_to_plan(preloaded, target, request, finish, only=only) for target in targets]
    reports = [to_report(each.plan) if isinstance(each, _Planned) else each for each in results]
    if not publish:
        return PickReport(reports, workspace.options, request, published=False)
    if request.strict and any(report.blocked or report.error for report in reports):
        reports[-1].notices.append("Nothing was written, because of --strict.")
        return PickReport(reports, workspace.options, request, published=False)
    for index, result in enumerate(results):
        if isinstance(result, _Planned):
            reports[index] = _publish_with_retries(workspace, request, result)
    return PickReport(reports, workspace.options, request, published=True)


def _try_to_plan(
    workspace: Workspace, target: Target, request: Request, finish: Finisher | None, *, only: bool
) -> _Planned | ReleaseReport:
    """A release's plan, or a report of why it has none. For the `only` release, a usage error is raised."""
    if target.error or not target.branch:
        return _without_branch(target)
    try:
        return _plan_and_choose(workspace, target, request, finish)
    except BackportError as error:
        if only and isinstance(error, UsageError | ResolutionConflicts):
            raise
        return ReleaseReport(target.release, target.branch, target.tip, error=error)


def plan_release(
    workspace: Workspace,
    target: Target,
    request: Request,
    excluded: Excluded,
    commands: ProjectCommands,
    finish: Finisher | None = None,
) -> ReleasePlan:
    """Load a release as it stands now, plan it, and verify the plan if there is a build."""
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
    planner = wiring.make_planner(workspace, release, request, commands)

    def plan_without(broken: Excluded) -> ReleasePlan:
        plan = planner.plan({**excluded, **broken})
        return finish(workspace, plan) if finish else plan

    if not commands.build:
        return plan_without({})
    verifier = Verifier(release, wiring.make_selector(workspace, release), commands.build, request.resolution)
    return verifier.verified_plan(plan_without)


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


def _without_branch(target: Target) -> ReleaseReport:
    if target.error:
        return ReleaseReport(target.release, error=target.error)
    return ReleaseReport(target.release, notices=[f"{', '.join(target.labels)} has no branch yet."])


def _plan_and_choose(
    workspace: Workspace, target: Target, request: Request, finish: Finisher | None
) -> _Planned:
    """Plan a release. With --interactive, leave out what the person unticks, before any command runs."""
    excluded = {}
    if request.choose:
        draft = plan_release(workspace, target, request, {}, ProjectCommands())
        unticked = request.choose(target.release, [to_item(decision) for decision in draft.decisions])
        excluded = {CommitId(sha): Reason.NOT_CHOSEN for sha in unticked}
    commands = wiring.make_project_commands(workspace, target, request)
    plan = plan_release(workspace, target, request, excluded, commands, finish)
    return _Planned(target, excluded, commands, finish, plan)


def _publish(
    workspace: Workspace,
    plan: ReleasePlan,
    request: Request,
    recorder: WriteRecorder,
    outcome: PublishOutcome,
) -> None:
    if workspace.connection and not request.no_push:
        publisher = wiring.make_github_publisher(workspace, plan, request, recorder, outcome)
        publisher.publish(wiring.make_draft_step(workspace, publisher))
        enable_auto_merge = wiring.make_auto_merge_step(workspace, recorder, outcome)
        if enable_auto_merge:
            enable_auto_merge()
        return
    committer = wiring.make_committer(workspace, plan.release, signoff=request.signoff)
    git = GitWriter(workspace.repo, workspace.push_remote, recorder)
    publish_locally(plan, committer, git, wiring.make_work_branches(workspace, plan.release))


def _publish_with_retries(workspace: Workspace, request: Request, planned: _Planned) -> ReleaseReport:
    """Publish a plan. If another run got there first, or a workflow file was refused, plan again."""
    recorder = WriteRecorder(dry_run=workspace.options.dry_run)
    outcome = PublishOutcome()
    failure = None
    try:
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                _publish(workspace, planned.plan, request, recorder, outcome)
                _update_other_answers(workspace, request, planned, recorder)
                break
            except (PullRequestChanged, PushRefused) as error:
                excluded = _excluded_for_retry(error, planned, strict=request.strict)
                if excluded is None or attempt == _MAX_ATTEMPTS:
                    raise
            earlier_notices = [*planned.plan.notices, *outcome.notices]
            planned = _plan_again(workspace, request, planned._replace(excluded=excluded))
            outcome = PublishOutcome(notices=earlier_notices)
            if request.strict and planned.plan.blocked:
                break
    except ResolutionConflicts:
        raise
    except BackportError as error:
        failure = error
    report = to_report(planned.plan, outcome)
    report.writes = recorder.writes
    report.error = failure
    return report


def _update_other_answers(
    workspace: Workspace, request: Request, planned: _Planned, recorder: WriteRecorder
) -> None:
    """A pick can change the answer for its revert or reapplication. Write that now, not in the next run."""
    has_pushed = recorder.writes and workspace.connection and not request.no_push and not recorder.dry_run
    if not has_pushed or request.refs or request.drops or not affects_other_changes(planned.plan):
        return
    request = replace(request, rebuild=False)
    plan = _plan_again(workspace, request, planned).plan
    if not any(branch.state.steps for branch in plan.branches):
        _publish(workspace, plan, request, recorder, PublishOutcome())


def _excluded_for_retry(
    error: PullRequestChanged | PushRefused, planned: _Planned, *, strict: bool
) -> Excluded | None:
    """What the next plan must exclude, or None if planning again would not help."""
    if isinstance(error, PullRequestChanged):
        return planned.excluded
    refused = _workflow_picks(planned.plan) if error.changes_workflow else {}
    if refused.keys() - planned.excluded.keys():
        return None if strict else {**refused, **planned.excluded}
    return planned.excluded if error.branch_moved else None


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


def _plan_again(workspace: Workspace, request: Request, planned: _Planned) -> _Planned:
    target = _fetch_again(workspace, planned.target)
    plan = plan_release(workspace, target, request, planned.excluded, planned.commands, planned.finish)
    return planned._replace(target=target, plan=plan)
