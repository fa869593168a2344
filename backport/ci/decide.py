"""Decides what to start, from one look at a pull request. It keeps no state, and writes nothing."""

from collections.abc import Sequence

from backport.ci.asking import Asking, Limits
from backport.ci.bots import all_bots
from backport.ci.dialogue import Dialogue
from backport.ci.report import Check, PullReport, Trigger, hold
from backport.ci.survey import Wanted, survey
from backport.config.ci import ACTIONS, CiConfig
from backport.github.checks import Snapshot, Workflow


def decide(
    snapshot: Snapshot, config: CiConfig, wanted: Wanted, limits: Limits, probe: str | None = None
) -> PullReport:
    """With `probe`, that partial run is the only thing to start."""
    dialogues = {name: Dialogue(bot, snapshot) for name, bot in all_bots(config).items()}
    checks = survey(snapshot, dialogues, wanted, config)
    report = PullReport(snapshot.pull, checks)
    askings = {name: Asking(dialogue, snapshot, checks, limits) for name, dialogue in dialogues.items()}
    pipelines: dict[tuple[str | None, str, Workflow | None], list[Check]] = {}
    for check in checks:
        if check.state == "running" and limits.is_stale(check.runs[-1].changed):
            check.stale, check.note = True, "started and never finished"
        pipelines.setdefault((check.provider, check.pipeline, check.workflow), []).append(check)
    may_come = limits.is_fresh(snapshot.arrived) or any(check.state == "running" for check in checks)
    for (provider, _, workflow), group in pipelines.items():
        _excuse_jobs(group)
        bad = [check for check in group if check.counts and check.state != "passed"]
        if not bad:
            continue
        if (workflow and workflow.needs_approval) or any(c.runs and c.runs[-1].needs_action for c in bad):
            hold(bad, "waits for a person's approval")
        elif any(check.state == "running" for check in group):
            continue
        elif snapshot.pull.state != "OPEN":
            hold(bad, "the pull request is not open")
        elif provider is None or not wanted.allows(provider):
            if any(check.runs for check in bad) or not may_come:
                hold(
                    bad, f"{provider} is not among the providers" if provider else "no provider can start it"
                )
        elif all(check.fails_on_base for check in _culprits(bad)) and not limits.force:
            hold(bad, "not rerun without --force")
        elif workflow:
            report.triggered += _rerun(workflow, bad, limits)
        else:
            askings[provider].consider(group, bad)
    if probe is not None:
        report.triggered = []
    for name, asking in askings.items():
        if wanted.allows(name) and snapshot.pull.state == "OPEN":
            texts = asking.commands() if probe is None else asking.probe(probe)
            report.triggered += [Trigger(name, text) for text in texts]
            report.notes += asking.notes()
            report.error = report.error or asking.error
    counted = [check for check in checks if check.counts]
    if not counted:
        report.notes.append("No check has reported. Name what must run with --provider and --pipeline.")
    if any(check.stuck for check in counted) or not (counted or may_come):
        report.state = "red"
    elif counted and all(check.state == "passed" for check in counted) and not report.triggered:
        report.state = "green"
    return report


def _excuse_jobs(group: Sequence[Check]) -> None:
    """A pipeline that passed speaks for the jobs that ended before it, unless GitHub requires the job."""
    for whole in group:
        if whole.name == whole.pipeline and whole.state == "passed" and not whole.workflow:
            for job in group:
                last = job.runs[-1] if job.runs else None
                if (
                    last
                    and job.state == "failed"
                    and last.changed <= whole.runs[-1].changed
                    and not last.required
                ):
                    job.counts, job.note = False, "its pipeline passed"


def _culprits(bad: Sequence[Check]) -> Sequence[Check]:
    """A pipeline fails whenever one of its jobs does, so the jobs tell more."""
    return [check for check in bad if check.name != check.pipeline] or bad


def _rerun(workflow: Workflow, bad: Sequence[Check], limits: Limits) -> list[Trigger]:
    if workflow.state == "running":
        for check in bad:
            check.stuck = check.stale
            check.note = "cancel its run to have it rerun" if check.stale else "rerun once its workflow ends"
    elif not any(check.runs[-1].id for check in bad):
        hold(bad, "the workflow has no failed job to rerun")
    elif max(len(check.runs) for check in bad) > limits.retries:
        hold(bad, limits.spent)
    else:
        return [Trigger(ACTIONS, f"rerun the failed jobs of {workflow.name}", workflow)]
    return []
