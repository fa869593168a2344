"""Runs the verify command on trees, and remembers the results for the rest of the run."""

import logging
from collections.abc import Callable

from backport.git.worktree import CommandWorktree
from backport.model import TreeId
from backport.user_command import CommandResult, run_command

log = logging.getLogger(__name__)


class Build:
    """The project's build. `worktree` is called only when a command has to run."""

    def __init__(self, command: str, timeout: float, worktree: Callable[[], CommandWorktree]) -> None:
        self.command = command
        self.runs = 0
        self.is_flaky = False  # it both failed and passed on one tree
        self._timeout = timeout
        self._worktree = worktree
        self._results: dict[TreeId, CommandResult] = {}
        self._repeated: set[TreeId] = set()
        self._generated: dict[tuple[TreeId, tuple[str, ...]], tuple[TreeId, CommandResult]] = {}

    def result(self, tree: TreeId) -> CommandResult:
        if tree not in self._results:
            self._results[tree] = self._run(tree, from_scratch=self.is_flaky)
        return self._results[tree]

    def passes(self, tree: TreeId) -> bool:
        return self.result(tree).passed

    def fails_again(self, tree: TreeId) -> bool:
        """Give a tree that failed a second try, from scratch. If that passes, it counts as passed.

        Old output may then have been the cause, so no later run keeps any.
        """
        if tree not in self._repeated:
            self._repeated.add(tree)
            self._results[tree] = self._run(tree, from_scratch=True)
            self.is_flaky |= self.passes(tree)
        return not self.passes(tree)

    def assume_passed(self, tree: TreeId) -> None:
        """For a tree that an earlier run verified with the same command."""
        self._results.setdefault(tree, CommandResult(passed=True, output=""))

    def generate(self, tree: TreeId, commands: tuple[str, ...]) -> tuple[TreeId, CommandResult]:
        """Run generators on a tree, up to the first that fails. Returns the files that they leave."""
        if (tree, commands) not in self._generated:
            self._generated[tree, commands] = self._generate(tree, commands)
        return self._generated[tree, commands]

    def _generate(self, tree: TreeId, commands: tuple[str, ...]) -> tuple[TreeId, CommandResult]:
        worktree = self._check_out(tree)
        untracked_before = worktree.untracked_files()
        result = CommandResult(passed=True, output="")
        for command in commands:
            log.info("Running %s", command)
            result = run_command(command, worktree.path, timeout=self._timeout)
            if not result.passed:
                break
        written = {path for path, _ in worktree.untracked_files() - untracked_before}
        return worktree.snapshot(written), result

    def _run(self, tree: TreeId, *, from_scratch: bool) -> CommandResult:
        self.runs += 1
        log.info("Verifying (run %d)", self.runs)
        worktree = self._check_out(tree)
        if from_scratch:
            worktree.remove_untracked()
        return run_command(self.command, worktree.path, timeout=self._timeout)

    def _check_out(self, tree: TreeId) -> CommandWorktree:
        worktree = self._worktree()
        worktree.check_out(tree)
        worktree.update_submodules(tree)
        return worktree
