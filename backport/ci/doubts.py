"""Finds the reasons why a pull request is not green, although none of its checks says so.

A trigger may be unanswered, the project's CI may not have run, or a bot may hold the tests back.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from backport.ci.bot_comments import BotComments, SentTrigger
from backport.ci.bots import Bot
from backport.ci.report import Check, runs_of
from backport.ci.request import Limits, Requirements
from backport.config.ci import ACTIONS
from backport.errors import BackportError
from backport.github.checks import Snapshot
from backport.model import Pull


class Doubt(NamedTuple):
    """One reason why the checks do not tell the whole result."""

    note: str
    needs_person: bool  # if not, waiting may settle it
    error: BackportError | None = None


def find_doubts(
    snapshot: Snapshot,
    comments: Mapping[str, BotComments],
    checks: Sequence[Check],
    requirements: Requirements,
    limits: Limits,
) -> list[Doubt]:
    doubts = []
    if snapshot.hidden_checks:
        note = "GitHub hides some checks from this token. Use a token that can read checks and statuses."
        doubts.append(Doubt(note, needs_person=True))
    if requirements.github.refusal:
        note = "The token cannot read the rulesets, so a required check may be missing."
        doubts.append(Doubt(note, needs_person=True, error=requirements.github.refusal))
    if snapshot.pull.state != "OPEN":
        return doubts
    if snapshot.conflicting:
        note = "The pull request has conflicts, which keep workflows and bots from starting. Resolve them."
        doubts.append(Doubt(note, needs_person=True))
    doubts += _skipped_bots(snapshot, comments, checks, limits)
    for bot_comments in comments.values():
        for trigger in bot_comments.full_run_triggers:
            doubt = _check_trigger(trigger, bot_comments, checks, requirements, limits)
            if doubt:
                doubts.append(doubt)
    return doubts


def _skipped_bots(
    snapshot: Snapshot, comments: Mapping[str, BotComments], checks: Sequence[Check], limits: Limits
) -> list[Doubt]:
    """A doubt for each bot that runs everything as one check, if that check was skipped."""
    doubts = []
    for name, bot_comments in comments.items():
        own = [check for check in checks if check.name == bot_comments.bot.config.check]
        if any(check.counts and check.skipped for check in own):
            note = f"{name} skipped its tests. Start a full run, or merge by hand."
            doubts.append(Doubt(note, needs_person=not limits.is_recent(snapshot.ready_at)))
    return doubts


def _check_trigger(
    trigger: SentTrigger,
    comments: BotComments,
    checks: Sequence[Check],
    requirements: Requirements,
    limits: Limits,
) -> Doubt | None:
    """A doubt if a trigger asks for a result that has not arrived, and that no check waits for."""
    bot = comments.bot
    own = [check for check in checks if check.provider == bot.name]
    if not _is_unanswered(trigger, comments, own, requirements, limits):
        return None

    is_in_use = bot.name in requirements.providers or bool(comments.replies) or bool(own)
    refusal = comments.reply_to(trigger, bot.config.refused)
    may_still_start = limits.is_recent(trigger.time) and not refusal
    if may_still_start and (is_in_use or trigger.comment.trusted):
        note = f"Waiting for {bot.name} to start what {trigger.comment.author} asked for."
        return Doubt(note, needs_person=False)

    # Nothing will start. That matters only if a maintainer asked for something that has no result.
    if not trigger.comment.trusted or comments.reply_to(trigger, bot.config.rejected):
        return None
    unreported = _unreported_pipelines(trigger, comments, own, requirements)
    never_ran = is_in_use and not own
    if not unreported and not never_ran:
        return None
    error = None
    if refusal and trigger.comment.mine:
        error = comments.refusal_error(refusal)
    wanted = ", ".join(unreported) or "a run"
    note = f"{bot.name} was asked for {wanted}, and nothing started. Name what must pass with --pipeline."
    return Doubt(note, needs_person=True, error=error)


def _is_unanswered(
    trigger: SentTrigger,
    comments: BotComments,
    own: Sequence[Check],
    requirements: Requirements,
    limits: Limits,
) -> bool:
    """Whether a trigger still lacks a run that would count. `own` has the bot's checks."""
    asked = [check for check in own if trigger.covers(check.pipeline, comments.job_names.get(check.name, ""))]
    counted = [check for check in asked if check.counts]
    if any(check.state != "passed" for check in counted):
        return False  # the rerun policy handles it
    if requirements.only_named and not counted:
        return False
    config = comments.bot.config
    if comments.reply_to(trigger, config.rejected) and not comments.reply_to(trigger, config.started):
        return False
    if _unreported_pipelines(trigger, comments, own, requirements):
        return True
    return not comments.led_to_run(trigger, runs_of(asked or own), limits)


def _unreported_pipelines(
    trigger: SentTrigger, comments: BotComments, own: Sequence[Check], requirements: Requirements
) -> list[str]:
    """The pipelines that a trigger names, and that have no check."""
    checks_have_other_names = bool(comments.bot.config.job_row)
    if checks_have_other_names or requirements.only_named:
        return []
    reported = {check.pipeline.casefold() for check in own}
    return [name for name in trigger.names if name.casefold() not in reported]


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


class Hold(NamedTuple):
    """A bot waits for a maintainer. A trigger from our account would run the code without that review."""

    provider: str
    reason: str


def find_hold(pull: Pull, bots: Iterable[Bot], checks: Sequence[Check]) -> Hold | None:
    for bot in bots:
        config = bot.config
        if not config.hold_label or pull.has_label(config.trust_label):
            continue
        own = [check for check in checks if check.provider == bot.name]
        # The label may not have been added yet, or the author may have removed it.
        has_run_a_test = any(check.runs and check.name not in config.not_tests for check in own)
        lacks_a_job = any(not check.runs for check in own)
        is_untested = lacks_a_job or (bool(own) and not has_run_a_test)
        if pull.has_label(config.hold_label) or (is_untested and not pull.trusted):
            return Hold(bot.name, f"{bot.name} holds the tests back until a maintainer allows them")
    return None
