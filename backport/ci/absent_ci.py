"""Finds the signs that the project's CI has not run, when no pipelines are named."""

from collections.abc import Mapping, Sequence

from backport.ci.bot_comments import BotComments
from backport.ci.collect_checks import Requirements
from backport.ci.doubts import Doubt
from backport.ci.limits import Limits
from backport.ci.report import Check
from backport.config.ci import ACTIONS
from backport.github.checks import Snapshot


def find_absent_ci(
    snapshot: Snapshot,
    comments: Mapping[str, BotComments],
    checks: Sequence[Check],
    requirements: Requirements,
    limits: Limits,
) -> list[Doubt]:
    """A doubt for each provider or app that should have reported, and has not."""
    if requirements.only_named or snapshot.pull.state != "OPEN":
        return []
    absent_providers = _absent_providers(snapshot, comments, checks, requirements, limits)
    return absent_providers or _absent_apps(snapshot, checks, limits)


def _absent_providers(
    snapshot: Snapshot,
    comments: Mapping[str, BotComments],
    checks: Sequence[Check],
    requirements: Requirements,
    limits: Limits,
) -> list[Doubt]:
    """A doubt for each named provider that has run no test, and has no check to wait for."""
    # Beside a bot, `actions` only allows reruns: `init` adds it whether or not there are workflows.
    expected = [name for name in requirements.providers if name != ACTIONS] or requirements.providers
    doubts = []
    for name in expected:
        not_tests = comments[name].bot.config.not_tests if name in comments else ()
        tests = [check for check in checks if check.provider == name and check.name not in not_tests]
        if all(check.skipped for check in tests):
            note = f"{name} has run no test on this commit. Start it, or name what must pass with --pipeline."
            doubts.append(Doubt(note, needs_person=not limits.is_recent(snapshot.ready_at)))
    return doubts


def _absent_apps(snapshot: Snapshot, checks: Sequence[Check], limits: Limits) -> list[Doubt]:
    """A doubt if the results may all be from quick checks, such as a CLA's, and not from the CI.

    The checks on the release branch show which apps are the project's CI.
    """
    results = [check for check in checks if check.counts and check.has_run]
    if not results:
        return []
    on_base = {run.poster for run in snapshot.base_runs if run.poster and not run.skipped}
    absent = on_base - {run.poster for run in snapshot.runs}
    ci_has_run = any(check.provider or check.poster in on_base for check in results)
    is_fresh = limits.is_recent(snapshot.ready_at)
    if is_fresh and (absent or not ci_has_run):
        return [Doubt("The commit is new, and more checks may still start.", needs_person=False)]
    if absent and not ci_has_run:
        apps = ", ".join(sorted(absent))
        note = f"{apps} ran on the release branch, but not here. Name what must pass with --pipeline."
        return [Doubt(note, needs_person=True)]
    return []
