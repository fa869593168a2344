"""The `[backport.notes]` table."""

from dataclasses import dataclass

from backport.config.schema import Section


@dataclass(frozen=True)
class NotesConfig(Section):
    pass
