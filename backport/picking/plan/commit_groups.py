"""Splits a planned branch by change, so that it can be built with some of its changes left out."""

from collections.abc import Collection
from typing import NamedTuple

from backport.model import Commit, CommitId, TreeId
from backport.picking.plan.decision import Decision, Reason, by_commit
from backport.picking.plan.picker import Picker
from backport.picking.plan.release_plan import BranchPlan


class Group(NamedTuple):
    """Commits that go in or stay out together."""

    owner: Decision | None  # None for a commit that is not a pick
    first_commit: Commit

    @property
    def is_new(self) -> bool:
        """Whether it is a pick that this run adds."""
        return self.owner is not None and self.owner.status == "clean"


class _Edit(NamedTuple):
    """What one commit does, and the index of its group."""

    before: TreeId
    after: TreeId
    group: int


class CommitGroups:
    """The commits that lead from the tree `start` to a branch's planned tree."""

    def __init__(self, picker: Picker, start: TreeId) -> None:
        self.start = start
        self.groups: list[Group] = []
        self._picker = picker
        self._edits: list[_Edit] = []

    @classmethod
    def of_steps(cls, picker: Picker, plan: BranchPlan, resolution: Collection[CommitId]) -> "CommitGroups":
        """The commits that this run writes. `resolution` are those that a person made for a conflict."""
        result = cls(picker, plan.state.start)
        result._add_steps(plan, resolution)
        return result

    @classmethod
    def of_branch(cls, picker: Picker, plan: BranchPlan, resolution: Collection[CommitId]) -> "CommitGroups":
        """All commits that the release lacks."""
        if plan.rebuilt:
            return cls.of_steps(picker, plan, resolution)
        repo = picker.repo
        result = cls(picker, repo.tree_of(plan.branch.base))
        owners = _owners(plan)
        for commit in plan.branch.commits:
            if not commit.is_merge:
                result._add(commit, repo.parent_tree(commit), commit.tree, owners.get(commit.sha))
        result._add_steps(plan, resolution)
        return result

    def combine(self, groups: Collection[int]) -> tuple[TreeId, frozenset[int]]:
        """The tree with only these groups, and those of them that apply without the others."""
        wanted = frozenset(groups)
        tree = self.start
        for edit in self._edits:
            if edit.group not in wanted:
                continue
            if tree == edit.before:
                tree = edit.after
                continue
            merge = self._picker.merger.merge(edit.before, tree, edit.after)
            if not merge.clean:
                return self.combine(wanted - {edit.group})
            tree = merge.tree
        return tree, wanted

    def _add_steps(self, plan: BranchPlan, resolution: Collection[CommitId]) -> None:
        owners = _owners(plan)
        for decision in plan.decisions:
            if decision.reason is Reason.RESOLVED_BY_HAND:
                owners.update(dict.fromkeys(resolution, decision))
        before = plan.state.start
        for step in plan.state.steps:
            owner = None if step.kind == "revert" else owners.get(step.commit.sha)
            self._add(step.commit, before, step.tree, owner)
            before = step.tree

    def _add(self, commit: Commit, before: TreeId, after: TreeId, owner: Decision | None) -> None:
        owners = [group.owner for group in self.groups]
        if owner and owner in owners:
            index = owners.index(owner)
        else:
            index = len(self.groups)
            self.groups.append(Group(owner, commit))
        self._edits.append(_Edit(before, after, index))


def _owners(plan: BranchPlan) -> dict[CommitId, Decision]:
    """The change of each source commit and of each pick. A prerequisite belongs to the one that needs it."""
    owners = by_commit(each for each in plan.decisions if each.status in ("clean", "queued"))
    for sha, decision in owners.items():
        if decision.needed_for and decision.status == "clean":
            owners[sha] = owners.get(decision.needed_for.commit, decision)
    for pick in plan.branch.unreverted_picks:
        if pick.source in owners:
            owners[pick.commit.sha] = owners[pick.source]
    return owners
