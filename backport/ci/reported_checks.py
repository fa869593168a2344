"""Groups the runs on a pull request's head into checks, and finds the provider of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from backport.ci.bot_comments import BotComments
from backport.ci.bots import Bot
from backport.ci.report import Check
from backport.config.ci import ACTIONS
from backport.github.checks import Run, Snapshot, Workflow

_WORST_FIRST = ("running", "failed", "passed")


def reported_checks(snapshot: Snapshot, comments: Mapping[str, BotComments]) -> list[Check]:
    """The checks that have reported, to GitHub or in a bot's replies. `comments` is keyed by provider."""
    checks = []
    for workflow in _newest_workflows(snapshot):
        jobs = _workflow_checks(workflow, snapshot.runs)
        if workflow.state == "passed":
            jobs = _with_earlier_results(jobs, workflow, snapshot)
        checks += jobs

    external = _external_checks(snapshot, [each.bot for each in comments.values()])
    for bot_comments in comments.values():
        _add_builds(external, bot_comments)
        if bot_comments.was_skipped:
            _mark_skipped(external, bot_comments.bot)
        probe = _probe_check(bot_comments)
        if probe:
            checks.append(probe)
    return checks + external


def _newest_workflows(snapshot: Snapshot) -> list[Workflow]:
    """The newest run of each workflow file for each event. Older ones were cancelled or replaced.

    A run that was skipped, as for an unrelated label, does not replace one that was not.
    """
    newest: dict[tuple[int, str], Workflow] = {}
    for workflow in sorted(snapshot.workflows, key=lambda workflow: workflow.id):
        key = (workflow.definition, workflow.event)
        if key not in newest or not was_skipped(workflow, snapshot.runs):
            newest[key] = workflow
    return list(newest.values())


def was_skipped(workflow: Workflow, all_runs: Sequence[Run]) -> bool:
    """Whether a run of a workflow skipped every job."""
    jobs = [run for run in all_runs if run.workflow == workflow.id]
    return workflow.state == "passed" and (workflow.skipped or all(job.skipped for job in jobs))


def _with_earlier_results(jobs: list[Check], workflow: Workflow, snapshot: Snapshot) -> list[Check]:
    """Replace each skipped job with its result from the newest earlier run that did not skip it."""
    for earlier in sorted(snapshot.workflows, key=lambda each: each.id, reverse=True):
        is_same_kind = (earlier.definition, earlier.event) == (workflow.definition, workflow.event)
        if not is_same_kind or earlier.id >= workflow.id:
            continue
        skipped = {_job_name(job) for job in jobs if job.skipped}
        have_run = {job.name for job in jobs if job.has_run}
        results = []
        for job in _workflow_checks(earlier, snapshot.runs):
            if job.has_run and _job_name(job) in skipped and job.name not in have_run:
                results.append(job)
        replaced = {job.name for job in results}
        jobs = [job for job in jobs if job.name not in replaced] + results
    return jobs


def _job_name(check: Check) -> str:
    """`test` for `test (3.12)` and `test / unit`. A skipped matrix or reusable workflow has only that."""
    return check.name.partition(" (")[0].partition(" / ")[0]


def _attempts(runs: Sequence[Run]) -> list[Run]:
    """One run for each attempt of a job, from its runs, oldest first.

    A rerun starts after the last attempt ended. So runs that overlap are different jobs with the same name,
    and the worst of them stands for all.
    """
    groups: list[list[Run]] = []
    for run in runs:
        if groups and any(_overlaps(earlier, run) for earlier in groups[-1]):
            groups[-1].append(run)
        else:
            groups.append([run])
    return [min(group, key=_worst_first) for group in groups]


def _overlaps(earlier: Run, later: Run) -> bool:
    return earlier.state == "running" or 0 < later.started < earlier.changed


def _worst_first(run: Run) -> tuple[int, bool]:
    return _WORST_FIRST.index(run.state), run.skipped


def _workflow_checks(workflow: Workflow, all_runs: Sequence[Run]) -> list[Check]:
    """A check for each job, and one for the workflow itself if the jobs do not show its state."""
    runs_by_job = defaultdict(list)
    for run in all_runs:
        if run.workflow == workflow.id:
            runs_by_job[run.name].append(run)
    checks = []
    for job, runs in runs_by_job.items():
        checks.append(Check(job, workflow.name, ACTIONS, _attempts(runs), workflow))

    if workflow.state != "passed" and all(check.state == "passed" for check in checks):
        whole = Check(workflow.name, workflow.name, ACTIONS, [], workflow)
        if not workflow.needs_approval:  # its run has no id, because it is not a job that can be rerun
            whole.runs = [
                Run("", workflow.name, workflow.state, workflow.changed, workflow.changed, workflow.url)
            ]
        checks.append(whole)
    return checks


def _external_checks(snapshot: Snapshot, bots: Sequence[Bot]) -> list[Check]:
    """The checks that do not come from GitHub Actions."""
    workflow_ids = {workflow.id for workflow in snapshot.workflows}
    runs_by_check = defaultdict(list)
    for run in snapshot.runs:
        if run.workflow not in workflow_ids:
            runs_by_check[provider_of(run, bots), run.source, run.name].append(run)
    checks = []
    for (provider, _, name), runs in runs_by_check.items():
        # Within one suite, a new run replaces the old one, which may be cancelled a moment later.
        has_several_suites = len({run.suite for run in runs}) > 1
        checks.append(Check(name, name, provider, _attempts(runs) if has_several_suites else runs))
    return checks


def provider_of(run: Run, bots: Sequence[Bot]) -> str | None:
    """The bot that can start a run again. Of several, the last wins: a project's own bots come last."""
    owners = [bot for bot in bots if bot.claims(run.name)]
    if not owners:
        owners = [bot for bot in bots if bot.is_account(run.poster)]
    return owners[-1].name if owners else None


def _add_builds(checks: list[Check], comments: BotComments) -> None:
    """Make the builds that a bot reported in its replies the attempts of its one check."""
    builds = [build.run for build in comments.builds if build.for_head and not build.is_probe]
    if not builds:
        return
    provider = comments.bot.name
    name = comments.bot.config.check
    check = next((each for each in checks if each.provider == provider and each.name == name), None)
    if check is None:
        checks.append(Check(name, name, provider, builds))
        return

    # The bot also reports to GitHub.
    on_github = check.runs[-1]
    check.runs = []
    for run in builds:
        check.runs.append(
            run._replace(poster=on_github.poster, source=on_github.source, required=on_github.required)
        )
    if _overrules(on_github, builds[-1], comments.bot):
        check.runs.append(on_github)


def _overrules(on_github: Run, build: Run, bot: Bot) -> bool:
    """Whether a bot's result on GitHub counts, and not the last build in its replies."""
    if on_github.changed > build.changed:
        return on_github.state != build.state
    # A full run updates the result on GitHub. So this one was partial, whatever its trigger says now.
    is_untouched_failure = on_github.state == "failed" and on_github.changed < build.started
    return bot.has_partial_runs and build.state == "passed" and is_untouched_failure


def _mark_skipped(checks: Sequence[Check], bot: Bot) -> None:
    """A bot reports a skip to GitHub as a success."""
    for check in checks:
        if check.provider == bot.name and check.name == bot.config.check and check.state == "passed":
            check.runs[-1] = check.runs[-1]._replace(skipped=True)


def _probe_check(comments: BotComments) -> Check | None:
    """A check that shows the bot's partial runs, if there are any."""
    probes = [build.run for build in comments.builds if build.for_head and build.is_probe]
    if not probes:
        return None
    name = f"{comments.bot.config.check} probe"
    return Check(name, name, comments.bot.name, probes, counts=False, note="a partial run never counts")
