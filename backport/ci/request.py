"""What `backport ci` is asked for, and the situation in which it decides."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from backport.ci.bot_comments import BotComments
from backport.ci.bots import all_bots
from backport.ci.report import Check
from backport.config.ci import CiConfig
from backport.errors import UsageError
from backport.github.checks import BranchRequirements, Snapshot
from backport.github.rules import MERGE_METHODS

ANY_METHOD = "allowed"  # the first merge method that the repository allows


@dataclass(frozen=True, kw_only=True)
class CiRequest:
    """What `backport ci` was asked to do. Each field is the option of that name."""

    pulls: Sequence[str] = ()
    providers: Sequence[str] = ()
    pipelines: Sequence[str] = ()
    retries: int | None = None
    force: bool = False
    probe: str | None = None
    auto_merge: str | None = None
    watch: bool = False
    timeout: float = 360  # minutes
    interval: float | None = None  # seconds

    def check(self, config: CiConfig) -> None:
        """Raise `UsageError` if an option is invalid."""
        try:
            config.check_names(self.providers, self.pipelines)
        except ValueError as error:
            raise UsageError(f"Cannot run `ci`: {error}.", "Correct --provider or --pipeline.") from None
        if self.auto_merge not in (None, ANY_METHOD, *MERGE_METHODS):
            hint = f"Give one of {', '.join(MERGE_METHODS)}."
            raise UsageError(f"{self.auto_merge} is not a merge method.", hint)
        if self.probe is not None:
            self._check_probe(self.probe, config)

    def _check_probe(self, stages: str, config: CiConfig) -> None:
        if not stages.strip() or not stages.isprintable() or '"' in stages:
            hint = 'Write --probe "A, B".'
            raise UsageError("--probe takes stage names, on one line and with no quotes.", hint)
        providers = self.providers or config.providers
        bots = [config.bots[name] for name in providers if name in config.bots]
        if not any(bot.probe for bot in bots):
            raise UsageError("None of the named providers has partial runs.", "Add --provider bot.")
        if self.watch:
            raise UsageError("--probe starts one partial run, and --watch full ones.", "Give one of them.")


@dataclass(frozen=True)
class Situation:
    """All that a decision rests on: the state of CI, what must pass, and the limits on reruns and waiting.

    Where both the request and the config have a setting, the request's counts.
    """

    snapshot: Snapshot
    config: CiConfig
    request: CiRequest = field(default_factory=CiRequest)
    paths: Sequence[str] = ()  # those that the PR changes, for the config's path rules
    github: BranchRequirements = field(default_factory=BranchRequirements)  # protection and rulesets
    as_app: bool = False  # the token belongs to an app, which most bots ignore
    missing_usual: Sequence[Check] = ()  # see `testing.py`
    now: float = field(default_factory=lambda: time.time())

    @cached_property
    def comments(self) -> dict[str, BotComments]:
        """The triggers and replies of each bot, by provider."""
        bots = all_bots(self.config)
        return {name: BotComments(bot, self.snapshot, self.is_recent) for name, bot in bots.items()}

    @cached_property
    def apps_on_base(self) -> set[str]:
        """The apps and accounts that reported a result on the tip of the release branch."""
        return {run.poster for run in self.snapshot.base_runs if run.poster and not run.skipped}

    @property
    def providers(self) -> Sequence[str]:
        """Those that may be asked. If empty, every provider that is seen on the pull request."""
        return self.request.providers or self.config.providers

    def allows(self, provider: str) -> bool:
        return not self.providers or provider in self.providers

    @property
    def pipelines(self) -> Sequence[str]:
        """Those that must pass."""
        return self.request.pipelines or self.config.pipelines_for(self.paths)

    @property
    def only_named(self) -> bool:
        """Whether other checks need not pass, unless GitHub requires them."""
        return bool(self.request.pipelines or self.config.pipelines)

    @property
    def retries(self) -> int:
        return self.config.retries if self.request.retries is None else self.request.retries

    @property
    def no_reruns_left(self) -> str:
        """The note for a check that has used all its reruns."""
        return f"no reruns left (the limit is {self.retries})"

    @property
    def is_fresh(self) -> bool:
        """Whether CI may still start by itself."""
        return self.is_recent(self.snapshot.ready_at)

    def is_recent(self, moment: float) -> bool:
        """Whether a bot or pipeline may still react to something that happened then."""
        return self.now - moment < self.config.answer_minutes * 60

    def is_stale(self, moment: float) -> bool:
        """Whether this was too long ago to keep waiting. The time 0, of a queued run, never is."""
        return moment != 0 and self.now - moment > self.config.stale_minutes * 60
