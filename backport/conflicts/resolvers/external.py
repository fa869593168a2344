"""Hands a conflict to the user's resolver command. docs/resolver.md describes the protocol."""

import json
import logging
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from backport.git import Merge, Repository
from backport.git.merge import merge_texts
from backport.git.objects import SUBMODULE_MODE
from backport.git.worktree import CommandWorktree
from backport.model import Change, Commit, Conflict, Entry, Json, TreeId
from backport.text.terminal import short_list
from backport.user_command import run_command

log = logging.getLogger(__name__)

_PROTOCOL = 1
_MAX_INLINE_BYTES = 100_000  # a larger side is given only as a file
_MARKER_SIZE = 7  # as git writes them
_TEXT_KINDS = ("content", "add/add")


class FailedAttempt(NamedTuple):
    """An earlier answer, and what the verify command printed for it."""

    number: int
    tree: TreeId
    output: str


class Question(NamedTuple):
    """A conflicted pick of `commit` onto the tree `onto`, and what is known about it."""

    branch: str
    commit: Commit
    onto: TreeId
    merge: Merge
    prerequisites: Sequence[Change]
    other_releases: Mapping[str, Commit]  # the backport of the same commit, by branch
    previous: FailedAttempt | None = None


class Answer(NamedTuple):
    """The files that the command left, or else why it gave no answer."""

    tree: TreeId | None
    failure: str = ""


class ExternalResolver:
    """The resolver command. `worktree` is called only when it has to run."""

    def __init__(
        self, repo: Repository, command: str, timeout: float, worktree: Callable[[], CommandWorktree]
    ) -> None:
        self._repo = repo
        self._command = command
        self._timeout = timeout
        self._worktree = worktree
        self._answers: dict[object, tuple[TreeId, Answer]] = {}  # each with the tree that was asked about

    def ask(self, question: Question) -> Answer:
        """Run the command, unless it has answered for the same conflict among other picks."""
        if any(conflict.kind == "submodule" for conflict in question.merge.conflicts):
            return Answer(None, "it is not asked about submodules")
        attempt = question.previous.number if question.previous else 0
        key = question.commit.sha, tuple(question.merge.conflicts), attempt
        if key in self._answers:
            answer = self._carry_over(*self._answers[key], question.merge)
            if answer:
                return answer
        answer = self._run(question)
        self._answers[key] = question.merge.tree, answer
        return answer

    def _carry_over(self, asked: TreeId, answer: Answer, merge: Merge) -> Answer | None:
        """An earlier answer, in this merge. None if another file that it edited has changed since."""
        if not answer.tree:
            return answer
        objects = self._repo.objects
        conflicting = {conflict.path for conflict in merge.conflicts}
        edited = {change.path for change in self._repo.changes_between(asked, answer.tree)}
        if any(
            objects.entry(asked, path) != objects.entry(merge.tree, path) for path in edited - conflicting
        ):
            return None
        entries = {path: objects.entry(answer.tree, path) for path in edited | conflicting}
        return Answer(objects.edit_tree(merge.tree, entries))

    def _run(self, question: Question) -> Answer:
        log.info("Asking the resolver about %s", question.commit.sha[:10])
        worktree = self._worktree()
        with_markers = self._with_base_in_markers(question.merge)
        worktree.check_out(with_markers)
        worktree.remove_untracked()
        worktree.mark_unmerged(question.merge.conflicts)
        with tempfile.TemporaryDirectory(dir=self._repo.temp) as folder:
            document = json.dumps(self._describe(question, Path(folder)), indent=1)
            result = run_command(self._command, worktree.path, timeout=self._timeout, stdin=document.encode())
        if not result.passed:
            return Answer(None, result.output.rpartition("\n")[2])
        tree = worktree.snapshot(worktree.added_paths())
        edited = {change.path for change in self._repo.changes_between(with_markers, tree)}
        undecided = sorted(worktree.unmerged_paths() - edited)
        if undecided:
            return Answer(None, f"it did not resolve {short_list(undecided)}")
        return Answer(tree)

    def _with_base_in_markers(self, merge: Merge) -> TreeId:
        """The merged tree with markers in the `diff3` style, which merge tools need."""
        entries: dict[str, Entry | None] = {}
        for conflict in merge.conflicts:
            in_merge = self._repo.objects.entry(merge.tree, conflict.path)
            if conflict.kind not in _TEXT_KINDS or not in_merge:
                continue
            base, ours, theirs = (
                self._read(side) for side in (conflict.base, conflict.ours, conflict.theirs)
            )
            merged = merge_texts(self._repo, base, ours, theirs, _MARKER_SIZE, ("ours", "base", "theirs"))
            if merged and not merged.clean:
                entries[conflict.path] = Entry(in_merge.mode, self._repo.objects.write_blob(merged.text))
        return self._repo.objects.edit_tree(merge.tree, entries)

    def _describe(self, question: Question, folder: Path) -> Json:
        commit = question.commit
        paths = []
        for index, conflict in enumerate(question.merge.conflicts):
            paths.append(self._describe_path(conflict, folder / str(index)))
        other_releases = []
        for branch, backport in question.other_releases.items():
            other_releases.append(
                {"branch": branch, "commit": backport.sha, "diff": self._repo.diff_of_commits([backport.sha])}
            )
        previous = None
        if question.previous:
            diff = self._repo.diff_text(question.onto, question.previous.tree)
            previous = {"diff": diff, "output": question.previous.output}
        return {
            "schema": _PROTOCOL,
            "branch": question.branch,
            "commit": commit.sha,
            "message": commit.message,
            "diff": self._repo.diff_of_commits([commit.sha]),
            "paths": paths,
            "prerequisites": [change.to_json() for change in question.prerequisites],
            "other_releases": other_releases,
            "attempt": question.previous.number + 1 if question.previous else 1,
            "previous": previous,
        }

    def _describe_path(self, conflict: Conflict, folder: Path) -> Json:
        described = conflict.to_json()
        for name, side in (("base", conflict.base), ("ours", conflict.ours), ("theirs", conflict.theirs)):
            file = folder / name / Path(conflict.path).name  # tools tell the language by its name
            described[name] = self._describe_side(side, file) if side else None
        return described

    def _describe_side(self, side: Entry, file: Path) -> Json:
        data = self._read(side)
        file.parent.mkdir(parents=True)
        file.write_bytes(data)
        is_short_text = len(data) <= _MAX_INLINE_BYTES and b"\0" not in data
        text = data.decode(errors="replace") if is_short_text else None
        return {"mode": side.mode, "id": side.oid, "file": str(file), "text": text}

    def _read(self, side: Entry | None) -> bytes:
        if not side or side.mode == SUBMODULE_MODE:
            return b""
        return self._repo.objects.read(side.oid) or b""
