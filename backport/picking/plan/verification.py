"""Runs the project's build on a plan, and plans again without the picks that break it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.errors import NeedsPerson, UsageError
from backport.git import Merger
from backport.model import Breakage, Commit, CommitId, TreeId, Verification, VerificationState
from backport.picking.plan.decision import (
    BranchPlan,
    BranchVerification,
    Decision,
    Reason,
    ReleasePlan,
    by_commit,
)
from backport.picking.plan.job import PickJob, steps_with_trees
from backport.picking.plan.planner import Excluded
from backport.picking.plan.remedies import are_modest, measure
from backport.picking.plan.select import in_source_order
from backport.picking.verify import Bisection, Build, Picks
from backport.text import marks

_FLAKY = (
    "The verify command both failed and passed on the same files, by chance or because of old build output."
    " That counted as a pass."
)


class _Edit(NamedTuple):
    """A commit that a branch has or will get, and the trees on each side of it."""

    commit: Commit
    before: TreeId
    after: TreeId
    owner: Decision | None  # the change that it is a pick of

    @property
    def group(self) -> Decision | Commit:
        """The edits of one change go in together."""
        return self.owner or self.commit


class _Trials:
    """Replays a part of the edits that lead on from `start`, and builds the result.

    The groups of the `suspects` are numbered from 0. All other edits are always replayed.
    """

    def __init__(
        self, merger: Merger, build: Build, start: TreeId, edits: Sequence[_Edit], suspects: Iterable[_Edit]
    ) -> None:
        self._merger = merger
        self._build = build
        self._start = start
        self._edits = edits
        self.groups = list(dict.fromkeys(edit.group for edit in suspects))

    def tree(self, picks: Collection[int]) -> TreeId:
        return self._replay(self._left_out(picks))[0]

    def applying(self, picks: Picks) -> Picks:
        _, left_out = self._replay(self._left_out(picks))
        return frozenset(pick for pick in picks if self.groups[pick] not in left_out)

    def passes(self, picks: Picks) -> bool:
        return self._build.passes(self.tree(picks))

    def fails_again(self, picks: Picks) -> bool:
        return self._build.fails_again(self.tree(picks))

    def _left_out(self, picks: Collection[int]) -> set[Decision | Commit]:
        return {group for number, group in enumerate(self.groups) if number not in picks}

    def _replay(self, left_out: set[Decision | Commit]) -> tuple[TreeId, set[Decision | Commit]]:
        """The tree without some groups, and those groups with all that do not apply without them."""
        tree = self._start
        for edit in self._edits:
            if edit.group in left_out:
                continue
            if tree == edit.before:
                tree = edit.after
                continue
            merge = self._merger.merge(edit.before, tree, edit.after)
            if not merge.clean:
                return self._replay(left_out | {edit.group})
            tree = merge.tree
        return tree, left_out


class Verifier:
    """Verifies the plans of one release, and keeps what their failed builds have shown."""

    def __init__(self, job: PickJob, build: Build) -> None:
        self._job = job
        self._build = build
        self._culprits: dict[CommitId, Decision] = {}  # each has its `breakage`
        self._notices: list[str] = []
        self._output = ""  # of a failure that no single change explains

    def verified_plan(self, make_plan: Callable[[Excluded], ReleasePlan]) -> ReleasePlan:
        """The plan without the broken picks. `make_plan` is given the source commits to leave out."""
        broken: dict[CommitId, Reason] = {}
        while True:
            was_misled = self._build.was_misled
            plan = make_plan(broken)
            branches = [self._verify_branch(branch) for branch in plan.branches]
            if self._build.was_misled and not was_misled:  # the search may have blamed the wrong picks
                return Verifier(self._job, self._build).verified_plan(make_plan)
            found = {sha: Reason.BROKEN for sha, each in self._culprits.items() if each.status == "clean"}
            if found.keys() <= broken.keys():
                return self._with_findings(replace(plan, branches=tuple(branches)))
            broken |= found

    def _verify_branch(self, plan: BranchPlan) -> BranchPlan:
        if not plan.branch.commits and not plan.state.steps:
            return plan
        self._trust_earlier_run(plan)
        state: VerificationState = "passed"
        if not self._build.passes_from_scratch(plan.state.tree):
            state = self._explain_failure(plan)
        return replace(plan, verification=BranchVerification(self._build.command, state))

    def _trust_earlier_run(self, plan: BranchPlan) -> None:
        """A tree that the PR records as verified with the same command is not built again."""
        pull = plan.branch.pull
        tree = self._job.repo.tree_of(plan.branch.tip)
        mark = marks.verified_mark(tree, self._build.command, "passed")
        if pull and pull.trusted and mark in pull.body.splitlines():
            self._build.assume_passed(tree)

    def _explain_failure(self, plan: BranchPlan) -> VerificationState:
        """Find the cause: the new picks, what the branch had before, or the release itself."""
        merger = self._job.picker.merger
        old, planned = _edits(self._job, plan)
        new = [edit for edit in planned if edit.owner and edit.owner.status == "clean"]
        trials = _Trials(merger, self._build, plan.state.start, planned, new)
        if self._fails_twice(trials.tree(())):
            base = plan.state.start if plan.rebuilt else self._job.repo.tree_of(plan.branch.base)
            edits = [*old, *planned]
            trials = _Trials(merger, self._build, base, edits, edits)
        if self._fails_twice(trials.tree(())):
            result = self._build.result(trials.tree(()))
            if result.not_found:
                hint = "Check its spelling, and install what it needs. Nothing was written for this release."
                raise UsageError(f"The verify command cannot be run: {result.output}", hint)
            self._output = result.output
            return "base-failed"
        culprits = Bisection(trials, len(trials.groups)).find_culprits()
        for pick, failing in culprits.items():
            self._blame(trials.groups[pick], trials.tree(failing), trials.tree(failing - {pick}))
        if self._build.passes(plan.state.tree):  # at the second try
            return "passed"
        if not culprits:  # as when the fault is in a merge commit
            self._output = self._build.result(plan.state.tree).output
            self._notices.append(f"{plan.branch.name} fails the verify command, but no pick does.")
        return "failed"

    def _fails_twice(self, tree: TreeId) -> bool:
        return not self._build.passes_from_scratch(tree) and self._build.fails_again(tree)

    def _blame(self, culprit: Decision | Commit, failing: TreeId, passing: TreeId) -> None:
        """Record a culprit. `failing` is the tree `passing` with its commits added."""
        output = self._build.result(failing).output
        if isinstance(culprit, Commit):
            self._notices.append(f"The verify command fails since {culprit.sha[:10]} {culprit.subject}")
            self._output = output
        elif culprit.reason is Reason.RESOLVED_BY_HAND:
            raise NeedsPerson(
                f"With your resolution of {culprit.candidate.name}, the verify command fails:\n{output}",
                "Nothing was pushed. Correct the files in its worktree, and run this command again.",
            )
        else:
            breakage = self._try_prerequisites(culprit, passing, Breakage(output))
            self._culprits[culprit.candidate.summary().commit] = replace(culprit, breakage=breakage)

    def _try_prerequisites(self, decision: Decision, passing: TreeId, breakage: Breakage) -> Breakage:
        """Build once more, with the changes that introduced the names which a pick lacks."""
        job = self._job
        origins = [symbol.introduced_by.commit for symbol in decision.missing_symbols if symbol.introduced_by]
        if not origins:
            return breakage
        needed = in_source_order(job.release.source, job.selector.whole_changes(origins).values())
        if not all(each.is_pending for each in job.exclusions.mark(map(Decision.initial, needed))):
            return breakage  # a person has decided against one
        state = job.picker.pick_all(job.picker.at(passing), [*needed, decision.candidate])
        helps = self._build.passes(state.tree) if state else None
        size = measure(job.repo, needed)
        is_advised = bool(helps) and are_modest(job.repo, decision.candidate, size)
        return replace(breakage, tried=size.changes, helps=helps, is_advised=is_advised)

    def _with_findings(self, plan: ReleasePlan) -> ReleasePlan:
        def explain(decision: Decision) -> Decision:
            culprit = self._culprits.get(decision.candidate.summary().commit)
            if not culprit or decision.status not in ("broken", "queued"):
                return decision
            decision = replace(decision, breakage=culprit.breakage, missing_symbols=culprit.missing_symbols)
            if decision.status == "queued":  # people may have built on it, so it is theirs to take out
                return decision.left_to_person(
                    "it fails the verify command; fix it on the branch, or drop it"
                )
            return decision

        plan = plan.with_decisions(explain)
        notices = [*plan.notices, *self._notices]
        if self._build.is_flaky:
            notices.append(_FLAKY)
        return replace(plan, notices=tuple(dict.fromkeys(notices)), verification=self._sum_up(plan))

    def _sum_up(self, plan: ReleasePlan) -> Verification | None:
        """The result for the whole release, or None if there was nothing to verify."""
        states = {branch.verification.state for branch in plan.branches if branch.verification}
        if any(decision.status == "broken" for decision in plan.decisions):
            states.add("failed")
        worst_first: tuple[VerificationState, ...] = ("base-failed", "failed", "passed")
        for state in worst_first:
            if state in states:
                return Verification(state, self._build.runs, self._output or None)
        return None


def _edits(job: PickJob, plan: BranchPlan) -> tuple[list[_Edit], list[_Edit]]:
    """The edits of the entries that the branch keeps, and those that this run writes."""
    owners = _owners(plan.decisions, job.request.resolution)
    old = []
    for entry in plan.branch.entries:
        commit = entry.commit
        if entry.picks and entry.sources[-1] in owners:
            owners[commit.sha] = owners[entry.sources[-1]]  # a rebuild may copy it
        if not plan.rebuilt and not commit.is_merge:
            old.append(_Edit(commit, job.repo.parent_tree(commit), commit.tree, owners.get(commit.sha)))
    planned = []
    for before, step in steps_with_trees(plan.state):
        owner = None if step.kind == "revert" else owners.get(step.commit.sha)
        planned.append(_Edit(step.commit, before, step.tree, owner))
    return old, planned


def _owners(decisions: Sequence[Decision], resolution: Collection[CommitId]) -> dict[CommitId, Decision]:
    """The change of each commit that goes in. A prerequisite belongs to the one that needs it."""
    owners = by_commit(each for each in decisions if each.is_going_in)
    for sha, decision in owners.items():
        if decision.needed_for and decision.status == "clean":
            owners[sha] = owners.get(decision.needed_for.commit, decision)
    for decision in decisions:
        if decision.reason is Reason.RESOLVED_BY_HAND:
            owners.update(dict.fromkeys(resolution, decision))
    return owners
