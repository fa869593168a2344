"""Finds the reasons why a pull request is not green, although none of its checks says so.

A trigger may be unanswered, the project's CI may not have run, or a bot may hold the tests back.
"""

from collections.abc import Sequence
from typing import NamedTuple

from backport.ci.bot_comments import BotComments, SentTrigger
from backport.ci.bots import Bot
from backport.ci.report import Check
from backport.ci.request import Situation
from backport.ci.testing import shows_testing
from backport.config.ci import ACTIONS
from backport.errors import BackportError


class Doubt(NamedTuple):
    """One reason why the checks do not tell the whole result."""

    note: str
    needs_person: bool  # if not, waiting may settle it
    error: BackportError | None = None


class DoubtFinder:
    """Looks at the checks of one pull request."""

    def __init__(self, situation: Situation, checks: Sequence[Check]) -> None:
        self._situation = situation
        self._snapshot = situation.snapshot
        self._checks = checks

    def find(self) -> list[Doubt]:
        doubts = []
        if self._snapshot.hidden_checks:
            note = "GitHub hides some checks from this token. Use a token that can read checks and statuses."
            doubts.append(Doubt(note, needs_person=True))
        if refusal := self._situation.github.refusal:
            note = "The token cannot read the rulesets, so a required check may be missing."
            doubts.append(Doubt(note, needs_person=True, error=refusal))
        if self._snapshot.pull.state != "OPEN":
            return doubts
        if self._snapshot.conflicting:
            note = (
                "The pull request has conflicts, which keep workflows and bots from starting. Resolve them."
            )
            doubts.append(Doubt(note, needs_person=True))
        doubts += self._skipped_bots()
        for comments in self._situation.comments.values():
            found = [self._check_trigger(trigger, comments) for trigger in comments.full_run_triggers]
            doubts += filter(None, found)
        return doubts

    def find_absent_ci(self) -> list[Doubt]:
        """A doubt if the project's CI should have reported, and has not."""
        if self._situation.only_named:
            return []
        is_open = self._snapshot.pull.state == "OPEN"
        return (self._absent_providers() if is_open else []) or self._absent_tests()

    def _checks_of(self, provider: str) -> list[Check]:
        return [check for check in self._checks if check.provider == provider]

    def _skipped_bots(self) -> list[Doubt]:
        """A doubt for each bot that runs everything as one check, if that check was skipped."""
        doubts = []
        for name, config in self._situation.config.bots.items():
            if any(check.name == config.check and check.counts and check.skipped for check in self._checks):
                note = f"{name} skipped its tests. Start a full run, or merge by hand."
                doubts.append(Doubt(note, needs_person=not self._situation.is_fresh))
        return doubts

    def _check_trigger(self, trigger: SentTrigger, comments: BotComments) -> Doubt | None:
        """A doubt if a trigger asks for a result that has not arrived, and that no check waits for."""
        if not self._is_unanswered(trigger, comments):
            return None
        bot = comments.bot
        own = self._checks_of(bot.name)
        is_in_use = bot.name in self._situation.providers or bool(comments.replies) or bool(own)
        refusal = comments.reply_to(trigger, bot.config.refused)
        may_still_start = self._situation.is_recent(trigger.time) and not refusal
        if may_still_start and (is_in_use or trigger.comment.trusted):
            note = f"Waiting for {bot.name} to start what {trigger.comment.author} asked for."
            return Doubt(note, needs_person=False)

        # Nothing will start. That matters only if a maintainer asked for something that has no result.
        if not trigger.comment.trusted or comments.reply_to(trigger, bot.config.rejected):
            return None
        unreported = self._unreported_pipelines(trigger, bot)
        never_ran = is_in_use and not own
        if not unreported and not never_ran:
            return None
        error = comments.refusal_error(refusal) if refusal and trigger.comment.mine else None
        wanted = ", ".join(unreported) or "a run"
        note = f"{bot.name} was asked for {wanted}, and nothing started. Name what must pass with --pipeline."
        return Doubt(note, needs_person=True, error=error)

    def _is_unanswered(self, trigger: SentTrigger, comments: BotComments) -> bool:
        """Whether a trigger still lacks a run that would count."""
        own = self._checks_of(comments.bot.name)
        jobs = comments.job_names
        asked = [check for check in own if trigger.covers(check.pipeline, jobs.get(check.name, ""))]
        counted = [check for check in asked if check.counts]
        if any(check.state != "passed" for check in counted):
            return False  # the rerun policy handles it
        if self._situation.only_named and not counted:
            return False
        config = comments.bot.config
        if comments.reply_to(trigger, config.rejected) and not comments.reply_to(trigger, config.started):
            return False
        if self._unreported_pipelines(trigger, comments.bot):
            return True
        return not comments.led_to_run(trigger, asked or own)

    def _unreported_pipelines(self, trigger: SentTrigger, bot: Bot) -> list[str]:
        """The pipelines that a trigger names, and that have no check."""
        checks_have_other_names = bool(bot.config.job_row)
        if checks_have_other_names or self._situation.only_named:
            return []
        reported = {check.pipeline.casefold() for check in self._checks_of(bot.name)}
        return [name for name in trigger.names if name.casefold() not in reported]

    def _absent_providers(self) -> list[Doubt]:
        """A doubt for each named provider that has run no test, and has no check to wait for."""
        providers = self._situation.providers
        bots = self._situation.config.bots
        # Beside a bot, `actions` only allows reruns: `init` adds it whether or not there are workflows.
        expected = [name for name in providers if name != ACTIONS] or providers
        doubts = []
        for name in expected:
            not_tests = bots[name].not_tests if name in bots else ()
            if all(check.skipped for check in self._checks_of(name) if check.name not in not_tests):
                advice = "Start it, or name what must pass with --pipeline."
                note = f"{name} has run no test on this commit. {advice}"
                doubts.append(Doubt(note, needs_person=not self._situation.is_fresh))
        return doubts

    def _absent_tests(self) -> list[Doubt]:
        """A doubt if the results may all be from quick checks, such as a CLA's, and not from the CI."""
        situation = self._situation
        results = [check for check in self._checks if check.counts and check.has_run]
        if not results:
            return []
        is_tested = shows_testing(results, situation)
        absent_apps = situation.apps_on_base - {run.poster for run in self._snapshot.runs}
        may_start = situation.is_fresh and self._snapshot.pull.state == "OPEN"
        if may_start and (absent_apps or not is_tested):
            return [Doubt("The commit is new, and more checks may still start.", needs_person=False)]
        if is_tested:
            return []
        note = "Cannot tell whether any check tested the code. Start CI, or name your tests with --pipeline."
        return [Doubt(note, needs_person=True)]


class Hold(NamedTuple):
    """A bot waits for a maintainer. A trigger from our account would run the code without that review."""

    provider: str
    reason: str


def find_hold(situation: Situation, checks: Sequence[Check]) -> Hold | None:
    pull = situation.snapshot.pull
    for name, config in situation.config.bots.items():
        if not config.hold_label or pull.has_label(config.trust_label):
            continue
        own = [check for check in checks if check.provider == name]
        # The label may not have been added yet, or the author may have removed it.
        has_run_a_test = any(check.runs and check.name not in config.not_tests for check in own)
        lacks_a_job = any(not check.runs for check in own)
        is_untested = lacks_a_job or (bool(own) and not has_run_a_test)
        if pull.has_label(config.hold_label) or (is_untested and not pull.trusted):
            return Hold(name, f"{name} holds the tests back until a maintainer allows them")
    return None
