"""Whether to ask a comment bot for a pipeline, given what it was asked before."""

from collections.abc import Sequence
from dataclasses import dataclass

from backport.ci.dialogue import Ask, Dialogue
from backport.ci.report import Check, hold
from backport.config.template import fill
from backport.errors import BackportError, HubError
from backport.github.checks import Snapshot


@dataclass(frozen=True)
class Limits:
    now: float
    retries: int
    answer_minutes: int
    stale_minutes: int
    as_app: bool  # the token is an app's
    force: bool  # try also what will likely fail again

    def is_fresh(self, time: float) -> bool:
        return self.now - time < self.answer_minutes * 60

    def is_stale(self, time: float) -> bool:
        return bool(time) and self.now - time > self.stale_minutes * 60

    @property
    def spent(self) -> str:
        return f"no rerun left of {self.retries}"


class Asking:
    """Gathers the pipelines to ask one bot for. `checks` are all of the pull request's."""

    def __init__(
        self, dialogue: Dialogue, snapshot: Snapshot, checks: Sequence[Check], limits: Limits
    ) -> None:
        self._dialogue, self._snapshot, self._limits = dialogue, snapshot, limits
        self._bot, self._config = dialogue.bot, dialogue.bot.config
        self._checks = [check for check in checks if check.provider == self._bot.name]
        self._due: list[Check] = []
        self._notes: list[str] = []
        self.error: BackportError | None = None

    def consider(self, group: Sequence[Check], bad: Sequence[Check]) -> None:
        """`group` is one pipeline, with nothing running, and `bad` those of its checks that did not pass."""
        name = self._name(bad[0])
        asks = [
            a for a in self._dialogue.asks if a.for_head and not a.probe and a.covers(name, bad[0].pipeline)
        ]
        if asks and not self._answered(asks[-1], group) and self._settles(asks[-1], bad):
            return
        if any(check.name == check.pipeline and check.state == "passed" for check in group):
            hold(bad, "its pipeline passed without it")
        elif self._reruns(group, asks) >= self._limits.retries:
            hold(bad, self._limits.spent)
        elif self._busy():
            for check in bad:
                check.note = "waits: a new run would kill the running one"
        else:
            self._due += bad

    def commands(self) -> list[str]:
        """One `retry` serves when a job's name is unknown, unless it would also run what is held back."""
        failed = [check for check in self._checks if check.state == "failed"]
        unnamed = any(check.runs and check.name not in self._dialogue.jobs for check in self._due)
        retry = bool(self._config.retry) and unnamed and all(c in self._due and not c.stale for c in failed)
        rest = [check for check in self._due if not (retry and check.runs)]
        hold([c for c in rest if not self._bot.can_name(self._name(c))], "no command can spell its name")
        names = dict.fromkeys(self._name(check) for check in rest if not check.stuck)
        return [self._config.retry] * retry + self._bot.commands(list(names))

    def probe(self, stages: str) -> list[str]:
        if not self._config.probe:
            return []
        if self._busy():
            self._notes.append("No probe was sent: it would kill the run that is going on.")
            return []
        return [fill(self._config.probe, names=stages)]

    def notes(self) -> list[str]:
        replies = [f"{self._config.account} replied: {text}" for text in self._dialogue.unknown_replies()]
        return list(dict.fromkeys([*self._notes, *replies]))

    def _name(self, check: Check) -> str:
        return self._dialogue.jobs.get(check.pipeline, check.pipeline)

    def _answered(self, ask: Ask, group: Sequence[Check]) -> bool:
        """Whether a run followed. One that was already going counts once the bot has had its time."""
        if any(build.ask is ask for build in self._dialogue.builds):
            return True
        waited = not self._limits.is_fresh(ask.time)
        runs = (run for check in group for run in check.runs)
        queued = float("inf")
        return any(
            ((run.changed if waited else run.started) or run.changed or queued) > ask.time for run in runs
        )

    def _settles(self, ask: Ask, bad: Sequence[Check]) -> bool:
        """Say what became of a trigger that no run followed. False when asking again may help."""
        dialogue, limits, mine = self._dialogue, self._limits, ask.comment.mine
        expired = limits.force or limits.is_stale(ask.time)
        if refusal := dialogue.reply_to(ask, self._config.refused):
            if not mine or expired:
                return False
            hint = "Use the token of a person with write access, or add --force once this one has it."
            self.error = HubError(f"{self._config.account} refused the trigger: {refusal}", hint)
            hold(bad, "the sender lacks the rights")
            return True
        started, rejection = (
            dialogue.reply_to(ask, self._config.started),
            dialogue.reply_to(ask, self._config.rejected),
        )
        if limits.is_fresh(ask.time) and not (self._all_accounted_for(ask) if started else rejection):
            for check in bad:
                check.note = "asked for; no run yet"
            return True
        if started or rejection:
            if limits.force or not (mine or (ask.names and ask.comment.trusted)):
                return False
            hold(bad, "asked for, and did not start")
            self._notes.append(f"{self._config.account} replied: {rejection or started}")
            return True
        if not mine or expired:
            return False
        hold(bad, "asked for, and nothing started")
        if not ask.round.replies:
            self._notes.append(
                f"{self._bot.name} did not answer in {limits.answer_minutes} min. {self._why_silent(ask)}"
            )
        return True

    def _all_accounted_for(self, ask: Ask) -> bool:
        """The bot started fewer than were asked for, and that many have shown up."""
        count, names = self._dialogue.started_count(ask), {name.casefold() for name in ask.round.names}
        first = next(each for each in self._dialogue.asks if each.round is ask.round)
        heard = len(ask.round.replies) >= sum(each.round is ask.round for each in self._dialogue.asks)
        begun = {c.pipeline.casefold() for c in self._checks if self._answered(first, [c])}
        return heard and count is not None and count <= len(begun & names) and count < len(names)

    def _why_silent(self, ask: Ask) -> str:
        if self._snapshot.conflicting:
            return "The pull request has conflicts, which can keep a bot from starting."
        if self._limits.as_app:
            return "Bots mostly ignore an app's token, GITHUB_TOKEN included. Use a person's token."
        return f"Likely {ask.comment.author} is not on its list of senders, or it is down."

    def _reruns(self, group: Sequence[Check], asks: Sequence[Ask]) -> int:
        """Counted from the attempts and from the triggers: either record may have gaps. -1 before any."""
        runs = [run for check in group for run in check.runs]
        own = [ask for ask in asks if ask.comment.trusted or self._answered(ask, group)]
        # A trigger for everything reran this only if it had failed by then, which its attempts show.
        aimed = [ask for ask in own if ask.names or not self._bot.takes_names]
        first = not aimed or not any(0 < run.started < aimed[0].time for run in runs)
        attempts = max(len(check.runs) for check in group)
        return max(attempts - 1, len(aimed) - first, len(own) - len(aimed) - self._limits.retries - 1)

    def _busy(self) -> bool:
        """Whether a run of any kind, for any head, is going on or about to."""
        if not self._config.exclusive:
            return False
        dialogue = self._dialogue
        running = [
            b
            for b in dialogue.builds[-1:]
            if b.run.state == "running" and not self._limits.is_stale(b.run.changed)
        ]
        waiting = [
            ask
            for ask in dialogue.asks[-1:]
            if self._limits.is_fresh(ask.time)
            and not self._answered(ask, self._checks)
            and not any(
                dialogue.reply_to(ask, regex) for regex in (self._config.refused, self._config.rejected)
            )
        ]
        return bool(running or waiting) or any(check.state == "running" for check in self._checks)
