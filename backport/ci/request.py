"""The options of `backport ci`."""

from collections.abc import Sequence
from dataclasses import dataclass

from backport.config.ci import CiConfig
from backport.errors import UsageError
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
