"""The `[backport.conflicts]` table."""

from dataclasses import dataclass

from backport.config.schema import Section


@dataclass(frozen=True)
class ConflictsConfig(Section):
    pass
