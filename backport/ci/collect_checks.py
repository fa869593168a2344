"""Lists the checks of a pull request's head or of a commit, with the missing ones, and marks what must pass.

Names of checks and pipelines are compared without regard to case.
"""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from backport.ci.bots import Bot, bot_for
from backport.ci.report import Check
from backport.ci.reported_checks import provider_of, reported_checks
from backport.ci.request import Situation
from backport.github.checks import BranchRequirements, RequiredCheck, Snapshot
from backport.github.snapshot import ACTIONS_DELAY


def collect_checks(situation: Situation) -> list[Check]:
    """All checks that are not ignored, sorted by pipeline."""
    return sorted(_Collector(situation).collect(), key=_display_order)


class _Collector:
    """Starts from the checks that have reported, and adds those that are missing."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._snapshot = situation.snapshot
        self._comments = situation.comments
        self._checks = reported_checks(self._snapshot, self._comments)
        self._bots = self._bots_to_ask()
        self._pipelines = _by_folded_name(self._named_pipelines())
        self._named = _by_folded_name(check.name for check in situation.github.checks) | self._pipelines

    def collect(self) -> list[Check]:
        configs = self._situation.config.bots
        nesting_providers = {name for name in configs if configs[name].nested_jobs}
        nested = [check for check in self._checks if check.provider in nesting_providers]
        _assign_pipelines(nested, self._named, self._pipelines)
        self._add_missing()
        merge_statuses = {config.merge_status for config in configs.values()}
        tests = [check for check in self._checks if check.workflow or check.name not in merge_statuses]
        kept = self._mark_what_counts(tests)
        _mark_failures_on_base(kept, self._snapshot)
        return kept

    def _bots_to_ask(self) -> list[Bot]:
        """The named bots. If none are named, those that are configured or have been active on the PR."""
        if self._situation.providers:
            return [self._comments[name].bot for name in self._situation.providers if name in self._comments]
        in_use = {*self._situation.config.provider, *(check.provider for check in self._checks)}
        return [each.bot for name, each in self._comments.items() if name in in_use or each.replies]

    def _named_pipelines(self) -> list[str]:
        """The pipelines that must pass. A bot that runs everything as one check adds that check."""
        names = list(self._situation.pipelines)
        if self._situation.providers or not self._situation.only_named:
            names += [bot.config.check for bot in self._bots if bot.config.check]
        return names

    def _add_missing(self) -> None:
        """Add each pipeline, check and workflow that must pass and has not reported."""
        situation = self._situation
        checks = self._checks
        for name in self._pipelines.values():
            if not self._pipeline_has_reported(name):
                check = self._missing_check(name, is_pipeline=True)
                check.starts_itself = not situation.config.start_on_push and not situation.request.pipelines
                checks.append(check)
        for required in situation.github.checks:
            if not any(_satisfies(check, required) for check in checks):
                check = self._missing_check(required.name, is_pipeline=False)
                check.starts_itself = True
                checks.append(check)
        known = {check.pipeline.casefold() for check in checks if not check.workflow}
        checks += [check for check in situation.missing_usual if check.pipeline.casefold() not in known]
        for check in checks:
            check.required = _is_required_by_github(check, situation.github)
        started = {workflow.file_name for workflow in self._snapshot.workflows}
        for name in sorted(set(situation.github.workflows) - started):
            checks.append(Check(name, name, None, [], required=True))

    def _pipeline_has_reported(self, name: str) -> bool:
        """Whether a named pipeline has a check. If it is known to be a bot's own, only the bot's counts."""
        matching = [check for check in self._checks if name.casefold() in self._names_of(check)]
        owners = [bot.name for bot in self._bots if self._is_known_to_run(bot, name, name)]
        if owners:
            return any(check.provider in owners for check in matching)
        return bool(matching)

    def _missing_check(self, name: str, *, is_pipeline: bool) -> Check:
        """A check that must pass and has not reported. If not `is_pipeline`, only GitHub requires it.

        GitHub may require any app's check, so a bot gets it only if it is known to be the bot's own.
        """
        for bot in self._bots:
            pipeline = name
            if bot.config.nested_jobs and not is_pipeline:
                pipeline = _pipeline_of_job(name) or name
            if self._is_known_to_run(bot, name, pipeline):
                return Check(name, pipeline, bot.name, [])
        is_anothers = any(run.name.casefold() == name.casefold() for run in self._snapshot.base_runs)
        default_bot = bot_for(name, self._bots)
        if is_pipeline and default_bot and not is_anothers:
            return Check(name, name, default_bot.name, [])
        return Check(name, name, None, [])

    def _is_known_to_run(self, bot: Bot, name: str, pipeline: str) -> bool:
        """Whether a check is the bot's own, as the config, its replies or its other checks show."""
        if bot.claims(name) or name in self._comments[bot.name].job_names:
            return True
        names = {name.casefold(), pipeline.casefold()}
        runs = [*self._snapshot.runs, *self._snapshot.base_runs]
        return any(run.name.casefold() in names and provider_of(run, [bot]) for run in runs)

    def _names_of(self, check: Check) -> set[str]:
        """The folded names by which a check may be required: its own, its pipeline's and its job's."""
        comments = self._comments.get(check.provider or "")
        job = comments.job_names.get(check.name, "") if comments else ""
        return {check.name.casefold(), check.pipeline.casefold(), job.casefold()}

    def _mark_what_counts(self, checks: Sequence[Check]) -> list[Check]:
        """Mark the checks that must pass, and return all that are not ignored."""
        all_count = not self._situation.only_named
        kept = []
        ignored = []
        for check in checks:
            is_required = check.required or not self._names_of(check).isdisjoint(self._named)
            if self._is_ignored(check, is_required=is_required):
                check.counts = False
                ignored.append(check)
            else:
                check.counts = check.counts and (is_required or all_count)
                kept.append(check)
            if _may_fail(check) and not check.required and check.name.casefold() not in self._named:
                check.counts = False
                check.note = "its workflow allows it to fail"

        counted = [check for check in checks if check.counts]
        for check in checks:
            if not check.counts and _may_block_a_job(check, counted, all_jobs_count=all_count):
                check.counts = True
                check.note = "a job that must pass may depend on it"
        return kept + [check for check in ignored if check.counts]

    def _is_ignored(self, check: Check, *, is_required: bool) -> bool:
        """A bot's `ignore` always applies. The project's does not apply to a required check."""
        config = self._situation.config
        bot = config.bots.get(check.provider or "")
        globs = list(bot.ignore) if bot else []
        if not is_required:
            globs += config.ignore
        return any(fnmatchcase(check.name, glob) for glob in globs)


def _may_fail(check: Check) -> bool:
    """Whether a job failed in a run that passed, which it does with `continue-on-error`."""
    return check.state == "failed" and check.workflow is not None and check.workflow.state == "passed"


def _satisfies(check: Check, required: RequiredCheck) -> bool:
    """Whether this is the check that GitHub requires."""
    if check.name.casefold() != required.name.casefold():
        return False
    if check.workflow and check.workflow.event == "workflow_dispatch":  # GitHub does not accept it
        return False
    if required.app_id is None or not check.runs:
        return True
    run = check.runs[-1]
    return run.required if run.app_id is None else run.app_id == required.app_id  # a status shows no app


def _is_required_by_github(check: Check, github: BranchRequirements) -> bool:
    if any(run.required for run in check.runs):
        return True
    if check.workflow and check.workflow.file_name in github.workflows:
        return True
    return any(_satisfies(check, required) for required in github.checks)


def _by_folded_name(names: Iterable[str]) -> dict[str, str]:
    return {name.casefold(): name for name in names}


def _mark_failures_on_base(checks: Iterable[Check], snapshot: Snapshot) -> None:
    oldest_first = sorted(snapshot.base_runs, key=lambda run: run.started)
    state_on_base = {(run.source, run.name): run.state for run in oldest_first}
    for check in checks:
        if check.state == "failed":
            check.fails_on_base = state_on_base.get((check.runs[-1].source, check.name)) == "failed"


def _display_order(check: Check) -> tuple[str, bool, str]:
    """Sorts by pipeline, with a pipeline's own check before its jobs."""
    return check.pipeline.casefold(), check.name != check.pipeline, check.name


def _assign_pipelines(checks: Sequence[Check], named: Collection[str], pipelines: Collection[str]) -> None:
    """Put each check called `PIPELINE (JOB)` in its pipeline. `named` and `pipelines` hold folded names."""
    known_names = {check.name.casefold() for check in checks} | set(named)
    names_with_jobs = {_pipeline_of_job(check.name) for check in checks}
    for check in checks:
        # A pipeline's own name may end in parentheses too.
        is_pipeline = check.name in names_with_jobs or check.name.casefold() in pipelines
        pipeline = _pipeline_of_job(check.name)
        if not is_pipeline and pipeline.casefold() in known_names:
            check.pipeline = pipeline


def _pipeline_of_job(name: str) -> str:
    """`PIPELINE` for `PIPELINE (JOB)`, where `JOB` may have parentheses of its own. Otherwise empty."""
    if not name.endswith(")"):
        return ""
    depth = 0
    for index in range(len(name) - 1, 0, -1):
        if name[index] == ")":
            depth += 1
        elif name[index] == "(":
            depth -= 1
        if depth == 0:
            return name[: index - 1] if name[index - 1] == " " else ""
    return ""


def _may_block_a_job(job: Check, counted: Sequence[Check], *, all_jobs_count: bool) -> bool:
    """Whether a job that must pass may be skipped, or not listed yet, because this one has not passed.

    GitHub does not show a job's `needs`. A job is listed once those have ended, and is skipped if one failed.
    """
    workflow = job.workflow
    if not workflow or not job.runs or job.state == "passed" or _may_fail(job):
        return False
    skipped = [check for check in counted if check.workflow == workflow and check.skipped]
    if workflow.state == "running" and not workflow.needs_approval:
        return all_jobs_count or bool(skipped)
    failures = [run.changed for run in job.runs if run.state == "failed"]
    if not failures:
        return False
    return any(check.runs[-1].changed + ACTIONS_DELAY >= min(failures) for check in skipped)
