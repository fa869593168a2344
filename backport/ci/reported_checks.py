"""Groups the runs on a pull request's head into checks, and finds the provider of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from backport.ci.bot_comments import BotComments
from backport.ci.bots import Bot
from backport.ci.report import Check
from backport.config.ci import ACTIONS
from backport.github.checks import Run, Snapshot, Workflow


def reported_checks(snapshot: Snapshot, comments: Mapping[str, BotComments]) -> list[Check]:
    """The checks that have reported, to GitHub or in a bot's replies. `comments` is keyed by provider."""
    checks = []
    for workflow in _newest_workflows(snapshot):
        checks += _workflow_checks(workflow, snapshot.runs)

    external = _external_checks(snapshot, [each.bot for each in comments.values()])
    for bot_comments in comments.values():
        _add_builds(external, bot_comments)
        probe = _probe_check(bot_comments)
        if probe:
            checks.append(probe)
    return checks + external


def _newest_workflows(snapshot: Snapshot) -> list[Workflow]:
    """The newest run of each workflow for each event. Older ones were cancelled or replaced."""
    oldest_first = sorted(snapshot.workflows, key=lambda workflow: workflow.id)
    newest = {(workflow.name, workflow.event): workflow for workflow in oldest_first}
    return list(newest.values())


def _workflow_checks(workflow: Workflow, all_runs: Sequence[Run]) -> list[Check]:
    """A check for each job, and one for the workflow itself if the jobs do not show its state."""
    runs_by_job = defaultdict(list)
    for run in all_runs:
        if run.workflow == workflow.id:
            runs_by_job[run.name].append(run)
    checks = [Check(job, workflow.name, ACTIONS, runs, workflow) for job, runs in runs_by_job.items()]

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
            runs_by_check[_provider_of(run, bots), run.name].append(run)
    return [Check(name, name, provider, runs) for (provider, name), runs in runs_by_check.items()]


def _provider_of(run: Run, bots: Sequence[Bot]) -> str | None:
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

    # The bot also reports to GitHub. That result stays only if it is newer than the replies, and differs.
    on_github = check.runs[-1]
    check.runs = [run._replace(poster=on_github.poster, required=on_github.required) for run in builds]
    if on_github.changed > builds[-1].changed and on_github.state != builds[-1].state:
        check.runs.append(on_github)


def _probe_check(comments: BotComments) -> Check | None:
    """A check that shows the bot's partial runs, if there are any."""
    probes = [build.run for build in comments.builds if build.for_head and build.is_probe]
    if not probes:
        return None
    name = f"{comments.bot.config.check} probe"
    return Check(name, name, comments.bot.name, probes, counts=False, note="a partial run never counts")
