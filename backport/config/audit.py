"""The `[backport.audit]` table."""

from dataclasses import dataclass

from backport.config.schema import Section


@dataclass(frozen=True)
class AuditConfig(Section):
    pass
