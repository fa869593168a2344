"""A work branch is a todo list, as in `git rebase -i`: one entry for each commit.

`pick` appends to it, `drop` appends an inverse, a rebuild does it again on the release's tip, and the search
for a broken pick replays a part of it. An entry's origin says how it can be done again. Only trees prove an
origin: a person can amend anything into one of our commits, and its trailers stay.
"""

from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from backport.history.presence import PickedCommit
from backport.model import Commit, CommitId, TreeId
from backport.picking.plan.decision import BranchPlan, Decision, Reason, by_commit
from backport.picking.plan.handwork import is_our_empty_commit, is_our_plain_revert, is_unedited_pick
from backport.picking.plan.picker import Picker
from backport.picking.work_branch import WorkBranch


class Origin(Enum):
    """Who made a commit of a work branch."""

    OURS = auto()  # nobody has touched it, so it can be picked afresh
    EDITED = auto()  # a pick that a person resolved, amended or reworded
    PERSON = auto()
    VOID = auto()  # a dropped pick, our plain revert of it, or our empty commit for CI


class Entry(NamedTuple):
    """A commit that a branch has or will get, and the trees on each side of it."""

    commit: Commit
    before: TreeId
    after: TreeId
    owner: Decision | None  # the change that it is a pick of

    @property
    def is_new(self) -> bool:
        """Whether it is a pick that this run adds."""
        return self.owner is not None and self.owner.status == "clean"


def existing(picker: Picker, branch: WorkBranch, owners: dict[CommitId, Decision]) -> list[Entry]:
    """The commits that a branch has. `owners` has the decision about each source commit."""
    sources = {pick.commit.sha: pick.source for pick in branch.unreverted_picks}
    entries = []
    for commit in branch.commits:
        owner = owners.get(sources[commit.sha]) if commit.sha in sources else None
        entries.append(Entry(commit, picker.repo.parent_tree(commit), commit.tree, owner))
    return entries


def planned(plan: BranchPlan, owners: dict[CommitId, Decision]) -> list[Entry]:
    """The commits that a run writes."""
    copied = {pick.commit.sha: pick.source for pick in plan.branch.unreverted_picks}
    entries = []
    before = plan.state.start
    for step in plan.state.steps:
        sha = copied.get(step.commit.sha, step.commit.sha)
        entries.append(
            Entry(step.commit, before, step.tree, None if step.kind == "revert" else owners.get(sha))
        )
        before = step.tree
    return entries


def origins(picker: Picker, branch: WorkBranch, *, rewrites_messages: bool) -> dict[CommitId, Origin]:
    """The origin of each commit of a branch. In a fork, we rewrite the references in picked messages."""
    merger = picker.merger
    found = {commit.sha: Origin.PERSON for commit in branch.commits}
    picks: dict[CommitId, list[PickedCommit]] = {}
    for pick in branch.unreverted_picks:
        picks.setdefault(pick.commit.sha, []).append(pick)
    for sha, inside in picks.items():
        is_ours = all(
            is_unedited_pick(merger, pick, may_rewrite_message=rewrites_messages) for pick in inside
        )
        found[sha] = Origin.OURS if is_ours else Origin.EDITED

    void = [commit.sha for commit in branch.commits if is_our_empty_commit(picker.repo, commit)]
    for pick in branch.picks:
        if pick.reverted_by and is_our_plain_revert(
            merger, picker.repo.commit(pick.reverted_by), pick.commit
        ):
            void += [pick.commit.sha, pick.reverted_by]
    return found | dict.fromkeys(void, Origin.VOID)


class TodoList:
    """Entries that lead on from the tree `start`. Those of one change form a group, and go in together."""

    def __init__(self, picker: Picker, start: TreeId, entries: Iterable[Entry]) -> None:
        self._picker = picker
        self._start = start
        self._entries: list[tuple[Entry, int]] = []
        self.groups: list[Entry] = []  # the first entry of each
        indexes: dict[Decision | Entry, int] = {}
        for entry in entries:
            index = indexes.setdefault(entry.owner or entry, len(self.groups))
            if index == len(self.groups):
                self.groups.append(entry)
            self._entries.append((entry, index))

    @classmethod
    def of_steps(cls, picker: Picker, plan: BranchPlan, resolution: Collection[CommitId]) -> "TodoList":
        """The commits that this run writes. `resolution` are those that a person made for a conflict."""
        return cls(picker, plan.state.start, planned(plan, _owners(plan.decisions, resolution)))

    @classmethod
    def of_branch(cls, picker: Picker, plan: BranchPlan, resolution: Collection[CommitId]) -> "TodoList":
        """All commits that the release lacks."""
        if plan.rebuilt:
            return cls.of_steps(picker, plan, resolution)
        owners = _owners(plan.decisions, resolution)
        old = [entry for entry in existing(picker, plan.branch, owners) if not entry.commit.is_merge]
        return cls(picker, picker.repo.tree_of(plan.branch.base), [*old, *planned(plan, owners)])

    def replay(self, groups: Collection[int]) -> tuple[TreeId, frozenset[int]]:
        """The tree with only these groups, and those of them that apply without the others."""
        wanted = frozenset(groups)
        tree = self._start
        for entry, group in self._entries:
            if group not in wanted:
                continue
            if tree == entry.before:
                tree = entry.after
                continue
            merge = self._picker.merger.merge(entry.before, tree, entry.after)
            if not merge.clean:
                return self.replay(wanted - {group})
            tree = merge.tree
        return tree, wanted


def _owners(decisions: Sequence[Decision], resolution: Collection[CommitId]) -> dict[CommitId, Decision]:
    """The change of each commit that goes in. A prerequisite belongs to the one that needs it."""
    owners = by_commit(each for each in decisions if each.status in ("clean", "queued"))
    for sha, decision in owners.items():
        if decision.needed_for and decision.status == "clean":
            owners[sha] = owners.get(decision.needed_for.commit, decision)
    for decision in decisions:
        if decision.reason is Reason.RESOLVED_BY_HAND:
            owners.update(dict.fromkeys(resolution, decision))
    return owners
