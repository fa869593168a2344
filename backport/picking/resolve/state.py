"""A conflict that a person is resolving: its state, saved in the worktree's git directory, and its report."""

import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from backport.errors import Exit, UsageError
from backport.git import Repository
from backport.history.messages.references import parse_ref
from backport.model import NO_COMMIT, CommitId, Item, Json
from backport.options import Options
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, Reason, ReleasePlan
from backport.picking.plan.job import PickJob
from backport.picking.request import Request
from backport.text import marks

_FILE = "backport-resolve.json"


class MergeInProgress(TypedDict):
    """The forward merge that a conflict belongs to."""

    into: str
    name: str  # of the branch that is merged
    commit: CommitId
    settled: list[str]  # the paths that need no person, each with its rule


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
    merge: MergeInProgress | None = None  # then there are no `refs` and no `todo`

    def restored_options(self) -> Options:
        """The options of the `resolve` that opened it."""
        options = dict(self.options)
        for key in ("directory", "config"):
            if options[key]:
                options[key] = Path(options[key])
        return Options(**options)

    @property
    def known_commits(self) -> set[str]:
        """The source commits of the change, as far as they are known."""
        if self.commits or self.merge:
            return set(self.commits)
        known: set[str] = set() if self.copying else set(self.todo)
        if not parse_ref(self.refs[0]).number:
            known.add(self.refs[0])
        return known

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


def new_session(
    job: PickJob,
    plan: ReleasePlan,
    decision: Decision,
    options: Options,
    refs: Sequence[str],
    directory: Path | None,
) -> ResolveSession:
    """The session for a planned conflict. `refs` are the change, and those to pick after it."""
    candidate = decision.candidate
    release = job.release
    conflict = _open_conflict(decision, release.branch)
    [numbered] = job.selector.with_numbers([candidate.summary()])
    return ResolveSession(
        path=str(worktree_path(job.repo, release.branch, candidate.name, directory)),
        name=candidate.name,
        title=candidate.title,
        branch=release.branch,
        refs=[_lasting_ref(candidate, refs[0]), *refs[1:]],
        options=dataclasses.asdict(pinned_options(options, job.repo, release.name, release.branch)),
        flags=following_flags(job.request),
        start=plan.branches[0].branch.tip,
        todo=list(conflict.commits_to_pick),
        conflicts={each.path: each.kind for each in conflict.conflicts},
        pr=numbered.pr,
        commits=sorted(candidate.all_commits),
        repositories=list(job.selector.slugs),
    )


def pinned_options(options: Options, repo: Repository, release: str, branch: str) -> Options:
    """`continue` may run from anywhere, and days later. So what the options mean now is kept."""
    config = absolute_config(options)
    return dataclasses.replace(
        options, directory=repo.directory, config=config, branch=branch, releases=[release]
    )


def following_flags(request: Request) -> dict[str, Any]:
    """The flags that `continue` takes over."""
    flags: dict[str, Any] = {"mode": request.mode, "no_push": request.no_push, "signoff": request.signoff}
    if request.verify or request.verify_command:
        flags.update(verify=request.verify, verify_command=request.verify_command)
    return flags


def worktree_path(repo: Repository, branch: str, name: str, directory: Path | None) -> Path:
    path = directory.absolute() if directory else _default_path(repo, branch, name)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} exists.", "Give --worktree a new directory.")
    return path


def _open_conflict(decision: Decision, branch: str) -> ConflictDetails:
    """Raises unless the change has a conflict that a worktree can resolve."""
    name = decision.candidate.name
    if decision.reason is Reason.MARKERS_MERGED:
        hint = f"Remove them in a pull request against {branch}."
        raise UsageError(f"The conflict markers of {name} are merged already.", hint)
    if decision.reason is Reason.MARKERS_COPIED:
        message = f"The conflict markers of {name} are in #{decision.backport_pr}."
        raise UsageError(message, "Remove them on its branch.")
    if decision.status != "conflict" or not decision.conflict:
        why = f" ({decision.explanation})" if decision.explanation else ""
        hint = (
            "Use `backport pick` to pick it."
            if decision.status == "clean"
            else "There is nothing to resolve."
        )
        raise UsageError(f"{name} does not conflict: it is {decision.status}{why}.", hint)
    return decision.conflict


def absolute_config(options: Options) -> Path | None:
    return options.find(options.config).absolute() if options.config else None


def _default_path(repo: Repository, branch: str, name: str) -> Path:
    """A directory inside `.git` that no other conflict uses. `release/1.2` and `release-1.2` look alike."""
    folder = re.sub(r"[^\w.]+", "-", f"{branch[:80]}-{name}")
    in_use = {Path(session.path) for session in open_sessions(repo).values()}
    path = repo.common_dir / "backport" / folder
    attempt = 1
    while path in in_use:
        attempt += 1
        path = path.with_name(f"{folder}_{attempt}")
    return path


def _lasting_ref(candidate: Candidate, typed: str) -> str:
    """A REF that will still name this change later, which a branch name or `HEAD~2` might not."""
    if candidate.pull:
        return str(candidate.pr)
    if len(candidate.commits) == 1:
        return candidate.summary().commit
    return typed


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
