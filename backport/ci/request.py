"""What `backport ci` is asked for: its options, what must pass, and the limits on reruns and waiting."""

from collections.abc import Sequence
from dataclasses import dataclass

from backport.config.ci import CiConfig
from backport.errors import UsageError
from backport.github.checks import BranchRequirements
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
class Requirements:
    """What must pass, and which providers may be asked to run it."""

    providers: Sequence[str]  # if empty, every provider that is seen on the pull request
    pipelines: Sequence[str]  # with the path rules applied
    only_named: bool  # other checks need not pass, unless GitHub requires them
    github: BranchRequirements  # from branch protection and rulesets
    push_starts_pipelines: bool = False  # `pipelines` need no trigger for their first run

    def allows(self, provider: str) -> bool:
        return not self.providers or provider in self.providers


@dataclass(frozen=True)
class Limits:
    """How often a check may be rerun, and how long to wait for it. Times are in seconds since the epoch."""

    now: float
    retries: int
    answer_minutes: int
    stale_minutes: int
    as_app: bool  # the token belongs to an app
    force: bool  # also rerun what will probably fail again

    def is_recent(self, time: float) -> bool:
        """Whether a bot or pipeline may still react to something that happened at this time."""
        return self.now - time < self.answer_minutes * 60

    def is_stale(self, time: float) -> bool:
        """Whether this was too long ago to keep waiting. The time 0, of a queued run, never is."""
        return time != 0 and self.now - time > self.stale_minutes * 60

    @property
    def no_reruns_left(self) -> str:
        """The note for a check that has used all its reruns."""
        return f"no reruns left (the limit is {self.retries})"
