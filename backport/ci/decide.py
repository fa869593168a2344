"""Decides what to start, from one snapshot of a pull request. It keeps no state, and writes nothing."""

from collections import defaultdict
from collections.abc import Sequence

from backport.ci.collect_checks import collect_checks
from backport.ci.doubts import Doubt, DoubtFinder, find_hold
from backport.ci.report import Check, PullReport, PullState, Trigger, leave_to_person, set_note
from backport.ci.request import Situation
from backport.ci.rerun_policy import RerunPolicy
from backport.config.ci import ACTIONS
from backport.github.checks import Workflow


def decide(situation: Situation) -> PullReport:
    """Decide which checks of a pull request to start. The report's `triggered` lists what to send.

    With `--probe`, a partial run of those stages is the only thing to start.
    """
    snapshot = situation.snapshot
    force = situation.request.force
    probe = situation.request.probe
    checks = collect_checks(situation)
    _mark_stale(checks, situation)
    report = PullReport(snapshot.pull, checks)
    if snapshot.head_lags:  # a trigger might run on the old commit
        report.notes.append("The pull request does not show its branch's newest commit yet.")
        report.incomplete = True
        return report

    policies = {name: RerunPolicy(situation, each, checks) for name, each in situation.comments.items()}
    more_may_report = situation.is_fresh or _any_running(checks)
    is_open = snapshot.pull.state == "OPEN"
    hold = find_hold(situation, checks) if is_open else None
    may_trigger = is_open and (hold is None or force)

    for pipeline in _group_by_pipeline(checks):
        _excuse_failed_jobs(pipeline)
        unpassed = [check for check in pipeline if check.counts and check.state != "passed"]
        if not unpassed:
            continue
        provider = pipeline[0].provider
        workflow = pipeline[0].workflow
        if _needs_approval(workflow, unpassed):
            leave_to_person(unpassed, "waits for a person's approval")
        elif _any_running(pipeline):
            continue
        elif not is_open:
            leave_to_person(unpassed, "the pull request is not open")
        elif hold and not may_trigger:
            leave_to_person(unpassed, f"{hold.reason}; not started without --force")
        elif provider is None or not situation.allows(provider):
            _handle_no_provider(provider, unpassed, more_may_report)
        elif situation.is_fresh and all(check.starts_itself for check in pipeline) and not force:
            set_note(unpassed, "may still start by itself")
        elif _fails_on_base(unpassed) and not force:
            leave_to_person(unpassed, "not rerun without --force")
        elif workflow:
            rerun = _rerun_workflow(workflow, unpassed, situation)
            if rerun and probe is None:
                report.triggered.append(rerun)
        else:
            policies[provider].consider(pipeline, unpassed)

    for provider, policy in policies.items():
        if may_trigger and situation.allows(provider):
            commands = policy.commands() if probe is None else policy.probe_commands(probe)
            report.triggered += [Trigger(provider, command) for command in commands]
            report.notes += policy.notes()
            report.error = report.error or policy.error

    finder = DoubtFinder(situation, checks)
    doubts = finder.find()
    if hold and not _awaits_named_jobs(hold.provider, checks, situation):
        doubts.append(Doubt(f"{hold.reason}.", needs_person=not report.triggered))
    if not doubts:  # each of those already explains why CI has not run
        doubts = finder.find_absent_ci()
    _conclude(report, doubts, more_may_report)
    return report


def _awaits_named_jobs(provider: str, checks: Sequence[Check], situation: Situation) -> bool:
    """Whether the user said which of a provider's jobs must pass. Those then tell if enough has run."""
    named = {name.casefold() for name in situation.pipelines}
    return any(check.provider == provider and check.pipeline.casefold() in named for check in checks)


def _mark_stale(checks: Sequence[Check], situation: Situation) -> None:
    for check in checks:
        if check.state == "running" and situation.is_stale(check.runs[-1].changed):
            check.stale = True
            check.note = "started and never finished"


def _any_running(checks: Sequence[Check]) -> bool:
    return any(check.state == "running" for check in checks)


def _group_by_pipeline(checks: Sequence[Check]) -> list[list[Check]]:
    groups = defaultdict(list)
    for check in checks:
        groups[check.provider, check.pipeline, check.workflow].append(check)
    return list(groups.values())


def _excuse_failed_jobs(pipeline: Sequence[Check]) -> None:
    """If a pipeline passed, a job of it that failed earlier need not pass, unless GitHub requires it."""
    for whole in pipeline:
        if whole.name != whole.pipeline or whole.state != "passed" or whole.workflow:
            continue
        passed_at = whole.runs[-1].changed
        for job in pipeline:
            if whole.skipped or job.name == job.pipeline:  # a check of the same name is another app's
                continue
            if job.state == "failed" and job.runs[-1].changed <= passed_at and not job.required:
                job.counts = False
                job.note = "its pipeline passed"


def _needs_approval(workflow: Workflow | None, unpassed: Sequence[Check]) -> bool:
    if workflow and workflow.needs_approval:
        return True
    return any(check.runs[-1].needs_action for check in unpassed if check.runs)


def _handle_no_provider(provider: str | None, unpassed: Sequence[Check], more_may_report: bool) -> None:
    """Leave checks that we cannot start to a person, unless they may still start by themselves."""
    has_run = any(check.runs for check in unpassed)
    if more_may_report and not has_run:
        return
    if provider:
        reason = f"{provider} is not among the providers"
    elif any(check.usual for check in unpassed):
        reason = "recent pull requests had it; start it, or add it to `ci.ignore`"
    elif has_run:
        reason = "no provider can start it"
    else:
        reason = "no provider is known to start it; if one does, give --provider and --pipeline"
    leave_to_person(unpassed, reason)


def _fails_on_base(unpassed: Sequence[Check]) -> bool:
    """Whether all these failures are on the release branch too.

    A pipeline fails whenever one of its jobs does, so only the jobs are compared, if there are any.
    """
    jobs = [check for check in unpassed if check.name != check.pipeline]
    return all(check.fails_on_base for check in jobs or unpassed)


def _rerun_workflow(workflow: Workflow, unpassed: Sequence[Check], situation: Situation) -> Trigger | None:
    """The trigger that reruns a workflow's failed jobs. If there is none, the checks get a note on why."""
    if workflow.state == "running":
        for check in unpassed:
            check.stuck = check.stale
            check.note = "cancel its run to have it rerun" if check.stale else "rerun once its workflow ends"
        return None
    if not any(check.runs[-1].id for check in unpassed):
        leave_to_person(unpassed, "the workflow has no failed job to rerun")
        return None
    reruns = max(len(check.runs) for check in unpassed) - 1
    if reruns >= situation.retries:
        leave_to_person(unpassed, situation.no_reruns_left)
        return None
    return Trigger(ACTIONS, f"rerun the failed jobs of {workflow.name}", workflow)


def _conclude(report: PullReport, doubts: Sequence[Doubt], more_may_report: bool) -> None:
    """Set the report's state, and note what keeps it from green apart from the checks."""
    counted = [check for check in report.checks if check.counts]
    if not counted:
        report.notes.append("No check has reported. Name what must run with --provider and --pipeline.")
    elif all(check.skipped for check in counted):
        report.notes.append("Every check was skipped, so nothing was tested.")
    for doubt in doubts:
        report.incomplete = True
        report.error = report.error or doubt.error
        if doubt.note not in report.notes:
            report.notes.append(doubt.note)
    report.state = _overall_state(report, doubts, more_may_report)


def _overall_state(report: PullReport, doubts: Sequence[Doubt], more_may_report: bool) -> PullState:
    counted = [check for check in report.checks if check.counts]
    if any(check.stuck for check in counted):
        return "red"
    if report.triggered or any(check.state != "passed" for check in counted):
        return "pending"
    if doubts:
        return "red" if all(doubt.needs_person for doubt in doubts) else "pending"
    if any(check.has_run for check in counted):
        return "green"
    return "pending" if more_may_report else "red"
