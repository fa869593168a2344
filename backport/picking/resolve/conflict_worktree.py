"""The worktree of an open conflict: opening the conflict in it, and keeping the session up to date."""

import dataclasses
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from backport.config.root import ConflictsConfig
from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.merge import has_markers
from backport.git.tree_builder import FailedPick, TreeBuilder, TreeState
from backport.git.worktree import Worktree
from backport.model import CommitId, Person, Proposal, TreeId
from backport.picking.publish.commits import Committer
from backport.picking.resolve.state import ResolveSession
from backport.user_command import environment_without_secrets

_MAX_PATHS_IN_MESSAGE = 20


class ConflictWorktree:
    """A session and its worktree. Each method that changes one saves the session."""

    def __init__(self, repo: Repository, session: ResolveSession) -> None:
        self.repo = repo
        self.session = session
        self.files = Worktree(repo, Path(session.path))

    def create(self) -> None:
        self.files.create(self.session.start)
        self.save()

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

    def advance(self, committer: Committer, config: ConflictsConfig) -> FailedPick | None:
        """Apply the commits that are left, up to the next conflict. Open that one, and return it."""
        session = self.session
        head = self.files.head()
        start = TreeState.at(self.repo.tree_of(head))
        commits = map(self.repo.commit, session.todo)
        result = TreeBuilder(self.repo, config.keeps).apply(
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
        """Rebuild each generated file that conflicts. Returns the commands that were run."""
        generators = {}
        for path in self.session.conflicts:
            command = config.command_for(path)
            if command:
                generators[path] = command
        commands = list(dict.fromkeys(generators.values()))
        for command in commands:
            run_generator(command, self.files.path)
        if generators:
            self.files.stage(*generators)
        return commands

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
            names = ", ".join(untracked[:_MAX_PATHS_IN_MESSAGE])
            raise NeedsPerson(f"These files are untracked: {names}.", "`git add` each, or delete it.")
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
        self.files.cherry_pick(failure.commit, committer, record_origin=not session.copying)
        kinds = {conflict.path: conflict.kind for conflict in failure.merge.conflicts}
        session.conflicts = {path: kinds.get(path, "file/directory") for path in self.files.unmerged_paths()}
        for path in session.conflicts:
            if config.command_for(path):  # it gets no text merge
                self.files.check_out_ours(path)
        changed = {*session.conflicts, *self.repo.changed_paths([failure.commit.sha])}
        for path in filter(config.keeps, sorted(changed)):
            self.files.restore(path, exists=bool(self.repo.objects.entry(failure.state.tree, path)))
        without_markers = [path for path in self.files.unmerged_paths() if not self._shows_conflict(path)]
        session.unmarked = {path: self._digest(path) for path in without_markers}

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
        raise NeedsPerson(f"`{command}` failed: {output}", "Resolve the other files first, then try again.")
