"""The `[backport.conflicts]` table."""

from dataclasses import dataclass

from backport.config.globs import matches
from backport.config.schema import Section, setting


@dataclass(frozen=True)
class ConflictsConfig(Section):
    keep: list[str] = setting([], "Globs of paths where a proposal keeps the release's version.")
    generated: dict[str, str] = setting(
        {}, "Globs of generated paths, each with the command that `resolve` can run to rebuild them."
    )

    def keeps(self, path: str) -> bool:
        return any(matches(glob, path) for glob in self.keep)

    def command_for(self, path: str) -> str | None:
        return next((command for glob, command in self.generated.items() if matches(glob, path)), None)
