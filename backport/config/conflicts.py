"""The `[backport.conflicts]` table."""

from dataclasses import dataclass

from backport.config.globs import matches
from backport.config.schema import Section, setting


@dataclass(frozen=True)
class ConflictsConfig(Section):
    """Paths that are never merged as text."""

    keep: list[str] = setting(
        [], "Paths where a proposal keeps the release's version. Globs as in `.gitignore`, including `!`."
    )
    generated: dict[str, str] = setting(
        {},
        "Globs of generated paths, each with the command that `resolve --regenerate` runs. "
        'The first that matches is used. A later `"!glob" = ""` excludes paths.',
    )

    def keeps(self, path: str) -> bool:
        """Whether the release's version of this path always wins."""
        return matches(self.keep, path)

    def command_for(self, path: str) -> str | None:
        """The command that generates this path, or None if it is not generated."""
        if not matches(list(self.generated), path):
            return None
        for glob, command in self.generated.items():
            if matches([glob], path):
                return command
        return None
