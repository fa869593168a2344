"""Rebuilds the `generated` paths that a pick changes. Their commands run only with `--verify`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from backport.config.root import ConflictsConfig
from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.model import BlobId, Commit, CommitId, Proposal, TreeId
from backport.picking.plan.decision import Applied, Reason

if TYPE_CHECKING:
    from backport.picking.verify import Build

_RULE = "regenerated"


class Regenerated(NamedTuple):
    """A tree after its generators have run, and the paths that they changed."""

    tree: TreeId
    paths: Sequence[str] = ()
    failure: str = ""

    def add_to(self, proposal: Proposal, repo: Repository) -> Proposal:
        blobs = dict(proposal.blobs)
        for path in self.paths:
            entry = repo.objects.entry(self.tree, path)
            blobs[path] = BlobId(entry.oid) if entry else None
        rules = proposal.rules | dict.fromkeys(self.paths, _RULE)
        return replace(proposal, tree=self.tree, blobs=blobs, rules=rules)

    def add_to_last_step(self, state: TreeState) -> TreeState:
        if not self.paths:
            return state
        *earlier, last = state.steps
        resolutions = (*last.resolutions, *(f"{path}: {_RULE}" for path in self.paths))
        last = last._replace(tree=self.tree, resolutions=resolutions)
        return replace(state, tree=self.tree, steps=(*earlier, last)).with_regenerated(self.paths)


class GeneratorFailed(NeedsPerson):
    """The error for a rebuild in which a generator fails for a pick."""

    def __init__(self, name: str, failure: str) -> None:
        hint = "Nothing was changed. Correct the generator's command, or drop the change."
        super().__init__(f"{name} cannot be picked again: {failure}", hint)


class GeneratedFiles:
    """The generated paths of one release."""

    def __init__(self, builder: TreeBuilder, config: ConflictsConfig, build: Build | None) -> None:
        self.can_run = build is not None
        self._builder = builder
        self._repo = builder.repo
        self._config = config
        self._build = build

    def after_clean_picks(self, before: TreeState, picks: Applied) -> Applied:
        """Put the generators' output into the last of the picks that were made on `before`.

        If a generator fails, the picks are left out.
        """
        commits = [sha for decision in picks.decisions for sha in decision.candidate.commits]
        regenerated = self.regenerate(picks.state.tree, commits)
        if regenerated.failure:
            return Applied(before, [picks.last.because(Reason.GENERATOR_FAILED, regenerated.failure)])
        return Applied(regenerated.add_to_last_step(picks.state), picks.decisions)

    def copy(
        self, state: TreeState, commit: Commit, sources: Sequence[CommitId], *, is_unedited: bool
    ) -> TreeState | None:
        """For a rebuild: the state with a pick of `sources` and fresh output. None to copy it as it is."""
        commits = [*sources, commit.sha]
        if not self._build or not self.changed_by(commits):
            return None
        objects = self._repo.objects

        def run_on(tree: TreeId) -> Regenerated:
            regenerated = self.regenerate(tree, commits)
            if regenerated.failure:
                raise GeneratorFailed(commit.sha[:10], regenerated.failure)
            return regenerated

        def is_output(paths: Collection[str]) -> bool:
            """Whether the generators give the commit's tree, also without its changes to these paths."""
            old = {path: objects.entry(self._repo.parent_tree(commit), path) for path in sorted(paths)}
            return run_on(objects.edit_tree(commit.tree, old)).tree == commit.tree

        result = self._builder.apply(state, "copy", [commit])
        if isinstance(result, FailedPick):
            paths = {conflict.path for conflict in result.merge.conflicts}
            if not paths or not paths.issubset(self.changed_by([commit.sha])):
                return None
            if not is_unedited and not is_output(paths):
                return None
            tree = self._builder.restore(state.tree, result.merge, paths).tree
        elif is_output([]):
            tree = result.tree
        else:
            return None
        regenerated = run_on(tree)
        copied = self._builder.add_step(state, Step("copy", commit, regenerated.tree))
        return copied.with_regenerated(regenerated.paths)

    def changed_by(self, commits: Sequence[CommitId]) -> list[str]:
        """The generated paths that these commits change."""
        return list(self._generators(commits))

    def regenerate(self, tree: TreeId, commits: Sequence[CommitId]) -> Regenerated:
        """Run the commands of the generated paths that these commits change. Other output is ignored."""
        commands = tuple(dict.fromkeys(self._generators(commits).values()))
        if not commands or not self._build:
            return Regenerated(tree)
        generated_tree, result = self._build.generate(tree, commands)
        if not result.passed:
            last_line = result.output.rpartition("\n")[2]
            return Regenerated(tree, failure=f"its generated files could not be rebuilt: {last_line}")
        entries = {}
        for change in self._repo.changes_between(tree, generated_tree):
            if self._config.command_for(change.path) in commands and not self._config.keeps(change.path):
                entries[change.path] = self._repo.objects.entry(generated_tree, change.path)
        return Regenerated(self._repo.objects.edit_tree(tree, entries), list(entries))

    def _generators(self, commits: Sequence[CommitId]) -> dict[str, str]:
        """The command for each generated path that these commits change."""
        generators = {}
        for path in sorted(self._repo.changed_paths(commits)) if self._config.generated else ():
            command = self._config.command_for(path)
            if command and not self._config.keeps(path):
                generators[path] = command
        return generators
