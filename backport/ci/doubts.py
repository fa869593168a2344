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
    if snapshot.pull.state != "OPEN":
        return doubts
    for bot_comments in comments.values():
        for trigger in bot_comments.full_run_triggers:
            doubt = _check_trigger(trigger, bot_comments, checks, requirements, limits)
            if doubt:
                doubts.append(doubt)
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
    asked = [check for check in own if trigger.covers(check.pipeline, comments.job_names.get(check.name, ""))]
    if any(check.counts and check.state != "passed" for check in asked):
        return None  # the rerun policy handles it
    if requirements.only_named and not any(check.counts for check in asked):
        return None
    was_rejected = comments.reply_to(trigger, bot.config.rejected)
    if was_rejected and not comments.reply_to(trigger, bot.config.started):
        return None
    unreported = _unreported_pipelines(trigger, comments, own, requirements)
    if not unreported and comments.led_to_run(trigger, runs_of(asked or own), limits):
        return None

    refusal = comments.reply_to(trigger, bot.config.refused)
    if limits.is_recent(trigger.time) and not refusal:
        return Doubt(
            f"Waiting for {bot.name} to start what {trigger.comment.author} asked for.", needs_person=False
        )

    is_in_use = bot.name in requirements.providers or bool(comments.replies)
    has_no_result = bool(unreported) or (is_in_use and not own)
    if was_rejected or not has_no_result or not trigger.comment.trusted:
        return None
    error = None
    if refusal and trigger.comment.mine:
        error = comments.refusal_error(refusal)
    wanted = ", ".join(unreported) or "a run"
    note = f"{bot.name} was asked for {wanted}, and nothing started. Name what must pass with --pipeline."
    return Doubt(note, needs_person=True, error=error)


def _unreported_pipelines(
    trigger: SentTrigger, comments: BotComments, own: Sequence[Check], requirements: Requirements
) -> list[str]:
    """The pipelines that a trigger names, and that have no check."""
    checks_have_other_names = bool(comments.bot.config.job_row)
    if checks_have_other_names or requirements.only_named:
        return []
    reported = {check.pipeline.casefold() for check in own}
    return [name for name in trigger.names if name.casefold() not in reported]
