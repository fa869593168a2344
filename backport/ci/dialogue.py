"""The triggers on a pull request, and what one bot replied."""

import re
from dataclasses import dataclass, field

from backport.ci.bots import Bot
from backport.github.checks import Run, RunState, Snapshot, seconds
from backport.model import Comment

_LINK = re.compile(r"https?://[^\s)>]+")
_TAG = re.compile(r"</?\w{1,10} ?/?>")


@dataclass
class Round:
    """Triggers with no reply between them, and the replies that follow: most replies name no trigger."""

    names: list[str] = field(default_factory=list)
    replies: list[Comment] = field(default_factory=list)


@dataclass
class Ask:
    """A trigger. With no `names` it asks for everything."""

    comment: Comment
    names: list[str]
    probe: bool
    round: Round
    for_head: bool

    @property
    def time(self) -> float:
        return seconds(self.comment.created)

    def covers(self, *names: str) -> bool:
        return not self.names or bool({n.casefold() for n in names} & {n.casefold() for n in self.names})


@dataclass
class Build:
    """A run that we know of from replies."""

    run: Run
    ask: Ask | None
    for_head: bool

    @property
    def probe(self) -> bool:
        return bool(self.ask and self.ask.probe)


class Dialogue:
    def __init__(self, bot: Bot, snapshot: Snapshot) -> None:
        self.bot, self._snapshot = bot, snapshot
        self.asks: list[Ask] = []
        self.replies: list[Comment] = []
        self._builds: dict[str, Build] = {}
        current = Round()
        for comment in snapshot.comments:
            if bot.is_account(comment.author) and not (
                comment.mine and bot.asked_names(comment.body) is not None
            ):
                self.replies.append(comment)
                current.replies.append(comment)
                self._follow_build(comment)
            elif (names := bot.asked_names(comment.body)) is not None:
                current = Round() if current.replies or not self._head_was_asked else current
                current.names += names
                for_head = seconds(comment.created) >= snapshot.arrived
                self.asks.append(Ask(comment, names, bot.is_probe(comment.body), current, for_head))
        self.jobs = bot.jobs(reply.body for reply in self.replies)

    @property
    def _head_was_asked(self) -> bool:
        return bool(self.asks) and self.asks[-1].for_head

    @property
    def builds(self) -> list[Build]:
        """In the order they started, for any head."""
        return list(self._builds.values())

    def _follow_build(self, reply: Comment) -> None:
        bot, config, text, at = self.bot, self.bot.config, reply.body, seconds(reply.created)
        states: dict[RunState, str] = {
            "failed": config.failed,
            "passed": config.passed,
            "running": config.started,
        }
        state = next((state for state, regex in states.items() if bot.find(regex, text)), None)
        if not state or not (config.passed or config.failed):
            return
        unfinished = [key for key, build in self._builds.items() if build.run.state == "running"]
        key = bot.capture(config.run_id, text) or (
            unfinished[-1] if unfinished and state != "running" else f"reply {reply.id}"
        )
        if key not in self._builds:
            answered = bot.capture(config.answers, text)
            ask = next((a for a in reversed(self.asks) if answered in ("", str(a.comment.id))), None)
            for_head = ask.for_head if ask else at >= self._snapshot.arrived
            self._builds[key] = Build(Run(key, config.check, state, at, at), ask, for_head)
        build = self._builds[key]
        link = _LINK.search(text)
        build.run = build.run._replace(state=state, changed=at, url=link[0] if link else build.run.url)
        if commit := bot.capture(config.commit, text):
            build.for_head = self._snapshot.pull.head_sha.startswith(commit.lower())
            if build.ask:
                build.ask.for_head = build.for_head

    def reply_to(self, ask: Ask, regex: str) -> str:
        """The first such reply, as one plain line."""
        return next((gist(r.body) for r in ask.round.replies if self.bot.find(regex, r.body)), "")

    def started_count(self, ask: Ask) -> int | None:
        """How many pipelines the bot says that it started."""
        found = (self.bot.find(self.bot.config.started, reply.body) for reply in ask.round.replies)
        counts = [count for each in found if each and (count := each.groupdict().get("count"))]
        return sum(int(count) for count in counts if count.isdecimal()) if counts else None

    def unknown_replies(self) -> list[str]:
        """What the bot said about the last trigger, and we cannot read."""
        config = self.bot.config
        known = (
            config.started,
            config.passed,
            config.failed,
            config.refused,
            config.rejected,
            config.job_row,
        )
        replies = self.asks[-1].round.replies if self._head_was_asked else []
        return [gist(r.body) for r in replies if not any(self.bot.find(regex, r.body) for regex in known)][
            -3:
        ]


def gist(reply: str) -> str:
    return " ".join(_TAG.sub(" ", reply[:2000]).split())[:300]
