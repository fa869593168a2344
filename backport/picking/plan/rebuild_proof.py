"""The last check before a force-push: the rebuilt branch must have all that the old one had.

It compares whole trees, and does not rely on how the rebuild treated each commit.
"""

from collections.abc import Collection
from posixpath import basename

from backport.git import Merger
from backport.git.tree_builder import TreeState
from backport.model import TreeId
from backport.picking.plan.decision import Applied
from backport.picking.plan.job import steps_with_trees
from backport.picking.todo import changed_between
from backport.picking.work_branch import WorkBranch


def find_lost_paths(
    merger: Merger, branch: WorkBranch, after_drops: TreeId, rebuilt: Applied, regenerated: Collection[str]
) -> list[str]:
    """The paths in which the rebuilt branch differs from the old one, for no reason that the plan reports.

    `after_drops` is the old branch's tree, without what this run was asked to drop.
    `regenerated` are the paths that hold nothing but a generator's output.
    """
    repo = merger.repo
    expected = merger.merge(repo.tree_of(branch.base), rebuilt.state.start, after_drops)
    different = changed_between(repo, expected.tree, rebuilt.state.tree)
    if not different:
        return []
    explained = {conflict.path for conflict in expected.conflicts}  # here each commit was checked by itself
    explained |= _paths_of_new_picks(merger, branch, rebuilt.state)
    explained.update(regenerated)
    # A pick that no longer applies is reported as a conflict. The release may have moved its files.
    conflicting_names: set[str] = set()
    for decision in rebuilt.decisions:
        if decision.conflict:
            conflicting_names.update(map(basename, repo.changed_paths(decision.candidate.commits)))
    return [path for path in different if path not in explained and basename(path) not in conflicting_names]


def _paths_of_new_picks(merger: Merger, branch: WorkBranch, state: TreeState) -> set[str]:
    old_sources = set(branch.sources)
    paths: set[str] = set()
    for before, step in steps_with_trees(state):
        if step.kind == "pick" and step.commit.sha not in old_sources:
            paths.update(changed_between(merger.repo, before, step.tree))
    return paths
