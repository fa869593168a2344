"""What `resolve`, `continue` and `abort` report about an open conflict."""

from dataclasses import dataclass, field

from backport.conflicts.session.state import ResolveSession
from backport.errors import Exit
from backport.model import Item, Json


@dataclass
class ResolveReport:
    """A conflict and what happened to it. `state` is `open`, `aborted`, or with --dry-run, `planned`."""

    state: str
    sitting: ResolveSession  # the name is part of the public API
    item: Item | None = None
    notices: list[str] = field(default_factory=list)
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {
            "state": self.state,
            "worktree": self.sitting.path,
            "branch": self.sitting.branch,
            "conflicts": [{"path": path, "kind": kind} for path, kind in self.sitting.conflicts.items()],
            "item": self.item and self.item.to_json(),
            "notices": self.notices,
        }
