"""The `[backport.conflicts]` table."""

from dataclasses import dataclass

from backport.config.globs import matches
from backport.config.schema import Section, setting

_MAX_RESOLVER_TRIES = 10


@dataclass(frozen=True)
class ConflictsConfig(Section):
    """Paths that are never merged as text, and the command that resolves conflicts."""

    keep: list[str] = setting(
        [], "Paths where picks keep the release's version. Globs as in `.gitignore`, including `!`."
    )
    generated: dict[str, str] = setting(
        {},
        "Globs of generated paths, each with the command that `--verify` and `resolve --regenerate` run. "
        'The first that matches is used. A later `"!glob" = ""` excludes paths.',
    )
    resolver: str = setting("", "The shell command to which `--resolver` hands conflicts.")
    resolver_tries: int = setting(3, "With `--verify`: how often the resolver may answer for one conflict.")
    open_draft: bool = setting(False, "Open a draft PR for each conflict, with its markers committed.")
    draft_label: str = setting("backport-conflict", "The label of those draft PRs.")

    def __post_init__(self) -> None:
        if not 1 <= self.resolver_tries <= _MAX_RESOLVER_TRIES:
            raise ValueError(f"`resolver_tries` must be from 1 to {_MAX_RESOLVER_TRIES}")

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
