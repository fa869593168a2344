"""Runs the project's own build on planned trees, and finds the picks that break it.

`Build` runs the command in a worktree that is kept between runs. For `Bisection`, a pick is only a number,
in the order of picking.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Protocol

from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import Branch
from backport.git.worktree import CommandWorktree
from backport.model import TreeId
from backport.picking.build_record import BuildRecord
from backport.user_command import CommandResult, run_command

log = logging.getLogger(__name__)

Picks = frozenset[int]

_MAX_GROUPS_TO_RESTORE = 20  # each costs a build, and the pairs of n culprits grow with its square


class Build:
    """The project's build. `worktree` is called only when a command has to run.

    A search may reuse the output of earlier builds. Only `passes_from_scratch` says that a tree is good.
    """

    def __init__(
        self,
        command: str,
        timeout: float,
        worktree: Callable[[], CommandWorktree],
        record: BuildRecord | None = None,
        release: str = "",
    ) -> None:
        self._release = release  # its name in the record
        self.command = command
        self.record = record
        self.was_misled = False  # a tree passed with old output, and failed without it
        self._settled: set[TreeId] = set()  # their results owe nothing to old output
        self.runs = 0
        self.is_flaky = False  # it both failed and passed on one tree
        self._last_run_passed = False
        self._timeout = timeout
        self._worktree = worktree
        self._results: dict[TreeId, CommandResult] = {}
        self._repeated: set[TreeId] = set()
        self._generated: dict[tuple[TreeId, tuple[str, ...]], tuple[TreeId, CommandResult]] = {}

    def result(self, tree: TreeId) -> CommandResult:
        if tree not in self._results:
            self._results[tree] = self._run(tree, from_scratch=self.is_flaky or self.was_misled)
        return self._results[tree]

    def passes(self, tree: TreeId) -> bool:
        return self.result(tree).passed

    def passes_from_scratch(self, tree: TreeId) -> bool:
        """Whether a tree passes with no old output. If that had helped, no such pass counts any more."""
        earlier = self._results.get(tree)
        if tree not in self._settled and (earlier is None or earlier.passed):
            self._results[tree] = self._run(tree, from_scratch=True)
            if earlier and not self.passes(tree):
                self.was_misled = True
                self._results = {each: self._results[each] for each in self._settled}
        return self.passes(tree)

    def fails_again(self, tree: TreeId) -> bool:
        """Give a tree that failed a second try, from scratch. If that passes, it counts as passed.

        Old output may then have been the cause, so no later run keeps any.
        """
        if tree not in self._repeated:
            self._repeated.add(tree)
            self._results[tree] = self._run(tree, from_scratch=True)
            self.is_flaky |= self.passes(tree)
        return not self.passes(tree)

    def has_result(self, tree: TreeId) -> bool:
        return tree in self._results

    def still_works(self, control: TreeId) -> bool:
        """Whether a build can pass at all, after the latest failure. `control` is a tree that has passed."""
        if not self._last_run_passed:
            self._results[control] = self._run(control, from_scratch=True)
        return self.passes(control) or not self.fails_again(control)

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
        if from_scratch:
            self._settled.add(tree)
        if self.record and self.record.is_replayed:
            result = self.record.take(self._release, self.command, tree)
        else:
            result = self._run_in_worktree(tree, from_scratch=from_scratch)
        self._last_run_passed = result.passed
        return result

    def _run_in_worktree(self, tree: TreeId, *, from_scratch: bool) -> CommandResult:
        log.info("Verifying (run %d)", self.runs)
        worktree = self._check_out(tree)
        if from_scratch:
            worktree.remove_untracked()
        result = run_command(self.command, worktree.path, timeout=self._timeout)
        if self.record:
            self.record.add(self.command, tree, result)
        return result

    def _check_out(self, tree: TreeId) -> CommandWorktree:
        worktree = self._worktree()
        worktree.check_out(tree)
        worktree.update_submodules(tree)
        return worktree


class Trials(Protocol):
    """Builds the release with some of the picks."""

    def applying(self, picks: Picks) -> Picks:
        """Those of these picks that apply when the others are left out."""

    def passes(self, picks: Picks) -> bool:
        """Whether the build passes with the ones that apply."""

    def passes_from_scratch(self, picks: Picks) -> bool:
        """The same with no old output, for a set that is published if it passes."""

    def fails_again(self, picks: Picks) -> bool:
        """Repeat a build that failed, with no old output."""


class Bisection:
    """One search. The build must pass with none of the `count` picks."""

    def __init__(self, trials: Trials, count: int) -> None:
        self._trials = trials
        self._all = frozenset(range(count))

    def find_culprits(self) -> dict[int, Picks]:
        """The picks to leave out, each with a set that fails because of it. The build passes without them."""
        culprits: dict[int, Picks] = {}
        passing: Picks = frozenset()
        remaining = self._trials.applying(self._all)
        while not self._trials.passes_from_scratch(remaining):
            if remaining <= passing:  # no pick is left to blame
                break
            passing, culprit = self._bisect(passing, sorted(remaining - passing))
            if self._trials.fails_again(passing | {culprit}):  # one failure may be chance, or old output
                culprits[culprit] = passing | {culprit}
            else:
                passing |= {culprit}
            remaining = self._trials.applying(self._all.difference(culprits))
        return {pick: culprits[pick] for pick in sorted(self._without_harmless(frozenset(culprits)))}

    def _bisect(self, passing: Picks, later: list[int]) -> tuple[Picks, int]:
        """Find a pick among `later` that makes a passing build fail, and the picks before it."""
        while len(later) > 1:
            middle = len(later) // 2
            if self._trials.passes(passing.union(later[:middle])):
                passing = passing.union(later[:middle])
                later = later[middle:]
            else:
                later = later[:middle]
        return passing, later[0]

    def _without_harmless(self, culprits: Picks) -> Picks:
        """Clear the picks that only failed for lack of a later one, or of each other."""
        for group in islice(_groups(culprits), _MAX_GROUPS_TO_RESTORE):
            picks = self._trials.applying(self._all - (culprits - group))
            if group <= picks and self._trials.passes(picks):
                return self._without_harmless(culprits - group)
        return culprits


def _groups(culprits: Picks) -> Iterator[Picks]:
    """The sets that may work together, the likeliest first: each alone, all but one, and pairs."""
    ordered = sorted(culprits)
    for size in dict.fromkeys([1, len(ordered) - 1, 2]):
        if 0 < size < len(ordered):
            yield from map(frozenset, combinations(ordered, size))


def open_worktree(repo: Repository, release: Branch, remote_url: str | None, purpose: str) -> CommandWorktree:
    """The worktree for a release and a purpose. It is locked until `repo` is closed.

    It is outside the clone, since build tools look for config and packages in parent directories.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    digest = hashlib.sha256(os.fsencode(f"{repo.common_dir}\0{release.name}")).hexdigest()[:12]
    readable_name = re.sub(r"[^A-Za-z0-9]+", "-", release.name)[:40]
    path = cache / "backport" / f"{readable_name}-{digest}" / purpose
    try:
        path.mkdir(parents=True, exist_ok=True)
        _lock(repo, Path(f"{path}.lock"))
    except OSError as error:
        hint = "Set XDG_CACHE_HOME to a directory that you can write to."
        raise UsageError(f"The worktree {path} cannot be created: {error.strerror}.", hint) from None
    worktree = CommandWorktree(repo, path, release.tip, remote_url)
    worktree.open()
    return worktree


def _lock(repo: Repository, file: Path) -> None:
    from filelock import FileLock, Timeout  # slow to import, and few runs need it

    lock = FileLock(file, is_singleton=True)  # one run may plan several times
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run that uses the same worktree")
        lock.acquire()
    repo.cleanup.callback(lock.release)
