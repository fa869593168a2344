"""The syntax of a comment bot: the commands that we write, and the comments that we read.

Every `pick` imports this module, so keep its imports light.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from backport.config.ci import CiConfig, ProviderConfig
from backport.config.patterns import fill, pattern

_MAX_SEARCHED = 20_000  # characters of a comment, because a project's own regexes may be slow


class Bot:
    """A CI bot that is controlled through comments, as its config describes it."""

    def __init__(self, name: str, config: ProviderConfig) -> None:
        self.name = name
        self.config = config
        self.takes_names = "{names}" in config.run  # if not, its command starts everything
        self._separator = config.separator or ", "

    def is_account(self, login: str) -> bool:
        return any(login.casefold() == account.casefold() for account in self.config.accounts)

    def claims(self, check: str) -> bool:
        """Whether the config says that this bot starts the check of this name."""
        return check == self.config.check or search(self.config.checks, check) is not None

    @property
    def has_partial_runs(self) -> bool:
        return bool(self.config.probe or self.config.probe_flags)

    def can_name(self, pipeline: str) -> bool:
        """Whether the bot would read this name, in a command, as one name."""
        if not self.takes_names:
            return True
        separator = self._separator.strip() or " "
        return pipeline.isprintable() and separator not in pipeline

    def commands(self, pipelines: Sequence[str]) -> list[str]:
        """The comments that start these pipelines."""
        if not pipelines:
            return []
        per_comment = len(pipelines)
        if self.takes_names and self.config.limit:
            per_comment = self.config.limit
        comments = []
        for start in range(0, len(pipelines), per_comment):
            names = self._separator.join(pipelines[start : start + per_comment])
            command = fill(self.config.run, names=names)
            comments.append(f"{command} {self.config.arguments}".strip())
        return comments

    def parse_trigger(self, comment: str) -> list[str] | None:
        """The pipelines that a comment asks for. Empty if it asks for all; None if it is not a trigger."""
        text = comment[:_MAX_SEARCHED].strip()
        for regex in self._trigger_regexes:
            matches = list(re.finditer(regex, text, re.I | re.M))
            if matches:
                return self._names_in(matches)
        return None

    def is_probe(self, comment: str) -> bool:
        """Whether a trigger asks for a partial run."""
        if self.config.probe and pattern(self.config.probe, {"names": ".+"}).fullmatch(comment.strip()):
            return True
        return search(self.config.probe_flags, comment) is not None

    def parse_job_names(self, replies: Iterable[str]) -> dict[str, str]:
        """For each check that a reply lists, the job name to use for it in a command."""
        if not self.config.job_row:
            return {}
        jobs = {}
        for reply in replies:
            for row in re.finditer(self.config.job_row, reply[:_MAX_SEARCHED], re.M):
                jobs[row["check"].strip()] = row["job"].strip()
        return jobs

    @cached_property
    def _trigger_regexes(self) -> list[str]:
        """Our own commands come first, so that they are recognised whatever `trigger` says."""
        run = f"{self.config.run} {self.config.arguments}".strip()
        regexes = []
        for template in (run, self.config.retry, self.config.probe):
            if template:
                command = pattern(template, {"names": ".+"}).pattern
                regexes.append(rf"\A{command}\Z")
        if self.config.trigger:
            regexes.append(self.config.trigger)
        return regexes

    def _names_in(self, matches: Iterable[re.Match[str]]) -> list[str]:
        separator = self._separator.strip() or None  # None splits at any white space
        names = []
        for match in matches:
            listed = match.groupdict().get("names") or ""
            names += [name.strip() for name in listed.split(separator) if name.strip()]
        return names


def search(regex: str, text: str) -> re.Match[str] | None:
    """Search with a regex from a bot's config. An empty one matches nothing."""
    if not regex:
        return None
    return re.search(regex, text[:_MAX_SEARCHED], re.I | re.M)


def capture(regex: str, text: str) -> str:
    """The first group of such a regex. Empty if it does not match."""
    match = search(regex, text)
    return (match[1] or "") if match else ""


def all_bots(config: CiConfig) -> dict[str, Bot]:
    return {name: Bot(name, bot_config) for name, bot_config in config.bots.items()}


def bot_for(pipeline: str, bots: Sequence[Bot]) -> Bot | None:
    """The bot that can start a pipeline which has not reported yet."""
    for bot in bots:
        if bot.claims(pipeline):
            return bot
    for bot in bots:
        if not bot.config.check:  # a bot with `check` runs only that one
            return bot
    return None


def first_triggers(config: CiConfig, paths: Collection[str]) -> list[str]:
    """The comments to post after a push. `paths` are the files that the picks touch."""
    if not config.start_on_push or not config.providers:
        return []
    known = all_bots(config)
    bots = [known[name] for name in dict.fromkeys(config.providers) if name in known]
    pipelines = config.pipelines_for(paths)
    comments = []
    for bot in bots:
        if bot.config.check:
            names = [bot.config.check]
        else:
            names = [name for name in pipelines if bot_for(name, bots) is bot and bot.can_name(name)]
        comments += bot.commands(names)
    return comments
