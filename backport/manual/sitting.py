"""One conflict that a person is working on. It is saved beside its worktree, to outlive the terminal."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backport import marks
from backport.errors import UsageError
from backport.options import Options
from backport.repo import Repo

_FILE = "backport-resolve.json"


@dataclass
class Sitting:
    path: str  # the worktree
    name: str
    title: str
    branch: str
    refs: list[str]  # the change itself, then those to pick after it
    options: dict[str, Any]
    flags: dict[str, Any]  # of the pick that follows
    start: str  # the work branch's tip, which the worktree's commits sit on
    todo: list[str]  # the commits still to apply; the first is the one in conflict
    copying: bool = False  # `todo` has the person's own commits, on their way to a branch that moved
    head: str = ""  # the commit that the conflict was opened on
    conflicts: dict[str, str] = field(default_factory=dict)  # each path's kind
    unmarked: dict[str, str] = field(default_factory=dict)  # conflicts that no marker shows: a digest each
    pristine: str = ""  # the worktree's content before the person touched it
    worked: bool = False  # an earlier conflict of it is settled
    proposal: dict[str, Any] | None = None
    format: int = marks.FORMAT

    def restored_options(self) -> Options:
        paths = {key: Path(self.options[key]) for key in ("directory", "config") if self.options[key]}
        return Options(**{**self.options, **paths})

    def save(self, git_dir: Path) -> None:
        draft = git_dir / f"{_FILE}.new"
        draft.write_text(json.dumps(dataclasses.asdict(self), default=str, indent=1))
        draft.replace(git_dir / _FILE)


def open_sittings(repo: Repo) -> dict[Path, Sitting]:
    """By the worktree's own git directory."""
    found = {}
    for file in sorted(repo.common_dir.glob(f"worktrees/*/{_FILE}")):
        try:
            found[file.parent] = Sitting(**json.loads(file.read_text()))
        except (ValueError, TypeError):
            hint = "Save your work from that worktree, then remove it with `git worktree remove`."
            raise UsageError(f"{file} is damaged, or from a newer backport.", hint) from None
    return found


def find_sitting(repo: Repo, ref: str | None) -> Sitting:
    """The one that `ref` names, else the one that we are inside, else the only one."""
    everyone = open_sittings(repo)
    if not everyone:
        raise UsageError("No conflict is open in this clone.", "Start with `backport resolve REF`.")
    inside = [sitting for git_dir, sitting in everyone.items() if git_dir == repo.git_dir]
    named = [s for s in everyone.values() if ref and ref.lstrip("#") in (s.name.lstrip("#"), s.refs[0])]
    if (
        len(
            found := named
            if ref and not (inside and inside[0] in named)
            else inside or list(everyone.values())
        )
        == 1
    ):
        return found[0]
    known = "; ".join(
        f"{sitting.name} for {sitting.branch}, in {sitting.path}" for sitting in everyone.values()
    )
    problem = f"No open conflict is {ref}." if ref and not found else "Several conflicts are open."
    raise UsageError(problem, f"Name one, or run inside its worktree: {known}.")
