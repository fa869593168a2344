"""The `[backport.verify]` table."""

from dataclasses import dataclass

from backport.config.schema import Section, setting


@dataclass(frozen=True)
class VerifyConfig(Section):
    """The project's own build, which `--verify` runs before anything is pushed."""

    command: str = setting("", "The shell command. It must exit with 0 when the tree is good.")
    timeout_minutes: float = setting(
        60.0, "The time limit for one run of this command, of a generator or of the resolver."
    )

    def __post_init__(self) -> None:
        if not 0 < self.timeout_minutes <= 7 * 24 * 60:
            raise ValueError("`timeout_minutes` must be more than 0, and at most a week")
