"""The checks of one head: their attempts, who can start each, and which must pass."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from backport.ci.bots import starter
from backport.ci.dialogue import Dialogue
from backport.ci.report import Check
from backport.config.ci import ACTIONS, CiConfig
from backport.github.checks import Run, Snapshot, Workflow


@dataclass(frozen=True)
class Wanted:
    providers: Sequence[str]  # with none, all that are seen may be asked
    pipelines: Sequence[str]  # with the path rules applied
    only: bool  # other checks need not pass, unless GitHub requires them
    required: Sequence[str]

    def allows(self, provider: str | None) -> bool:
        return provider is not None and (not self.providers or provider in self.providers)


def survey(
    snapshot: Snapshot, dialogues: Mapping[str, Dialogue], wanted: Wanted, config: CiConfig
) -> list[Check]:
    checks = [*_workflow_checks(snapshot), *_other_checks(snapshot, dialogues)]
    named = _add_missing(checks, snapshot, dialogues, wanted, config)
    base = {(run.poster, run.name): run.state for run in sorted(snapshot.base_runs, key=lambda r: r.started)}
    kept = []
    for check in checks:
        required = bool(_names(check, dialogues) & named) or any(run.required for run in check.runs)
        dialogue = dialogues.get(check.provider or "")
        never = dialogue.bot.config.ignore if dialogue else []
        if not any(fnmatchcase(check.name, glob) for glob in [*never, *([] if required else config.ignore)]):
            check.counts = check.counts and (required or not wanted.only)
            check.fails_on_base = (
                check.state == "failed" and base.get((check.runs[-1].poster, check.name)) == "failed"
            )
            kept.append(check)
    return sorted(
        kept, key=lambda check: (check.pipeline.casefold(), check.name != check.pipeline, check.name)
    )


def _add_missing(
    checks: list[Check],
    snapshot: Snapshot,
    dialogues: Mapping[str, Dialogue],
    wanted: Wanted,
    config: CiConfig,
) -> set[str]:
    """Add what must pass and has not reported. Gives all names that must pass, in lower case."""
    seen = {*config.provider, *(c.provider for c in checks), *(n for n, d in dialogues.items() if d.replies)}
    bots = [
        dialogues[name].bot
        for name in wanted.providers or filter(seen.__contains__, dialogues)
        if name in dialogues
    ]
    whole = [bot.config.check for bot in bots if bot.config.check and (wanted.providers or not wanted.only)]
    pipelines = {name.casefold(): name for name in [*wanted.pipelines, *whole]}
    named = {name.casefold(): name for name in wanted.required} | pipelines
    nesting = {name for name, dialogue in dialogues.items() if dialogue.bot.config.nested_jobs}
    _nest([check for check in checks if check.provider in nesting], named, pipelines)
    reported = {name for check in checks for name in _names(check, dialogues)}
    jobs_may_follow = any(workflow.state != "passed" for workflow in snapshot.workflows)
    for key, name in named.items():
        if key not in reported:
            bot = starter(name, bots)
            provider = (
                bot.name if bot and (key in pipelines or bot.claims(name) or not jobs_may_follow) else None
            )
            parent = _parent(name) if provider in nesting and key not in pipelines else ""
            checks.append(Check(name, parent or name, provider, []))
    return set(named)


def _names(check: Check, dialogues: Mapping[str, Dialogue]) -> set[str]:
    dialogue = dialogues.get(check.provider or "")
    job = dialogue.jobs.get(check.name, "") if dialogue else ""
    return {check.name.casefold(), check.pipeline.casefold(), job.casefold()}


def _workflow_checks(snapshot: Snapshot) -> Iterator[Check]:
    """A workflow's newest run for each event stands for it: older ones were cancelled or replaced."""
    newest = {(run.name, run.event): run for run in sorted(snapshot.workflows)}
    for workflow in newest.values():
        jobs: dict[str, list[Run]] = {}
        for run in snapshot.runs:
            if run.workflow == workflow.id:
                jobs.setdefault(run.name, []).append(run)
        yield from (Check(name, workflow.name, ACTIONS, runs, workflow) for name, runs in jobs.items())
        states = {runs[-1].state for runs in jobs.values()}
        if workflow.state != "passed" and not states - {"passed"}:
            yield Check(workflow.name, workflow.name, ACTIONS, _as_runs(workflow), workflow)


def _as_runs(workflow: Workflow) -> list[Run]:
    """For a workflow whose jobs do not tell its state."""
    run = Run("", workflow.name, workflow.state, workflow.changed, workflow.changed, workflow.url)
    return [] if workflow.needs_approval else [run]


def _other_checks(snapshot: Snapshot, dialogues: Mapping[str, Dialogue]) -> Iterator[Check]:
    workflows = {workflow.id for workflow in snapshot.workflows}
    checks: dict[tuple[str | None, str], Check] = {}
    for run in snapshot.runs:
        if run.workflow not in workflows:
            bots = [dialogue.bot for dialogue in dialogues.values()]
            owners = [b for b in bots if b.claims(run.name)] or [b for b in bots if b.is_account(run.poster)]
            provider = owners[-1].name if owners else None
            checks.setdefault((provider, run.name), Check(run.name, run.name, provider, [])).runs.append(run)
    for provider, dialogue in dialogues.items():
        name = dialogue.bot.config.check
        builds = [build for build in dialogue.builds if build.for_head]
        if runs := [build.run for build in builds if not build.probe]:
            check = checks.setdefault((provider, name), Check(name, name, provider, []))
            later = [r for r in check.runs[-1:] if r.changed > runs[-1].changed and r.state != runs[-1].state]
            status = (check.runs or runs)[-1]
            check.runs = [
                run._replace(poster=status.poster, required=status.required) for run in runs
            ] + later
        if probes := [build.run for build in builds if build.probe]:
            yield Check(
                f"{name} probe",
                f"{name} probe",
                provider,
                probes,
                counts=False,
                note="a partial run never counts",
            )
    yield from checks.values()


def _nest(checks: Sequence[Check], named: Collection[str], pipelines: Collection[str]) -> None:
    """Give each `PIPELINE (JOB)` its pipeline. A pipeline's own name may end in parentheses too."""
    names = {check.name.casefold() for check in checks} | set(named)
    parents = {_parent(check.name) for check in checks}
    for check in checks:
        parent = _parent(check.name)
        if (
            parent.casefold() in names
            and check.name not in parents
            and check.name.casefold() not in pipelines
        ):
            check.pipeline = parent


def _parent(name: str) -> str:
    """The name less its last parentheses, which may nest."""
    depth = 0
    for at in range(len(name) - 1, 0, -1) if name.endswith(")") else ():
        depth += {")": 1, "(": -1}.get(name[at], 0)
        if not depth:
            return name[: at - 1] if name[at - 1] == " " else ""
    return ""
