"""Reads a pull request's comments for one bot: the triggers sent to it, and its replies."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from backport.ci.bots import Bot, capture, search
from backport.ci.report import Check, runs_of
from backport.config.ci import REPLY_REGEXES
from backport.errors import HubError
from backport.github.checks import Run, RunState, Snapshot
from backport.github.client import epoch_seconds
from backport.model import Comment
from backport.text import terminal
from backport.text.terminal import FEW, WIDTH

_LINK = re.compile(r"https?://[^\s)>]+")  # a URL, which may be inside a Markdown link
_HTML_TAG = re.compile(r"</?\w{1,10} ?/?>")  # a tag without attributes, such as <samp> or <br />


@dataclass
class Batch:
    """Triggers with no reply between them, and the replies that follow.

    Most replies do not say which trigger they answer, so they belong to the whole batch.
    """

    names: list[str] = field(default_factory=list)  # the pipelines that its triggers ask for
    replies: list[Comment] = field(default_factory=list)


@dataclass
class SentTrigger:
    """A comment, by anyone, that asks the bot to start pipelines."""

    comment: Comment
    names: list[str]  # empty if it asks for everything
    is_probe: bool
    batch: Batch
    for_head: bool  # it is about the PR's current head

    @property
    def time(self) -> float:
        return epoch_seconds(self.comment.created)

    def covers(self, *names: str) -> bool:
        """Whether it asks for a pipeline that has one of these names."""
        if not self.names:
            return True
        asked = {name.casefold() for name in self.names}
        return any(name.casefold() in asked for name in names)


@dataclass
class Build:
    """A run that the bot reported in its replies."""

    run: Run
    trigger: SentTrigger | None
    for_head: bool
    is_probe: bool  # it is a partial run, or may be one
    last_reply: str = ""


class BotComments:
    """The triggers for one bot on a pull request, its replies, and the builds that they report."""

    def __init__(self, bot: Bot, snapshot: Snapshot, is_recent: Callable[[float], bool]) -> None:
        self.bot = bot
        self._is_recent = is_recent
        self._snapshot = snapshot
        self.triggers: list[SentTrigger] = []
        self.replies: list[Comment] = []
        self._builds: dict[str, Build] = {}  # by run id
        for comment in snapshot.comments:
            self._add(comment)
        self.job_names = bot.parse_job_names(reply.body for reply in self.replies)  # by check

    @property
    def builds(self) -> list[Build]:
        """The builds for any head, in the order in which they started."""
        return list(self._builds.values())

    @property
    def full_run_triggers(self) -> list[SentTrigger]:
        """The triggers that asked for a full run on the current head."""
        return [trigger for trigger in self.triggers if trigger.for_head and not trigger.is_probe]

    @property
    def was_skipped(self) -> bool:
        """Whether the bot passed its check on the current head without a run, and no run has passed."""
        if any(
            build.for_head and not build.is_probe and build.run.state == "passed" for build in self.builds
        ):
            return False
        for reply in self.replies:
            is_for_head = epoch_seconds(reply.created) >= self._snapshot.pushed_at
            if is_for_head and search(self.bot.config.skipped, reply.body):
                return True
        return False

    def led_to_run(self, trigger: SentTrigger, checks: Iterable[Check]) -> bool:
        """Whether a run of these checks, or a build, followed the trigger.

        A run that was already in progress counts too, once the bot has had its time to answer.
        """
        if any(build.trigger is trigger for build in self.builds):
            return True
        bot_had_time = not self._is_recent(trigger.time)
        for run in runs_of(checks):
            time = run.started if run.started and not bot_had_time else run.changed
            is_queued = time == 0 and run.state == "running"
            if is_queued or time > trigger.time:
                return True
        return False

    @property
    def account(self) -> str:
        """The bot's login, for a message: the one that replied last."""
        return self.replies[-1].author if self.replies else self.bot.name

    def refusal_error(self, refusal: str) -> HubError:
        """The error for a reply that our account may not send triggers."""
        hint = "Use the token of a person with write access, or add --force once this account has it."
        return HubError(f"{self.account} refused the trigger: {refusal}", hint)

    def reply_to(self, trigger: SentTrigger, regex: str) -> str:
        """The first reply to a trigger that matches, as one plain line. Empty if there is none."""
        for reply in trigger.batch.replies:
            if search(regex, reply.body):
                return _summarise(reply.body)
        return ""

    def started_count(self, trigger: SentTrigger) -> int | None:
        """How many pipelines the bot says that it started. None if it does not say."""
        counts = []
        for reply in trigger.batch.replies:
            match = search(self.bot.config.started, reply.body)
            if match and match.groupdict().get("count"):
                counts.append(match["count"])
        if not counts:
            return None
        return sum(int(count) for count in counts if count.isdecimal())

    def unknown_replies(self) -> list[str]:
        """The newest replies to the last trigger that match none of the bot's regexes."""
        if not self._last_trigger_is_for_head:
            return []
        config = self.bot.config
        known = [getattr(config, key) for key in (*REPLY_REGEXES, "job_row")]
        unknown = []
        for reply in self.triggers[-1].batch.replies:
            if not any(search(regex, reply.body) for regex in known):
                unknown.append(_summarise(reply.body))
        return unknown[-FEW:]

    @property
    def _last_trigger_is_for_head(self) -> bool:
        return bool(self.triggers) and self.triggers[-1].for_head

    def _add(self, comment: Comment) -> None:
        names = self.bot.parse_trigger(comment.body)
        is_our_trigger = comment.mine and names is not None  # we may be using the bot's own account
        if self.bot.is_account(comment.author) and not is_our_trigger:
            self._add_reply(comment)
        elif names is not None:
            self._add_trigger(comment, names)

    def _add_trigger(self, comment: Comment, names: list[str]) -> None:
        if self._last_trigger_is_for_head and not self.triggers[-1].batch.replies:
            batch = self.triggers[-1].batch
        else:
            batch = Batch()
        batch.names += names
        for_head = epoch_seconds(comment.created) >= self._snapshot.pushed_at
        self.triggers.append(SentTrigger(comment, names, self.bot.is_probe(comment.body), batch, for_head))

    def _add_reply(self, reply: Comment) -> None:
        self.replies.append(reply)
        if self.triggers:
            self.triggers[-1].batch.replies.append(reply)
        state = self._reported_state(reply)
        if state:
            self._update_build(reply, state)

    def _reported_state(self, reply: Comment) -> RunState | None:
        """The state of the build that a reply reports, if it reports one."""
        config = self.bot.config
        if not config.passed and not config.failed:  # this bot reports its results as checks only
            return None
        if search(config.failed, reply.body):
            return "failed"
        if search(config.passed, reply.body):
            return "passed"
        if search(config.started, reply.body):
            return "running"
        return None

    def _update_build(self, reply: Comment, state: RunState) -> None:
        run_id = self._run_id(reply, state)
        if run_id not in self._builds:
            self._builds[run_id] = self._new_build(run_id, reply, state)
        build = self._builds[run_id]

        build.last_reply = reply.body
        link = _LINK.search(reply.body)
        url = link[0] if link else build.run.url
        build.run = build.run._replace(state=state, changed=epoch_seconds(reply.created), url=url)

        commit = capture(self.bot.config.commit, reply.body)
        if commit:  # this is better evidence than the time of the comment
            build.for_head = self._snapshot.pull.head_sha.startswith(commit.lower())
            if build.trigger:
                build.trigger.for_head = build.for_head

    def _run_id(self, reply: Comment, state: RunState) -> str:
        """The run that a reply is about. A result that names none belongs to the last unfinished one."""
        named = capture(self.bot.config.run_id, reply.body)
        if named:
            return named
        unfinished = [run_id for run_id, build in self._builds.items() if build.run.state == "running"]
        if unfinished and state != "running":
            return unfinished[-1]
        return f"reply {reply.id}"

    def _new_build(self, run_id: str, reply: Comment, state: RunState) -> Build:
        time = epoch_seconds(reply.created)
        trigger = self._trigger_of(reply)
        for_head = trigger.for_head if trigger else time >= self._snapshot.pushed_at
        run = Run(run_id, self.bot.config.check, state, started=time, changed=time)
        if trigger:
            is_probe = trigger.is_probe
        else:  # if its trigger was deleted or edited, nothing shows that it was a full run
            is_probe = self.bot.has_partial_runs and bool(capture(self.bot.config.answers, reply.body))
        return Build(run, trigger, for_head, is_probe)

    def _trigger_of(self, reply: Comment) -> SentTrigger | None:
        """The trigger that a reply links to. If it links to none, the last one."""
        comment_id = capture(self.bot.config.answers, reply.body)
        for trigger in reversed(self.triggers):
            if not comment_id or comment_id == str(trigger.comment.id):
                return trigger
        return None


def _summarise(reply: str) -> str:
    """The start of a reply, as one line without HTML."""
    text = _HTML_TAG.sub(" ", reply)
    return terminal.text(" ".join(text.split()), WIDTH)
