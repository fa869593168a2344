"""The worktree of an open conflict: opening the conflict in it, and committing what the person did."""

import dataclasses
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from backport.config.root import ConflictsConfig
from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.commits import Signature, author_of
from backport.git.merge import Merge, has_markers, paths_with_new_markers
from backport.git.tree_builder import FailedPick, Guard, Step, TreeBuilder, TreeState
from backport.git.worktree import Worktree
from backport.model import Commit, CommitId, Person, Proposal, TreeId
from backport.picking.publish.commits import Committer
from backport.picking.resolve.state import ResolveSession
from backport.text import marks
from backport.text.terminal import short_list
from backport.user_command import environment_without_secrets

_CONFLICTS_COMMENT = re.compile(r"^# Conflicts:\n(#.*\n?)*", re.M)  # git adds it to the message


class _NewCommit(NamedTuple):
    """A commit that is still to be written."""

    tree: TreeId
    message: str
    author: Signature


class ConflictWorktree:
    """A session and its worktree. Each method that changes one saves the session."""

    def __init__(self, repo: Repository, session: ResolveSession) -> None:
        self.repo = repo
        self.session = session
        self.files = Worktree(repo, Path(session.path))

    def create(
        self, committer: Committer, config: ConflictsConfig, guard: Guard, proposal: Proposal | None
    ) -> None:
        """Create the worktree of a new session, with the conflict open in it."""
        _ = committer.identity  # fail before anything is created, if git does not know the user
        self.files.create(self.session.start)
        self.save()
        self.advance(committer, config, guard)
        self.offer(proposal)

    def save(self) -> None:
        self.session.save(self.files.git_dir())

    def has_work(self) -> bool:
        """Whether removing the worktree would lose something that the person did."""
        session = self.session
        if session.worked:
            return True
        if not self.files.exists:
            return False
        return self.files.head() != session.head or self.files.snapshot() != session.pristine

    def commits(self) -> list[CommitId]:
        """What the worktree has added to the work branch, oldest first."""
        commits = self.repo.log(self.files.head(), exclude=[self.session.start], oldest_first=True)
        return [commit.sha for commit in commits]

    def advance(self, committer: Committer, config: ConflictsConfig, guard: Guard) -> FailedPick | None:
        """Apply the commits that are left, up to the next conflict. Open that one, and return it."""
        session = self.session
        head = self.files.head()
        start = TreeState.at(self.repo.tree_of(head))
        commits = map(self.repo.commit, session.todo)
        result = TreeBuilder(self.repo, config.keeps, guard).apply(
            start, "copy" if session.copying else "pick", commits
        )
        if isinstance(result, FailedPick):
            failure, state = result, result.state
            session.todo = session.todo[session.todo.index(failure.commit.sha) :]
        else:
            failure, state = None, result
            session.todo = []
        written = committer.commit_steps(head, state.steps)
        session.head = written[-1].sha if written else head
        session.conflicts = {}
        session.proposal = None
        self.files.reset(session.head)
        if failure:
            self._open_conflict(failure, committer.identity.person, config)
        session.pristine = self.files.snapshot()
        self.save()
        return failure

    def open_merge(self, ours: CommitId, theirs: CommitId, merge: Merge, message: str) -> None:
        """Open the conflicts of a merge, as `git merge` leaves them. The worktree need not exist yet."""
        session = self.session
        if not self.files.exists:
            self.files.create(ours)
        session.start = session.head = ours
        self.save()
        self.files.reset(ours)
        self.files.start_merge(merge, theirs, message)
        session.conflicts = {conflict.path: conflict.kind for conflict in merge.conflicts}
        self._note_unmarked_conflicts()
        session.pristine = self.files.snapshot()
        self.save()

    def offer(self, proposal: Proposal | None) -> None:
        """Keep a proposal for a later --use-proposal."""
        self.session.proposal = {**dataclasses.asdict(proposal), "used": False} if proposal else None
        self.save()

    def use_proposal(self) -> None:
        session = self.session
        if not session.proposal:
            raise NeedsPerson(
                f"There is no proposal for {session.name}.", f"Resolve it by hand in {session.path}."
            )
        tree = TreeId(session.proposal["tree"])
        if self.files.snapshot() not in (session.pristine, tree):
            hint = "Run `backport abort --force` to start again."
            raise NeedsPerson("The proposal would overwrite your edits.", hint)
        self.files.replace_files(tree)
        session.proposal["used"] = True
        self.save()

    def regenerate(self, config: ConflictsConfig) -> list[str]:
        """Rebuild each generated file that conflicts. Returns notices for the person."""
        generators = _generators(config, self.session.conflicts)
        if not generators:
            return ["No generated file conflicts."]
        commands = dict.fromkeys(generators.values())
        self.files.show_all_files()  # from a part of the tree, a generator would write a wrong file
        for command in commands:
            run_generator(command, self.files.path)
        self.files.stage(*generators)
        return [f"Ran `{command}`." for command in commands]

    def generator_hints(self, config: ConflictsConfig) -> list[str]:
        generators = _generators(config, self.files.unmerged_paths())
        return [
            f"{path} is generated: --regenerate runs `{command}`." for path, command in generators.items()
        ]

    def resolved_tree(self) -> TreeId:
        """The files as a tree. Raises if the person has not decided about one of them."""
        unmarked = self.session.unmarked
        undecided = [path for path in self.files.unmerged_paths() if unmarked.get(path) == self._digest(path)]
        if undecided:
            hint = "Edit or regenerate each, keep it as it is with `git add`, or drop it with `git rm`."
            if any((self.files.path / path).is_dir() for path in undecided):
                hint += " For a submodule, run `git update-index --cacheinfo 160000,COMMIT,PATH`."
            raise NeedsPerson(f"These files are not resolved yet: {', '.join(undecided)}.", hint)
        untracked = self.files.untracked_paths()
        if untracked:
            raise NeedsPerson(
                f"These files are untracked: {short_list(untracked)}.", "`git add` each, or delete it."
            )
        return self.files.snapshot()

    def move_to(self, tip: CommitId) -> None:
        """Start over on a work branch that moved, with the person's commits as what is left to apply."""
        session = self.session
        session.todo = self.commits()
        session.copying = True
        session.start = tip
        session.head = tip
        self.files.keep_head_as("backport-resolved")
        self.files.reset(tip)
        self.save()

    def _open_conflict(self, failure: FailedPick, committer: Person, config: ConflictsConfig) -> None:
        """Run a real cherry-pick, so that git's own commands and people's merge tools work as usual."""
        session = self.session
        kinds = {conflict.path: conflict.kind for conflict in failure.merge.conflicts}
        self.files.show_conflicts(failure.merge.conflicts)
        if any(conflict.objection for conflict in failure.merge.conflicts):  # git itself would commit it
            self.files.replace_files(failure.merge.tree)
            session.conflicts = kinds
            return
        self.files.cherry_pick(failure.commit, committer, record_origin=not session.copying)
        session.conflicts = {path: kinds.get(path, "file/directory") for path in self.files.unmerged_paths()}
        for path in _generators(config, session.conflicts):  # they get no text merge
            self.files.check_out_ours(path)
        changed = {*session.conflicts, *self.repo.changed_paths([failure.commit.sha])}
        for path in filter(config.keeps, sorted(changed)):
            self.files.restore(path, exists=bool(self.repo.objects.entry(failure.state.tree, path)))
        self._note_unmarked_conflicts()

    def _note_unmarked_conflicts(self) -> None:
        without_markers = [path for path in self.files.unmerged_paths() if not self._shows_conflict(path)]
        self.session.unmarked = {path: self._digest(path) for path in without_markers}

    def _shows_conflict(self, path: str) -> bool:
        """Whether git wrote markers into a file. A binary one may have such lines by chance."""
        return self.session.conflicts.get(path) != "binary" and has_markers(self._read(path))

    def _read(self, path: str) -> bytes:
        file = self.files.path / path
        return file.read_bytes() if file.is_file() else b""

    def _digest(self, path: str) -> str:
        if not os.path.lexists(self.files.path / path):
            return ""
        return hashlib.sha256(self._read(path)).hexdigest()


def commit_resolution(worktree: ConflictWorktree, committer: Committer) -> None:
    """Commit the resolution of the open conflict. Further commits that the person made stay."""
    session = worktree.session
    repo = worktree.repo
    tree = worktree.resolved_tree()
    head = worktree.files.head()
    if not repo.is_ancestor(session.head, head):
        hint = f"Return to {session.head[:10]}, or `backport abort --force`."
        raise NeedsPerson(
            "The worktree is no longer based on the commit where the conflict was opened.", hint
        )
    own = repo.log(head, exclude=[session.head], oldest_first=True, first_parent=True)
    original = repo.commit(session.todo[0]) if session.todo else None

    # The person's first commit, or else their files, become the pick. Anything left over gets its own commit.
    new_commits = [_NewCommit(commit.tree, commit.message, author_of(commit)) for commit in own]
    if original:
        message = _message(session, committer, original, own, how_resolved(session, tree))
        pick = _NewCommit(own[0].tree if own else tree, message, author_of(original))
        new_commits = [pick, *new_commits[1:]]
    committed_tree = new_commits[-1].tree if new_commits else repo.tree_of(head)
    if tree != committed_tree:
        new_commits.append(_NewCommit(tree, f"Adapt the backport of {session.name}\n", committer.identity))

    before = repo.commit(session.head)
    tip = before
    for index, new in enumerate(new_commits):
        marked = paths_with_new_markers(repo, before.tree, new.tree, (original or before).tree)
        if marked:
            hint = f"Edit them in {session.path}. If you have committed them, amend that commit."
            raise NeedsPerson(f"Conflict markers are left in {', '.join(marked)}.", hint)
        # The pick stays even if it is empty: its trailer says that this commit is dealt with.
        if new.tree != tip.tree or (original and index == 0):
            tip = committer.commit(new.tree, tip.sha, new.message, new.author)

    worktree.files.reset(tip.sha)
    session.todo = session.todo[1:]
    session.head = tip.sha
    session.worked = True
    session.pristine = tree
    worktree.save()


def how_resolved(session: ResolveSession, tree: TreeId) -> tuple[str, ...]:
    """By hand, unless the result is the proposal as `--use-proposal` wrote it."""
    proposal = session.proposal
    # A session of an earlier release does not say whether its proposal was used.
    if proposal and proposal["tree"] == tree and proposal.get("used", True):
        return marks.proposal_resolutions(proposal["rules"], proposal["confidence"], by_person=True)
    return (marks.BY_HAND,)


def _message(
    session: ResolveSession,
    committer: Committer,
    original: Commit,
    own: Sequence[Commit],
    resolutions: tuple[str, ...],
) -> str:
    """The original's message, or the person's if they committed with other words."""
    if session.copying:  # it already has our trailers
        return own[0].message if own else original.message
    if own:
        words = _CONFLICTS_COMMENT.sub("", own[0].message)
        original = original._replace(message=words.replace(marks.picked_line(original.sha), ""))
    return committer.message(Step("pick", original, original.tree, resolutions=resolutions))


def _generators(config: ConflictsConfig, paths: Iterable[str]) -> dict[str, str]:
    """The command for each of these paths that is generated."""
    return {path: command for path in paths if (command := config.command_for(path))}


def run_generator(command: str, directory: Path) -> None:
    """Run a command from the config in a shell, with no token and no input. Raises if it fails."""
    result = subprocess.run(
        command,
        shell=True,
        cwd=directory,
        env=environment_without_secrets(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode:
        output = result.stdout.decode(sys.getfilesystemencoding(), "replace").strip()[-2000:]
        raise NeedsPerson(f"`{command}` failed:\n{output}", "Resolve the other files first, then try again.")
