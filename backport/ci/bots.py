"""A comment bot's language: the commands that we write, and the comments that we read."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from backport.config.ci import CiConfig, ProviderConfig
from backport.config.template import fill, pattern

_READ = 20_000  # characters of a comment; the patterns may be a project's own, and slow


class Bot:
    def __init__(self, name: str, config: ProviderConfig) -> None:
        self.name, self.config = name, config
        self.separator = config.separator or ", "
        self.takes_names = "{names}" in config.run

    def is_account(self, login: str) -> bool:
        return bool(login) and login.casefold() == self.config.account.removesuffix("[bot]").casefold()

    def claims(self, check: str) -> bool:
        return check == self.config.check or bool(self.find(self.config.checks, check))

    @staticmethod
    def find(regex: str, text: str) -> re.Match[str] | None:
        return re.search(regex, text[:_READ], re.I | re.M) if regex else None

    def capture(self, regex: str, text: str) -> str:
        return (found[1] or "") if (found := self.find(regex, text)) else ""

    def can_name(self, name: str) -> bool:
        """Whether the name survives in a command, as one name."""
        return not self.takes_names or (name.isprintable() and (self.separator.strip() or " ") not in name)

    def commands(self, names: Sequence[str]) -> list[str]:
        """The comments that start these pipelines."""
        size = (self.takes_names and self.config.limit) or len(names) or 1
        groups = (self.separator.join(names[at : at + size]) for at in range(0, len(names), size))
        return [f"{fill(self.config.run, names=group)} {self.config.arguments}".strip() for group in groups]

    @cached_property
    def _triggers(self) -> list[str]:
        """What we write ourselves is always recognised, whatever `trigger` says."""
        own = [f"{self.config.run} {self.config.arguments}".strip(), self.config.retry, self.config.probe]
        exact = [rf"\A{pattern(text, {'names': '.+'}).pattern}\Z" for text in own if text]
        return [*exact, self.config.trigger]

    def asked_names(self, comment: str) -> list[str] | None:
        """The names in a trigger; none of them when it asks for everything. None for any other comment."""
        for regex in filter(None, self._triggers):
            if found := list(re.finditer(regex, comment[:_READ].strip(), re.I | re.M)):
                lists = (each.groupdict().get("names") or "" for each in found)
                names = (n.strip() for text in lists for n in text.split(self.separator.strip() or None))
                return [name for name in names if name]
        return None

    def is_probe(self, comment: str) -> bool:
        own = self.config.probe and pattern(self.config.probe, {"names": ".+"}).fullmatch(comment.strip())
        return bool(own or self.find(self.config.probe_flags, comment))

    def jobs(self, replies: Iterable[str]) -> dict[str, str]:
        """The job behind each check, where a reply tells."""
        if not self.config.job_row:
            return {}
        rows = (row for reply in replies for row in re.finditer(self.config.job_row, reply[:_READ], re.M))
        return {row["check"].strip(): row["job"].strip() for row in rows}


def all_bots(config: CiConfig) -> dict[str, Bot]:
    return {name: Bot(name, each) for name, each in config.bots.items()}


def starter(pipeline: str, bots: Sequence[Bot]) -> Bot | None:
    """Who can start a pipeline that has not reported."""
    claiming = (bot for bot in bots if bot.claims(pipeline))
    return next(claiming, None) or next((bot for bot in bots if not bot.config.check), None)
