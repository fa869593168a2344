"""What `ci` was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from backport.config.ci import CiConfig
from backport.errors import UsageError
from backport.github.reruns import MERGE_METHODS

ANY_METHOD = "allowed"  # the first merge method that the repository allows


@dataclass(frozen=True, kw_only=True)
class CiRequest:
    """Each field is the option of that name. `timeout` is in minutes, and `interval` in seconds."""

    pulls: Sequence[str] = ()
    providers: Sequence[str] = ()
    pipelines: Sequence[str] = ()
    retries: int | None = None
    force: bool = False
    probe: str | None = None
    auto_merge: str | None = None
    watch: bool = False
    timeout: float = 360
    interval: float | None = None

    def check(self, config: CiConfig) -> None:
        try:
            config.check_names(self.providers, self.pipelines)
        except ValueError as error:
            raise UsageError(f"Cannot run `ci`: {error}.", "Correct --provider or --pipeline.") from None
        if self.auto_merge not in (None, ANY_METHOD, *MERGE_METHODS):
            raise UsageError(
                f"{self.auto_merge} is no merge method.", f"Give one of {', '.join(MERGE_METHODS)}."
            )
        if self.probe is None:
            return
        if not self.probe.strip() or not self.probe.isprintable() or '"' in self.probe:
            raise UsageError(
                "--probe takes stage names, on one line and with no quotes.", 'Write --probe "A, B".'
            )
        if not any(
            config.bots[name].probe for name in self.providers or config.providers if name in config.bots
        ):
            raise UsageError("None of the named providers has partial runs.", "Add --provider bot.")
        if self.watch:
            raise UsageError("--probe starts one partial run, and --watch full ones.", "Give one of them.")
