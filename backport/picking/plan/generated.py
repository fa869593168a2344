"""Rebuilds the `generated` paths that a pick changes. Their commands run only with `--verify`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.config.root import ConflictsConfig
from backport.git import Repository
from backport.git.tree_builder import TreeState
from backport.model import BlobId, CommitId, Proposal, TreeId
from backport.picking.plan.decision import Decision, Reason
from backport.picking.verify import Build
from backport.text.terminal import short_list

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


class GeneratedFiles:
    """The generated paths of one release."""

    def __init__(self, repo: Repository, config: ConflictsConfig, build: Build | None) -> None:
        self.can_run = build is not None
        self._repo = repo
        self._config = config
        self._build = build

    def after_clean_pick(
        self, state: TreeState, decision: Decision, commits: Sequence[CommitId]
    ) -> tuple[TreeState, Decision]:
        """Put the generators' output into the pick that made `state`. If they cannot run, warn."""
        generators = self._generators(commits)
        if not generators:
            return state, decision
        if not self._build:
            paths = short_list(sorted(generators))
            return state, decision.with_warnings(
                f"generated files were merged as text: {paths}; --verify regenerates them"
            )
        regenerated = self.regenerate(state.tree, commits)
        if regenerated.failure:
            return state, decision.because(Reason.GENERATOR_FAILED, regenerated.failure)
        return regenerated.add_to_last_step(state), decision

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
