"""Copies a pick onto a new base and runs its generators again, unless that would lose a person's edit."""

from collections.abc import Sequence

from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.model import Commit, CommitId, TreeId
from backport.picking.plan.generated import GeneratedFiles, Regenerated


def generator_refusal(name: str, failure: str) -> NeedsPerson:
    """The error for a rebuild in which a generator fails for a pick."""
    return NeedsPerson(
        f"{name} cannot be picked again: {failure}",
        "Nothing was changed. Correct the generator's command, or drop the change.",
    )


class RegeneratingCopier:
    """Copies the commits of one change. `sources` are its source commits, which choose the generators."""

    def __init__(self, builder: TreeBuilder, generated: GeneratedFiles, sources: Sequence[CommitId]) -> None:
        self._builder = builder
        self._repo = builder.repo
        self._generated = generated
        self._sources = sources

    def copy(self, state: TreeState, commit: Commit, *, is_unedited: bool) -> TreeState | None:
        """The state with the commit and fresh output. None if the commit has to be copied as it is."""
        result = self._builder.apply(state, "copy", [commit])
        if isinstance(result, FailedPick):
            paths = {conflict.path for conflict in result.merge.conflicts}
            if not paths or not paths.issubset(self._generated.changed_by([commit.sha])):
                return None
            if not is_unedited and not self._is_output(commit, starting_without=sorted(paths)):
                return None
            merge = self._builder.restore(state.tree, result.merge, paths)
            tree = merge.tree
        elif self._is_output(commit):
            tree = result.tree
        else:
            return None
        regenerated = self._regenerate(tree, commit)
        copied = self._builder.add_step(state, Step("copy", commit, regenerated.tree))
        return copied.with_regenerated(regenerated.paths)

    def _is_output(self, commit: Commit, starting_without: Sequence[str] = ()) -> bool:
        """Whether the generators give a commit's tree, also without its changes to the given paths."""
        objects = self._repo.objects
        parent = self._repo.parent_tree(commit)
        entries = {path: objects.entry(parent, path) for path in starting_without}
        start = objects.edit_tree(commit.tree, entries)
        return self._regenerate(start, commit).tree == commit.tree

    def _regenerate(self, tree: TreeId, commit: Commit) -> Regenerated:
        regenerated = self._generated.regenerate(tree, [*self._sources, commit.sha])
        if regenerated.failure:
            raise generator_refusal(commit.sha[:10], regenerated.failure)
        return regenerated
