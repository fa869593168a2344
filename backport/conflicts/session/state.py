"""One conflict that a person is working on. It is saved beside its worktree, to outlive the terminal."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backport import marks
from backport.errors import UsageError
from backport.git import Repository
from backport.options import Options
from backport.releases.naming import line_of, plain

_FILE = "backport-resolve.json"


@dataclass
class ResolveSession:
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

    def fits(self, ref: str | None, options: Options) -> bool:
        [own] = self.options["releases"]
        names = (self.name.lstrip("#"), self.refs[0])
        return (
            (
                not ref
                or any(name == ref.lstrip("#") or (len(ref) >= 7 and name.startswith(ref)) for name in names)
            )
            and (not options.branch or options.branch.endswith(self.branch))
            and all(plain(release) in (own, line_of(own), self.branch) for release in options.releases)
        )

    def save(self, git_dir: Path) -> None:
        draft = git_dir / f"{_FILE}.new"
        draft.write_text(json.dumps(dataclasses.asdict(self), default=str, indent=1))
        draft.replace(git_dir / _FILE)


def open_sittings(repo: Repository) -> dict[Path, ResolveSession]:
    """By the worktree's own git directory."""
    found = {}
    for file in sorted(repo.common_dir.glob(f"worktrees/*/{_FILE}")):
        try:
            found[file.parent] = ResolveSession(**json.loads(file.read_text()))
        except (ValueError, TypeError):
            hint = "Save your work from that worktree, then remove it with `git worktree remove`."
            raise UsageError(f"{file} is damaged, or from a newer backport.", hint) from None
    return found


def find_sitting(repo: Repository, ref: str | None, options: Options) -> ResolveSession:
    """Of those that fit the REF and the release: the one that we are inside, else the only one."""
    everyone = open_sittings(repo)
    if not everyone:
        raise UsageError("No conflict is open in this clone.", "Start with `backport resolve REF`.")
    fitting = {git_dir: sitting for git_dir, sitting in everyone.items() if sitting.fits(ref, options)}
    if repo.git_dir in fitting or len(fitting) == 1:
        return fitting.get(repo.git_dir) or next(iter(fitting.values()))
    known = "; ".join(f"{each.name} for {each.branch}, in {each.path}" for each in everyone.values())
    problem = "Several conflicts are open." if fitting else "That conflict is not open."
    raise UsageError(problem, f"Name its REF and release, or run inside its worktree: {known}.")
