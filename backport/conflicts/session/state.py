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
from backport.releases.versions import line_of, normalize

_FILE = "backport-resolve.json"
_SHORTEST_SHA = 7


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

    def restored_options(self) -> Options:
        """The options of the `resolve` that opened it."""
        options = dict(self.options)
        for key in ("directory", "config"):
            if options[key]:
                options[key] = Path(options[key])
        return Options(**options)

    def fits(self, ref: str | None, options: Options) -> bool:
        """Whether a REF, branch and release, as far as they are given, can mean this conflict."""
        if ref and not self._is_named_by(ref):
            return False
        if options.branch and not options.branch.endswith(self.branch):
            return False
        [own] = self.options["releases"]
        return all(normalize(release) in (own, line_of(own), self.branch) for release in options.releases)

    def save(self, git_dir: Path) -> None:
        """Replace the file in one step, so that an interruption cannot damage it."""
        draft = git_dir / f"{_FILE}.new"
        draft.write_text(json.dumps(dataclasses.asdict(self), default=str, indent=1))
        draft.replace(git_dir / _FILE)

    def _is_named_by(self, ref: str) -> bool:
        names = (self.name.lstrip("#"), self.refs[0])
        if ref.lstrip("#") in names:
            return True
        return len(ref) >= _SHORTEST_SHA and any(name.startswith(ref) for name in names)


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


def find_session(repo: Repository, ref: str | None, options: Options) -> ResolveSession:
    """Of the conflicts that fit the REF and the release: the one that we are inside, or else the only one."""
    sessions = open_sessions(repo)
    if not sessions:
        raise UsageError("No conflict is open in this clone.", "Start with `backport resolve REF`.")
    fitting = {git_dir: session for git_dir, session in sessions.items() if session.fits(ref, options)}
    if repo.git_dir in fitting:
        return fitting[repo.git_dir]
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    known = "; ".join(f"{each.name} for {each.branch}, in {each.path}" for each in sessions.values())
    problem = "Several conflicts are open." if fitting else "That conflict is not open."
    raise UsageError(problem, f"Name its REF and release, or run inside its worktree: {known}.")
