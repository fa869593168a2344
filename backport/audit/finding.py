"""One problem that `audit` reports."""

from dataclasses import dataclass
from typing import Literal

from backport.model import Change, CommitId, Json

Kind = Literal[
    "missed-fix",
    "reverted",
    "not-picked",
    "not-merged",
    "not-forward-ported",
    "conflict-markers",
    "follow-up",
]


@dataclass(frozen=True)
class Finding:
    """A change that needs attention before the release is tagged. `reason` continues "It ..."."""

    kind: Kind
    change: Change  # its commit is empty when the PR is not merged
    reason: str
    about: Change | None = None  # the change that it fixes or reverts
    onto: str | None = None  # the branch that lacks the change, when that is not the audited one
    origin: str | None = None  # the branch that has it, when that is not the source
    command: str | None = None  # a command line that resolves it
    repairs: CommitId | None = None  # the missed change through which it concerns the release, if any
    doubt: str | None = None  # why a release can ship without it; continues "It ..."
    backport_pr: int | None = None  # the open PR that has it

    @property
    def is_advice(self) -> bool:
        """Advice is listed apart from the findings, and changes no exit code."""
        return self.kind == "follow-up" or self.doubt is not None

    @property
    def can_be_dismissed(self) -> bool:
        """No release can ship with conflict markers."""
        return self.kind != "conflict-markers"

    def to_json(self) -> Json:
        return {
            "kind": self.kind,
            **self.change.to_json(),
            "commit": self.change.commit or None,
            "about": self.about and self.about.to_json(),
            "reason": self.reason,
            "doubt": self.doubt,
            "command": self.command,
        }
