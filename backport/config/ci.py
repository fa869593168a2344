"""The `[backport.ci]` table."""

from dataclasses import dataclass

from backport.config.schema import Section


@dataclass(frozen=True)
class CiConfig(Section):
    pass
