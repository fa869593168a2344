"""A conflict that a person is resolving: its state, saved in the worktree's git directory, and its report."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backport.errors import Exit, UsageError
from backport.git import Repository
from backport.history.messages.references import names_repository, parse_ref
from backport.model import NO_COMMIT, CommitId, Item, Json
from backport.options import Options
from backport.text import marks
from backport.versions import line_of, normalize, version_key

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

    @property
    def known_commits(self) -> set[str]:
        """The source commits of the change, as far as they are known."""
        if self.commits:
            return set(self.commits)
        known: set[str] = set() if self.copying else set(self.todo)
        if not parse_ref(self.refs[0]).number:
            known.add(self.refs[0])
        return known

    def fits(self, ref: str | None, options: Options) -> bool:
        """Whether a REF, source repository, branch and release, as far as given, mean this conflict.

        It reads no git data. `lookup.py` first turns revisions into SHAs, and branches into full refs.
        """
        if ref and not self._is_named_by(ref):
            return False
        if options.source_repo and not self._is_from(options.source_repo):
            return False
        remote = self.options["remote"] or "origin"
        spellings = (self.branch, f"refs/heads/{self.branch}", f"{remote}/{self.branch}")
        if options.branch and options.branch not in spellings:
            return False
        return all(map(self._is_for_release, options.releases))

    def save(self, git_dir: Path) -> None:
        """Replace the file in one step, so that an interruption cannot damage it."""
        draft = git_dir / f"{_FILE}.new"
        draft.write_text(json.dumps(dataclasses.asdict(self), default=str, indent=1))
        draft.replace(git_dir / _FILE)

    def _is_named_by(self, text: str) -> bool:
        ref = parse_ref(text)
        short_sha = ref.revision.lower()
        if len(short_sha) >= _SHORTEST_SHA and any(sha.startswith(short_sha) for sha in self.known_commits):
            return True
        if not ref.number or (ref.number != self.pr and f"#{ref.number}" != self.name):
            return False
        if not ref.place or not self.repositories:
            return True
        return any(names_repository(ref.place, slug) for slug in self.repositories)

    def _is_from(self, source_repo: str) -> bool:
        """Whether `resolve` had this --source-repo. In another repository, a number is another PR."""
        own: str = self.options["source_repo"] or ""
        return own.casefold() == source_repo.casefold()

    def _is_for_release(self, release: str) -> bool:
        """A conflict for 1.24.3 is also one for 1.24, unless 1.24.3 has a branch of its own."""
        [own] = self.options["releases"]
        names = [own, self.branch]
        numbers = version_key(own)
        has_own_branch = version_key(self.branch)[-len(numbers) :] == numbers
        if not has_own_branch:
            names.append(line_of(own))
        return release in names or normalize(release) in names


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
