"""Runs the project's fragment tool, such as towncrier. It runs as the command of `--verify` does."""

import shlex
from collections.abc import Sequence

from backport import marks
from backport.config.template import fill
from backport.errors import NeedsPerson, UsageError
from backport.git import Repository
from backport.git.merge import merge_texts
from backport.model import Commit, Entry, TreeId
from backport.shipping.version.places import with_file
from backport.verify import Build


def with_version(command: str, version: str) -> str:
    return fill(command, version=shlex.quote(version))


class ChangelogTool:
    """`build.command` is the tool's command line."""

    def __init__(self, repo: Repository, build: Build) -> None:
        self._repo = repo
        self._build = build

    def run(self, tree: TreeId, branch_commits: Sequence[Commit]) -> TreeId:
        """The tree after the tool has run.

        A tool refuses to write a version twice. So if it ran on this branch before, it gets its old input
        back with the new fragments, and the difference between its two results is merged into the tree.
        """
        earlier = [commit for commit in branch_commits if marks.trailers(commit.message, marks.TOOL_TRAILER)]
        if not earlier:
            return self._output(tree)
        inputs: dict[str, Entry | None] = {}
        for commit in reversed(earlier):
            for path in self._repo.changed_paths([commit.sha]):
                inputs[path] = self._repo.objects.entry(self._repo.parent_tree(commit), path)
        old_result = self._output(self._repo.objects.edit_tree(self._repo.parent_tree(earlier[-1]), inputs))
        new_input = self._repo.objects.edit_tree(tree, inputs)
        new_result = self._output(new_input)
        for change in self._repo.changes_between(new_input, new_result):
            if change.path in inputs and change.status != "D":
                tree = self._merge_file(change.path, old_result, tree, new_result)
            elif change.path not in inputs:
                entry = self._repo.objects.entry(new_result, change.path)
                tree = self._repo.objects.edit_tree(tree, {change.path: entry})
        return tree

    def _output(self, tree: TreeId) -> TreeId:
        result_tree, result = self._build.generate(tree, (self._build.command,))
        if result.not_found:
            hint = "Check its spelling, and install what it needs. Nothing was written."
            raise UsageError(f"The changelog command cannot be run: {result.output}", hint)
        if not result.passed:
            hint = (
                "Nothing was written. Fix the cause, or leave out the command and write the section yourself."
            )
            raise NeedsPerson(f"The changelog command failed:\n{result.output}", hint)
        return result_tree

    def _merge_file(self, path: str, base: TreeId, ours: TreeId, theirs: TreeId) -> TreeId:
        old, current, new = (self._repo.objects.file(tree, path) or b"" for tree in (base, ours, theirs))
        merge = merge_texts(self._repo, old, current, new)
        if not merge or not merge.clean:
            hint = "Nothing was written. Add the new fragments to it by hand, and delete them."
            raise NeedsPerson(f"Someone edited {path} where the changelog command now writes.", hint)
        return with_file(self._repo, ours, path, merge.text)
