"""Decides whether to ask a comment bot for a pipeline, given what it was asked before."""

from collections.abc import Sequence

from backport.ci.bot_comments import BotComments, SentTrigger
from backport.ci.report import Check, leave_to_person, runs_of, set_note
from backport.ci.request import Situation
from backport.config.patterns import fill
from backport.errors import BackportError


class RerunPolicy:
    """Collects the pipelines to ask one bot for. Call `consider` for each pipeline, and then `commands`.

    A check that is not asked for gets a note that says why.
    """

    def __init__(self, situation: Situation, comments: BotComments, all_checks: Sequence[Check]) -> None:
        self._situation = situation
        self._force = situation.request.force
        self._comments = comments
        self._bot = comments.bot
        self._config = comments.bot.config
        self._checks = [check for check in all_checks if check.provider == self._bot.name]
        self._to_start: list[Check] = []
        self._notes: list[str] = []
        self.error: BackportError | None = None  # set if the bot refused our account

    def consider(self, pipeline: Sequence[Check], unpassed: Sequence[Check]) -> None:
        """Decide about one pipeline, of which nothing is running.

        `pipeline` has all its checks, and `unpassed` those that must pass and have not.
        """
        triggers = self._triggers_for(unpassed[0])
        last_is_pending = bool(triggers) and not self._comments.led_to_run(triggers[-1], pipeline)
        if last_is_pending and self._blocks_new_trigger(triggers[-1], unpassed):
            return
        if any(check.name == check.pipeline and check.state == "passed" for check in pipeline):
            leave_to_person(unpassed, "its pipeline passed and did not run it")
        elif self._count_reruns(pipeline, triggers) >= self._situation.retries:
            leave_to_person(unpassed, self._situation.no_reruns_left)
        elif self._lacks_approval() and not self._force:
            leave_to_person(unpassed, f"needs the label `{self._config.approval_label}`")
        elif self._would_cancel_a_run():
            set_note(unpassed, "not rerun yet: a new run would cancel the current one")
        else:
            self._to_start += unpassed

    def commands(self) -> list[str]:
        """The comments that start the collected pipelines."""
        comments = []
        by_name = self._to_start
        if self._should_use_retry_command():
            comments.append(self._config.retry)
            by_name = [check for check in self._to_start if not check.runs]  # `retry` only reruns failures
        for check in by_name:
            if not self._bot.can_name(self._command_name(check)):
                leave_to_person([check], "its name cannot be written in a command")
        names = dict.fromkeys(self._command_name(check) for check in by_name if not check.stuck)
        return comments + self._bot.commands(list(names))

    def probe_commands(self, stages: str) -> list[str]:
        """The comment that starts a partial run of these stages, if the bot can start one now."""
        if not self._config.probe:
            return []
        if self._would_cancel_a_run():
            self._notes.append("No probe was sent: it would cancel the run that is in progress.")
            return []
        return [fill(self._config.probe, names=stages)]

    def notes(self) -> list[str]:
        """Remarks about the bot, for the report."""
        replies = [f"{self._comments.account} replied: {text}" for text in self._comments.unknown_replies()]
        return list(dict.fromkeys([*self._notes, *replies]))

    def _command_name(self, check: Check) -> str:
        """The name by which a command starts this check."""
        return self._comments.job_names.get(check.pipeline, check.pipeline)

    def _triggers_for(self, check: Check) -> list[SentTrigger]:
        """The triggers that asked for a full run of this check on the current head."""
        full_runs = self._comments.full_run_triggers
        return [each for each in full_runs if each.covers(self._command_name(check), check.pipeline)]

    def _should_use_retry_command(self) -> bool:
        """Whether to send the bot's command for "rerun all that failed".

        It is needed when a failed check's job name is unknown. It must not rerun a check that is held back.
        """
        if not self._config.retry:
            return False
        job_names = self._comments.job_names
        lacks_a_name = any(check.runs and check.name not in job_names for check in self._to_start)
        failed = [check for check in self._checks if check.state == "failed"]
        return lacks_a_name and all(check in self._to_start and not check.stale for check in failed)

    def _blocks_new_trigger(self, trigger: SentTrigger, unpassed: Sequence[Check]) -> bool:
        """Handle a trigger that led to no run. Returns False if asking again may help.

        Otherwise it notes on the checks what became of the trigger.
        """
        is_ours = trigger.comment.mine
        may_ask_again = not is_ours or self._force or self._situation.is_stale(trigger.time)

        refusal = self._comments.reply_to(trigger, self._config.refused)
        if refusal:
            if may_ask_again:
                return False
            self.error = self._comments.refusal_error(refusal)
            leave_to_person(unpassed, "the sender lacks permission")
            return True

        started = self._comments.reply_to(trigger, self._config.started)
        rejection = self._comments.reply_to(trigger, self._config.rejected)
        no_run_will_come = self._all_started_have_reported(trigger) if started else bool(rejection)
        if self._situation.is_recent(trigger.time) and not no_run_will_come:
            set_note(unpassed, "requested; no run yet")
            return True

        if started or rejection:
            was_like_ours = is_ours or (bool(trigger.names) and trigger.comment.trusted)
            if self._force or not was_like_ours:
                return False
            leave_to_person(unpassed, "requested, but did not start")
            self._notes.append(f"{self._comments.account} replied: {rejection or started}")
            return True

        if may_ask_again:
            return False
        self._report_silence(trigger, unpassed)
        return True

    def _report_silence(self, trigger: SentTrigger, unpassed: Sequence[Check]) -> None:
        leave_to_person(unpassed, "requested, but nothing started")
        if trigger.batch.replies:  # `notes` shows the replies that we cannot read
            return
        if self._situation.snapshot.conflicting:
            cause = "The pull request has conflicts, which can keep a bot from starting."
        elif self._situation.as_app:
            cause = "Most bots ignore an app's token, GITHUB_TOKEN included. Use a person's token."
        else:
            cause = f"Probably {trigger.comment.author} is not on its list of senders, or it is down."
        minutes = self._situation.config.answer_minutes
        self._notes.append(f"{self._bot.name} did not answer in {minutes} min. {cause}")

    def _all_started_have_reported(self, trigger: SentTrigger) -> bool:
        """Whether the bot started fewer pipelines than were asked for, and that many have reported."""
        batch = trigger.batch
        triggers = [each for each in self._comments.triggers if each.batch is batch]
        started = self._comments.started_count(trigger)
        if started is None or len(batch.replies) < len(triggers):
            return False
        asked = {name.casefold() for name in batch.names}
        reported = {
            check.pipeline.casefold()
            for check in self._checks
            if self._comments.led_to_run(triggers[0], [check])
        }
        return started < len(asked) and started <= len(reported & asked)

    def _count_reruns(self, pipeline: Sequence[Check], triggers: Sequence[SentTrigger]) -> int:
        """How often a pipeline was rerun on this head. -1 if it was never started.

        GitHub may not list every attempt, and a rerun by a button has no trigger. So the highest count wins.
        """
        by_name = []
        for_everything = []
        for trigger in triggers:
            if not trigger.comment.trusted and not self._comments.led_to_run(trigger, pipeline):
                continue  # a stranger's comment must not use up the reruns
            if trigger.names or not self._bot.takes_names:
                by_name.append(trigger)
            else:
                for_everything.append(trigger)

        attempts = max(len(check.runs) for check in pipeline)
        starts_by_name = len(by_name)
        if by_name and _started_before(pipeline, by_name[0].time):
            starts_by_name += 1  # the push started it first
        # A trigger for everything may have been meant for another pipeline. So each of the first few is
        # free, and the rest only ensure that the triggers end.
        starts_for_everything = len(for_everything) - self._situation.retries
        return max(attempts, starts_by_name, starts_for_everything) - 1

    def _lacks_approval(self) -> bool:
        """Whether the last run failed with a reply that asks for a label, which is still missing."""
        label = self._config.approval_label
        builds = self._comments.builds
        if not label or not builds or self._situation.snapshot.pull.has_label(label):
            return False
        last = builds[-1]
        return last.for_head and last.run.state == "failed" and label.casefold() in last.last_reply.casefold()

    def _would_cancel_a_run(self) -> bool:
        """Whether a new run would cancel one, of any kind and for any head, that is running or about to."""
        if not self._config.exclusive:
            return False
        if any(check.state == "running" for check in self._checks):
            return True
        for build in self._comments.builds[-1:]:
            if build.run.state == "running" and not self._situation.is_stale(build.run.changed):
                return True
        return any(map(self._is_about_to_run, self._comments.triggers[-1:]))

    def _is_about_to_run(self, trigger: SentTrigger) -> bool:
        if not self._situation.is_recent(trigger.time) or self._comments.led_to_run(trigger, self._checks):
            return False
        refusal = self._comments.reply_to(trigger, self._config.refused)
        rejection = self._comments.reply_to(trigger, self._config.rejected)
        return not refusal and not rejection


def _started_before(checks: Sequence[Check], time: float) -> bool:
    """Whether any run of these checks started before this time."""
    return any(0 < run.started < time for run in runs_of(checks))
