"""The `[backport.ci]` table."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from backport.config import Section, setting
from backport.config.patterns import check_allowed, check_needed, compile_regex, matches

ACTIONS = "actions"  # GitHub Actions: the only provider that is not a comment bot
_BUILT_IN_BOTS = Path(__file__).with_name("providers.toml")
REPLY_REGEXES = ("started", "passed", "failed", "skipped", "refused", "rejected")  # one for each kind
_PLAIN_REGEXES = ("checks", "trigger", "probe_flags", "filtered", *REPLY_REGEXES)
_REGEXES_WITH_A_GROUP = ("run_id", "commit", "answers")


@dataclass(frozen=True)
class ProviderConfig(Section):
    """A CI bot that is controlled through comments on the pull request."""

    account: str | list[str] = setting(
        "",
        "The bot's login, or several. Only their replies are trusted, and their checks belong to this bot.",
    )
    checks: str = setting("", "A regex for the names of other checks that this bot starts.")
    check: str = setting("", "For a bot that runs everything as one check: the name of that check.")
    ignore: list[str] = setting([], "Globs for this bot's checks that are not tests.")
    merge_status: str = setting(
        "", "The status that says whether the bot will merge. Ignored whoever posts it."
    )
    not_tests: list[str] = setting([], "Checks that it posts without running a test.")
    hold_label: str = setting("", "The label of a pull request whose tests the bot holds back.")
    trust_label: str = setting("", "The label that lets tests run on a stranger's pull request.")
    approval_label: str = setting(
        "", "A label that a run may need. A failure that names it is not rerun without it."
    )
    run: str = setting("", "The comment that starts pipelines. `{names}` is replaced with their names.")
    arguments: str = setting("", "Text to add to the end of `run`.")
    separator: str = setting("", "The text between names. By default, a comma and a space.")
    limit: int = setting(0, "The maximum number of names in one comment. 0 means no limit.")
    retry: str = setting("", "The comment that reruns all failed checks. Used when a check's job is unknown.")
    exclusive: bool = setting(False, "A new run cancels the current one, so wait until that has ended.")
    nested_jobs: bool = setting(False, "A check named `PIPELINE (JOB)` belongs to `PIPELINE`.")
    probe: str = setting("", "The comment for `--probe`: a partial run that never counts. Needs `{names}`.")
    probe_flags: str = setting("", "A regex for the flags that make a comment start a partial run.")
    trigger: str = setting(
        "", "A regex for comments that start a run, with a group `names`. By default, `run` and `retry`."
    )
    started: str = setting("", "A regex for the reply that a run started. It may have a group `count`.")
    passed: str = setting("", "A regex for the reply that the run passed. Needs `check`.")
    failed: str = setting("", "A regex for the reply that the run failed. It has priority over `passed`.")
    skipped: str = setting("", "A regex for the reply that the bot passed its check without a run.")
    refused: str = setting("", "A regex for the reply that the sender lacks permission.")
    rejected: str = setting("", "A regex for the reply that nothing was started.")
    filtered: str = setting("", "A regex for the reply that a pipeline's filters exclude the PR.")
    run_id: str = setting("", "A regex whose group is the run that a reply is about.")
    commit: str = setting("", "A regex whose group is the commit that a reply is about.")
    answers: str = setting("", "A regex whose group is the id of the comment that a reply answers.")
    job_row: str = setting("", "A regex with groups `check` and `job`, for replies that name a check's job.")

    def __post_init__(self) -> None:
        check_allowed("run", self.run, ["names"])
        if self.probe:
            check_allowed("probe", self.probe, ["names"])
            check_needed("probe", self.probe, "names")
        if self.limit < 0:
            raise ValueError("`limit` cannot be negative")
        self._check_regexes()

    @property
    def accounts(self) -> list[str]:
        """The bot's logins, without "[bot]"."""
        logins = [self.account] if isinstance(self.account, str) else self.account
        return [login.removesuffix("[bot]") for login in logins if login]

    def _check_regexes(self) -> None:
        for key in _PLAIN_REGEXES:
            compile_regex(key, getattr(self, key))
        for key in _REGEXES_WITH_A_GROUP:
            regex = compile_regex(key, getattr(self, key))
            if regex.pattern and not regex.groups:
                raise ValueError(f"`{key}` needs a group in parentheses")
        job_row = compile_regex("job_row", self.job_row)
        if job_row.pattern and not {"check", "job"}.issubset(job_row.groupindex):
            raise ValueError("`job_row` needs the groups (?P<check>…) and (?P<job>…)")


@dataclass(frozen=True)
class PathRule(Section):
    """Pipelines that are required only when the picks change certain paths."""

    paths: list[str] = setting([], "Globs as in `.gitignore`, including `!`.")
    pipelines: list[str] = setting([], "The pipelines that must also pass when a pick changes such a path.")


@dataclass(frozen=True)
class CiConfig(Section):
    """The pipelines, and how to start them."""

    providers: list[str] = setting([], "The providers that may run checks. By default, all that are seen.")
    pipelines: list[str] = setting(
        [], "The pipelines that must pass. By default, all that report, and the tests of recent PRs."
    )
    rules: list[PathRule] = setting([], "More pipelines, depending on the files that the picks change.")
    ignore: list[str] = setting([], "Shell globs for checks to ignore, unless GitHub requires them.")
    start_on_push: bool = setting(True, "After each push, `pick` asks `providers` to start the pipelines.")
    retries: int = setting(3, "How often to rerun a check on the same commit.")
    answer_minutes: int = setting(10, "How long a bot or a pipeline may take to start.")
    stale_minutes: int = setting(360, "A run that has not ended after this long counts as failed.")
    provider: dict[str, ProviderConfig] = setting(
        {}, "Your own bots, and changes to the built-in ones. All regexes except `job_row` ignore case."
    )

    def __post_init__(self) -> None:
        if self.retries < 0 or not 0 < self.answer_minutes <= self.stale_minutes:
            raise ValueError("`retries` must be 0 or more, and `answer_minutes` from 1 to `stale_minutes`")
        if ACTIONS in self.provider:
            raise ValueError(f"the provider `{ACTIONS}` has no settings")
        if self.providers or self.provider:
            by_path = [name for rule in self.rules for name in rule.pipelines]
            self.check_names(self.providers, [*self.pipelines, *by_path])
            for name, bot in self.bots.items():
                _check_bot(name, bot)

    @cached_property
    def bots(self) -> dict[str, ProviderConfig]:
        """All comment bots by name: the built-in ones with the project's changes, and the project's own."""
        tables = tomllib.loads(_BUILT_IN_BOTS.read_text("utf-8"))
        bots = {name: ProviderConfig(**table) for name, table in tables.items()}
        for name, configured in self.provider.items():
            changes = {key: value for key, value in vars(configured).items() if value}
            bots[name] = replace(bots.get(name, configured), **changes)
        return bots

    def check_names(self, providers: Collection[str], pipelines: Collection[str]) -> None:
        """Raise a `ValueError` for an unknown provider, or a pipeline name that no comment can hold."""
        known = [*self.bots, ACTIONS]
        for name in providers:
            if name not in known:
                raise ValueError(f"there is no provider `{name}`; there are {', '.join(known)}")
        for name in pipelines:
            if not name.strip() or not name.isprintable():
                raise ValueError("a pipeline's name must be one line, and not empty")

    def pipelines_for(self, paths: Collection[str]) -> list[str]:
        """The pipelines that must pass for a change to these paths."""
        pipelines = list(self.pipelines)
        for rule in self.rules:
            if any(matches(rule.paths, path) for path in paths):
                pipelines += rule.pipelines
        return list(dict.fromkeys(pipelines))


def _check_bot(name: str, bot: ProviderConfig) -> None:
    """Checks that only make sense after the project's keys are merged with the built-in ones."""
    if not bot.run:
        raise ValueError(f"the provider `{name}` needs `run`, the comment that starts it")
    if (bot.passed or bot.failed) and not (bot.check and bot.accounts):
        raise ValueError(f"the provider `{name}` needs `check` and `account` to read results from replies")
    if bot.probe_flags and re.search(bot.probe_flags, bot.arguments):
        raise ValueError(f"with these `arguments`, `{name}` would never update its check; use --probe")
