"""One thing that stands between a release and its tag."""

from dataclasses import dataclass
from typing import Literal

from backport.model import Change, Json

Kind = Literal["missed-fix", "reverted", "not-picked", "not-merged", "not-forward-ported"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    change: Change  # its commit is empty when the PR is not merged
    reason: str
    about: Change | None = None
    onto: str | None = None  # the branch that lacks the change, when that is not the audited one
    origin: str | None = None  # the branch that has it, when that is not the source
    command: str | None = None  # settles it

    def to_json(self) -> Json:
        return {
            "kind": self.kind,
            **self.change.to_json(),
            "commit": self.change.commit or None,
            "about": self.about and self.about.to_json(),
            "reason": self.reason,
            "command": self.command,
        }
