"""The `[backport.ci]` table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from backport.config.globs import matches
from backport.config.schema import Section, setting
from backport.config.template import check_template

ACTIONS = "actions"  # the one provider that is no comment bot
_PATTERNS = ["checks", "trigger", "probe_flags", "started", "passed", "failed", "refused", "rejected"]
_CAPTURES = ("run_id", "commit", "answers")


@dataclass(frozen=True)
class ProviderConfig(Section):
    account: str = setting(
        "", "The bot's login. Only its replies are believed, and its checks are this bot's."
    )
    checks: str = setting("", "A regex for the names of further checks that this bot starts.")
    check: str = setting("", "For a bot that runs everything as one check: that check's name.")
    ignore: list[str] = setting([], "Globs of checks by this bot that are no tests.")
    run: str = setting("", "The comment that starts pipelines. `{names}` stands for their names.")
    arguments: str = setting("", "Added to the end of `run`.")
    separator: str = setting("", "Between the names. By default, a comma and a space.")
    limit: int = setting(0, "The most names in one comment. 0 is no limit.")
    retry: str = setting("", "The comment that reruns all that failed, for checks whose job is not known.")
    exclusive: bool = setting(False, "A new run kills the running one, so none is asked for during one.")
    nested_jobs: bool = setting(False, "A check named `PIPELINE (JOB)` belongs to `PIPELINE`.")
    probe: str = setting("", "The comment for `--probe`: a partial run that never counts. Needs `{names}`.")
    probe_flags: str = setting("", "A regex for what makes a trigger such a partial run.")
    trigger: str = setting("", "A regex for triggers, with a group `names`. By default, `run` and `retry`.")
    started: str = setting("", "A regex for the reply that a run began. It may have a group `count`.")
    passed: str = setting("", "A regex for the reply that the run passed. Needs `check`.")
    failed: str = setting("", "A regex for the reply that the run failed. It wins over `passed`.")
    refused: str = setting("", "A regex for the reply that the sender lacks rights.")
    rejected: str = setting("", "A regex for the reply that nothing was started.")
    run_id: str = setting("", "A regex whose group is the run that a reply is about.")
    commit: str = setting("", "A regex whose group is the commit that a reply is about.")
    answers: str = setting("", "A regex whose group is the id of the comment that a reply answers.")
    job_row: str = setting("", "A regex with groups `check` and `job`, for replies that name a check's job.")

    def __post_init__(self) -> None:
        check_template("run", self.run, "names")
        if self.probe:
            check_template("probe", self.probe, "names", "names")
        if self.limit < 0:
            raise ValueError("`limit` cannot be negative")
        for key in (*_PATTERNS, *_CAPTURES, "job_row"):
            try:
                regex = re.compile(getattr(self, key))
            except re.error as error:
                raise ValueError(f"`{key}` is not a regex: {error}") from None
            if regex.pattern and key in _CAPTURES and not regex.groups:
                raise ValueError(f"`{key}` needs a group in parentheses")
            if regex.pattern and key == "job_row" and not {"check", "job"} <= regex.groupindex.keys():
                raise ValueError("`job_row` needs the groups (?P<check>…) and (?P<job>…)")


@dataclass(frozen=True)
class PathRule(Section):
    paths: list[str] = setting([], "Globs, as in `.gitignore`.")
    pipelines: list[str] = setting([], "The pipelines that must pass too when a pick touches such a path.")


@dataclass(frozen=True)
class CiConfig(Section):
    providers: list[str] = setting([], "Who may be asked to run checks. By default, all that are seen.")
    pipelines: list[str] = setting([], "The pipelines that must pass. By default, all that report.")
    rules: list[PathRule] = setting([], "Further pipelines, by the files that the picks touch.")
    ignore: list[str] = setting([], "Globs of checks to leave out, unless GitHub requires them.")
    start_on_push: bool = setting(True, "`pick` asks `providers` for the pipelines after each push.")
    retries: int = setting(3, "Reruns for each check and head.")
    answer_minutes: int = setting(10, "How long a bot or a pipeline may take to start.")
    stale_minutes: int = setting(360, "After this long, a run that has not ended counts as failed.")
    provider: dict[str, ProviderConfig] = setting({}, "Your own bots, and changes to the built-in ones.")

    def __post_init__(self) -> None:
        if self.retries < 0 or not 0 < self.answer_minutes <= self.stale_minutes:
            raise ValueError("`retries` must be 0 or more, and `answer_minutes` from 1 to `stale_minutes`")
        if ACTIONS in self.provider:
            raise ValueError(f"the provider `{ACTIONS}` has no settings")
        if self.providers or self.provider:
            self.check_names(self.providers, [*self.pipelines, *(p for r in self.rules for p in r.pipelines)])
            for name, bot in self.bots.items():
                _check_bot(name, bot)

    @cached_property
    def bots(self) -> dict[str, ProviderConfig]:
        """The built-in comment bots with the project's changes, and the project's own."""
        import tomllib

        tables = tomllib.loads(Path(__file__).with_name("providers.toml").read_text("utf-8"))
        bots = {name: ProviderConfig(**table) for name, table in tables.items()}
        for name, own in self.provider.items():
            bots[name] = replace(bots.get(name, own), **{k: v for k, v in vars(own).items() if v})
        return bots

    def check_names(self, providers: Collection[str], pipelines: Collection[str]) -> None:
        known = [*self.bots, ACTIONS]
        if unknown := [name for name in providers if name not in known]:
            raise ValueError(f"there is no provider `{unknown[0]}`; there are {', '.join(known)}")
        if any(not name.strip() or not name.isprintable() for name in pipelines):
            raise ValueError("a pipeline's name must be one line, and not empty")

    def pipelines_for(self, paths: Collection[str]) -> list[str]:
        rules = (r for r in self.rules if any(matches(glob, path) for glob in r.paths for path in paths))
        return list(dict.fromkeys([*self.pipelines, *(name for rule in rules for name in rule.pipelines)]))


def _check_bot(name: str, bot: ProviderConfig) -> None:
    if not bot.run:
        raise ValueError(f"the provider `{name}` needs `run`, the comment that starts it")
    if (bot.passed or bot.failed) and not (bot.check and bot.account):
        raise ValueError(f"the provider `{name}` needs `check` and `account` to read results from replies")
    if bot.probe_flags and re.search(bot.probe_flags, bot.arguments):
        raise ValueError(f"with these `arguments`, `{name}` would never update its check; use --probe")
