"""Picks a change that conflicts, and leaves markers in the files for a person to resolve."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from backport.git import Merge
from backport.git.objects import SUBMODULE_MODE
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.model import Commit, CommitId, Conflict, Entry, TreeId
from backport.text import marks

# Git labels its markers with object ids. A renamed file's name follows.
_GITS_MARKER = re.compile(rb"^(<{7,}|>{7,}) [0-9a-f]{40,64}(?::[^\r\n]*)?(?=\r?$)", re.M)
_TEXT_KINDS = ("content", "add/add")
_FILE_MODE = "100644"


class MarkedPick(NamedTuple):
    """The commits of a draft, and its conflicts. `checklist` is the file that lists those without markers."""

    state: TreeState
    conflicts: list[Conflict]
    checklist: str | None


class MarkingPicker:
    """Makes the trees of a draft. Its markers name `change`, the last source commit of the change."""

    def __init__(self, builder: TreeBuilder, keeps: Callable[[str], bool], change: CommitId) -> None:
        self._builder = builder
        self._repo = builder.repo
        self._keeps = keeps
        self._change = change

    def pick(self, failure: FailedPick, commits: Sequence[Commit]) -> MarkedPick:
        """Pick `commits`, of which the first has failed.

        Each tree merges all the commits so far at once. So a person gets one conflict for each place, and
        no markers inside markers.
        """
        state = failure.state
        steps = []
        by_path: dict[str, Conflict] = {}
        tree = state.tree
        for run in _consecutive_runs(commits):
            onto = tree
            for commit in run:
                merge = self._merge(state, self._repo.parent_tree(run[0]), onto, commit)
                tree = self._with_our_labels(onto, merge.tree, commit.tree)
                steps.append(Step("pick", commit, tree, (marks.IN_DRAFT,)))
            by_path.update((conflict.path, conflict) for conflict in merge.conflicts)

        conflicts = list(by_path.values()) or failure.merge.conflicts
        unmarked = [conflict for conflict in conflicts if not self._is_marked(tree, conflict)]
        checklist = None
        if unmarked or not conflicts:
            checklist = f"BACKPORT-CONFLICT-{self._change[:10]}.txt"
            entry = Entry(_FILE_MODE, self._repo.objects.write_blob(self._checklist(unmarked)))
            steps[-1] = steps[-1]._replace(tree=self._repo.objects.edit_tree(tree, {checklist: entry}))
        for step in steps:
            state = self._builder.add_step(state, step)
        return MarkedPick(state, conflicts, checklist)

    def _merge(self, state: TreeState, base: TreeId, onto: TreeId, commit: Commit) -> Merge:
        merge = self._builder.merger(state).merge(base, onto, commit.tree)
        paths = {change.path for change in self._repo.changes_between(onto, merge.tree)}
        paths.update(conflict.path for conflict in merge.conflicts)
        kept = list(filter(self._keeps, paths))
        return self._builder.restore(onto, merge, kept) if kept else merge

    def _with_our_labels(self, ours: TreeId, merged: TreeId, theirs: TreeId) -> TreeId:
        objects = self._repo.objects
        edits: dict[str, Entry | None] = {}
        for change in self._repo.changes_between(ours, merged):
            text = objects.file(merged, change.path) if change.new_mode != SUBMODULE_MODE else None
            if not text or not _GITS_MARKER.search(text):
                continue
            sides = [objects.file(tree, change.path) or b"" for tree in (ours, theirs)]
            edits[change.path] = Entry(change.new_mode, objects.write_blob(self._relabel(text, sides)))
        return objects.edit_tree(merged, edits) if edits else merged

    def _relabel(self, text: bytes, sides: Sequence[bytes]) -> bytes:
        """Label the markers that git added. A line that one of the sides has is the file's own."""
        our_label, their_label = marks.conflict_labels(self._change)

        def relabel(match: re.Match[bytes]) -> bytes:
            if any(match[0] in side for side in sides):
                return match[0]
            label = our_label if match[1].startswith(b"<") else their_label
            return match[1] + b" " + label.encode()

        return _GITS_MARKER.sub(relabel, text)

    def _is_marked(self, tree: TreeId, conflict: Conflict) -> bool:
        text = self._repo.objects.file(tree, conflict.path) or b""
        return conflict.kind in _TEXT_KINDS and self._change[:10] in marks.marked_conflicts(text)

    def _checklist(self, conflicts: Sequence[Conflict]) -> bytes:
        our_label, their_label = marks.conflict_labels(self._change)
        lines = [
            f"<<<<<<< {our_label}",
            "Git cannot show these conflicts with markers. Check each path, and then delete this file.",
            "=======",
            *(f"- {conflict.path} ({conflict.kind})" for conflict in conflicts),
            f">>>>>>> {their_label}",
        ]
        return ("\n".join(lines) + "\n").encode(errors="surrogateescape")


def _consecutive_runs(commits: Sequence[Commit]) -> list[list[Commit]]:
    """Split commits where one is not the child of the one before."""
    runs: list[list[Commit]] = []
    for commit in commits:
        if runs and commit.parents == (runs[-1][-1].sha,):
            runs[-1].append(commit)
        else:
            runs.append([commit])
    return runs
