"""One run over every release: plan all, then publish each. One's failure does not stop the others."""

from functools import partial

from backport.errors import BackportError, UsageError
from backport.git.remote import PushRefused
from backport.picking.job import Job
from backport.picking.report import PickReport, ReleaseReport
from backport.picking.request import Request
from backport.picking.resolution import ResolutionConflicts
from backport.releases.targets import Target, find_targets
from backport.workspace.session import Workspace

_TRIES = 4
_WORKFLOW = (
    "it changes a workflow file, which this token may not push; "
    "use a personal access token or a GitHub App's token with the workflows permission"
)


def run(workspace: Workspace, request: Request, *, publish: bool) -> PickReport:
    targets = find_targets(workspace)
    planned = [
        _plan(workspace, target, request, alone=len(targets) == 1, publish=publish) for target in targets
    ]
    reports = [each.report if isinstance(each, Job) else each for each in planned]
    if publish and request.strict and any(report.blocked or report.error for report in reports):
        publish = False
        reports[-1].notices.append("Nothing was written, because of --strict.")
    if publish:
        reports = [_publish(each) if isinstance(each, Job) else each for each in planned]
    return PickReport(reports, workspace.options, request, publish)


def _plan(
    workspace: Workspace, target: Target, request: Request, *, alone: bool, publish: bool
) -> Job | ReleaseReport:
    if target.error or not target.branch:
        notices = [] if target.error else [f"{', '.join(target.labels)} has no branch yet."]
        return ReleaseReport(target.release, notices=notices, error=target.error)
    try:
        job = Job(workspace, target, request).plan(
            will_write=publish and not (request.no_push or workspace.options.dry_run)
        )
        if request.choose and (unticked := request.choose(target.release, job.report.items)):
            job = Job(
                workspace, target, request, dict.fromkeys(unticked, ("it was not chosen", False))
            ).plan()
    except BackportError as error:
        if alone and isinstance(error, UsageError | ResolutionConflicts):
            raise
        return ReleaseReport(target.release, target.branch, target.tip, error=error)
    return job


def _publish(job: Job) -> ReleaseReport:
    """Where another run got there first, or the push was refused over a workflow file, plan again."""
    from backport.picking.publish import Overtaken

    for tries_left in reversed(range(_TRIES)):
        try:
            try:
                _write(job)
                break
            except (Overtaken, PushRefused) as error:
                barred = (
                    _workflow_picks(job) if isinstance(error, PushRefused) and error.over_workflow else {}
                )
                if not tries_left or not (barred or isinstance(error, Overtaken) or error.moved):
                    raise
                if barred and job.request.strict:
                    raise
                job = _plan_again(job, barred)
                if job.request.strict and job.report.blocked:
                    break
        except ResolutionConflicts:
            raise
        except BackportError as error:
            job.report.error = error
            break
    return job.report


def _plan_again(job: Job, barred: dict[str, tuple[str, bool]]) -> Job:
    workspace, target = job.workspace, job.release.target
    for remote in {workspace.remote, workspace.remotes.push}:
        remote.forget()
    workspace.remote.fetch([target.branch])
    target.tip = workspace.branches[target.branch]
    again = Job(workspace, target, job.request, job.barred | barred).plan()
    again.report.writes = job.report.writes
    again.report.notices = list(dict.fromkeys([*job.report.notices, *again.report.notices]))
    return again


def _workflow_picks(job: Job) -> dict[str, tuple[str, bool]]:
    steps = [step for plan in job.plans for step in plan.engine.steps if step.kind == "pick"]
    changes = job.repo.changes(step.of.sha for step in steps)
    touching = (
        sha for sha, files in changes.items() if any(f.path.startswith(".github/workflows/") for f in files)
    )
    return {sha: (_WORKFLOW, True) for sha in touching if sha not in job.barred}


def _write(job: Job) -> None:
    from backport.picking import notify
    from backport.picking.commits import Committer
    from backport.picking.journal import Journal
    from backport.picking.publish import Publisher

    workspace = job.workspace
    journal = Journal(job.report, dry_run=workspace.options.dry_run)
    committer = Committer(job.release, signoff=job.request.signoff)
    github = None if job.request.no_push else workspace.github
    own_source = (
        github if github is workspace.source_github else None
    )  # upstream's PRs are not ours to write on
    publishers = [Publisher(job, plan, committer, journal) for plan in job.plans]
    if own_source:
        notify.record_drops(job, own_source, journal)
    for publisher in publishers:
        publisher.publish()
    if own_source:
        notify.notify(job, own_source, journal)
    for pull in job.lanes.ours("MERGED") if github else ():
        if (
            workspace.remotes.push.branches.get(pull.head) == pull.head_sha
        ):  # else it holds more than was merged
            try:
                journal.do(
                    f"delete the merged branch {pull.head}",
                    partial(workspace.remotes.push.push, pull.head, None, pull.head_sha),
                )
            except PushRefused as error:
                job.report.notices.append(error.message)
