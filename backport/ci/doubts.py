"""Finds the reasons why a pull request is not green, although none of its checks says so."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backport.ci.bot_comments import BotComments, SentTrigger
from backport.ci.collect_checks import Requirements
from backport.ci.limits import Limits
from backport.ci.report import Check, runs_of
from backport.errors import BackportError
from backport.github.checks import Snapshot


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
