"""The saved state of a conflict that a person is resolving. It lives in the worktree's git directory."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backport import marks
from backport.errors import UsageError
from backport.git import Repository
from backport.model import NO_COMMIT, CommitId
from backport.options import Options

_FILE = "backport-resolve.json"


@dataclass
class ResolveSession:
    """One open conflict. The fields are a stored format: see docs/marks.md before changing them."""

    path: str  # the worktree
    name: str  # of the change, such as `#123`
    title: str
    branch: str  # the release branch
    refs: list[str]  # the change itself, then those to pick after it
    options: dict[str, Any]  # of the `resolve` that opened it
    flags: dict[str, Any]  # of the pick that follows
    start: CommitId  # the work branch's tip, which the worktree's commits sit on
    todo: list[CommitId]  # the commits still to apply; the first is the one in conflict
    copying: bool = False  # `todo` has the person's own commits, on their way to a branch that moved
    head: CommitId = NO_COMMIT  # the commit that the conflict was opened on
    conflicts: dict[str, str] = field(default_factory=dict)  # each path's kind
    unmarked: dict[str, str] = field(default_factory=dict)  # conflicts that no marker shows: a digest each
    pristine: str = ""  # the worktree's content before the person touched it, as a tree
    worked: bool = False  # an earlier conflict of this change is resolved
    proposal: dict[str, Any] | None = None
    format: int = marks.FORMAT
    # The other names of the change. A session that an earlier release opened has none.
    pr: int | None = None
    commits: list[CommitId] = field(default_factory=list)  # on the source branch, with the merge commit
    repositories: list[str] = field(default_factory=list)  # each `owner/name` of the source repository

    def restored_options(self) -> Options:
        """The options of the `resolve` that opened it."""
        options = dict(self.options)
        for key in ("directory", "config"):
            if options[key]:
                options[key] = Path(options[key])
        return Options(**options)

    def save(self, git_dir: Path) -> None:
        """Replace the file in one step, so that an interruption cannot damage it."""
        draft = git_dir / f"{_FILE}.new"
        draft.write_text(json.dumps(dataclasses.asdict(self), default=str, indent=1))
        draft.replace(git_dir / _FILE)


def open_sessions(repo: Repository) -> dict[Path, ResolveSession]:
    """The open conflicts of a clone, by the git directory of each one's worktree."""
    sessions = {}
    for file in sorted(repo.common_dir.glob(f"worktrees/*/{_FILE}")):
        try:
            sessions[file.parent] = ResolveSession(**json.loads(file.read_text()))
        except (ValueError, TypeError):
            hint = "Save your work from that worktree, then remove it with `git worktree remove`."
            raise UsageError(f"{file} is damaged, or from a newer backport.", hint) from None
    return sessions
