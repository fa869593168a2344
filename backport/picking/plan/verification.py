"""Runs the project's build on a plan, and plans again without the picks that break it.

A build judges the files that merging a work branch would give the release. Only builds of this run blame or
clear a change:

- It is blamed if the build fails with it, and passes without it, and could still pass after that failure.
- An earlier verdict (`verdicts.py`) is overturned if the branch passes with the change. Otherwise it stands.

A pass that the PR remembers only saves building the very same files again.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.errors import NeedsPerson, UsageError
from backport.git.tree_builder import TreeState
from backport.model import Breakage, Commit, CommitId, TreeId, Verification, VerificationState
from backport.picking.plan.decision import (
    BranchPlan,
    BranchVerification,
    Decision,
    Reason,
    ReleasePlan,
    by_commit,
)
from backport.picking.plan.job import Picker, PickJob, steps_with_trees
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
    """Replays a part of the edits that lead on from `start`, and builds the result with the release.

    The groups of the `suspects` are numbered from 0. All other edits are always replayed.
    """

    def __init__(
        self,
        picker: Picker,
        build: Build,
        start: TreeState,
        edits: Sequence[_Edit],
        suspects: Iterable[_Edit],
    ) -> None:
        self._picker = picker
        self._build = build
        self._start = start
        self._edits = edits
        self.groups = list(dict.fromkeys(edit.group for edit in suspects))

    def state(self, picks: Collection[int]) -> TreeState:
        return replace(self._start, tree=self._replay(self._left_out(picks))[0])

    def tree(self, picks: Collection[int]) -> TreeId:
        return self._picker.tree_to_build(self.state(picks))

    def applying(self, picks: Picks) -> Picks:
        _, left_out = self._replay(self._left_out(picks))
        return frozenset(pick for pick in picks if self.groups[pick] not in left_out)

    def passes(self, picks: Picks) -> bool:
        return self._build.passes(self.tree(picks))

    def passes_from_scratch(self, picks: Picks) -> bool:
        return self._build.passes_from_scratch(self.tree(picks))

    def fails_again(self, picks: Picks) -> bool:
        return self._build.fails_again(self.tree(picks))

    def _left_out(self, picks: Collection[int]) -> set[Decision | Commit]:
        return {group for number, group in enumerate(self.groups) if number not in picks}

    def _replay(self, left_out: set[Decision | Commit]) -> tuple[TreeId, set[Decision | Commit]]:
        """The tree without some groups, and those groups with all that do not apply without them."""
        tree = self._start.tree
        for edit in self._edits:
            if edit.group in left_out:
                continue
            if tree == edit.before:
                tree = edit.after
                continue
            merge = self._picker.merger.merge(edit.before, tree, edit.after)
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
        self._has_base_failed = False

    def verified_plan(self, make_plan: Callable[[PickJob, Excluded], ReleasePlan]) -> ReleasePlan:
        """The plan without the broken picks. `make_plan` is given the source commits to leave out."""
        job = replace(self._job, retries_broken=True)
        broken: dict[CommitId, Reason] = {}
        while True:
            was_misled = self._build.was_misled
            plan = make_plan(job, broken)
            branches = [self._verify_branch(branch) for branch in plan.branches]
            if self._build.was_misled and not was_misled:  # the search may have blamed the wrong picks
                return Verifier(self._job, self._build).verified_plan(make_plan)
            found = {sha: Reason.BROKEN for sha, each in self._culprits.items() if each.status == "clean"}
            if not found.keys() <= broken.keys():
                broken |= found
            elif job.retries_broken and any(map(self._leaves_verdict_standing, branches)):
                job = self._job
            else:
                return self._with_findings(replace(plan, branches=tuple(branches)))

    def _leaves_verdict_standing(self, plan: BranchPlan) -> bool:
        """Whether a branch would gain a change that was found broken, and has not passed with it."""
        if not plan.verification or plan.verification.state == "passed":
            return False
        new = [each.candidate for each in plan.decisions if each.status == "clean"]
        return any(self._job.verdicts.is_broken(each) for each in new if not each.named)

    def _verify_branch(self, plan: BranchPlan) -> BranchPlan:
        if not plan.branch.commits and not plan.state.steps:
            return plan
        tree = self._job.picker.tree_to_build(plan.state)
        state: VerificationState = "passed"
        if not self._passed_earlier(plan, tree) and not self._build.passes_from_scratch(tree):
            state = self._explain_failure(plan, tree)
        return replace(plan, verification=BranchVerification(self._build.command, state))

    def _passed_earlier(self, plan: BranchPlan, tree: TreeId) -> bool:
        """Whether the PR records a pass of this tree and command, and this run has no result of its own."""
        pull = plan.branch.pull
        if not pull or not pull.trusted or self._build.has_result(tree):
            return False
        return marks.verified_mark(tree, self._build.command, "passed") in pull.body.splitlines()

    def _explain_failure(self, plan: BranchPlan, tree: TreeId) -> VerificationState:
        """Find why `tree` fails: the new picks, what the branch had before, or the release itself."""
        picker = self._job.picker
        old, planned = _edits(self._job, plan)
        new = [edit for edit in planned if edit.owner and edit.owner.status == "clean"]
        base = picker.start.tree if plan.stale else plan.state.base  # a stale branch is never merged
        trials = _Trials(picker, self._build, picker.at(plan.state.start, base), planned, new)
        if self._fails_twice(trials.tree(())):
            edits = [*old, *planned]
            trials = _Trials(picker, self._build, picker.at(plan.state.base, base), edits, edits)
        control = trials.tree(())
        if self._fails_twice(control):
            return self._base_failed(control)
        culprits = Bisection(trials, len(trials.groups)).find_culprits()
        if culprits and not self._build.still_works(control):  # an outage began during the search
            return self._base_failed(control)
        for pick, failing in culprits.items():
            self._blame(trials.groups[pick], trials.tree(failing), trials.state(failing - {pick}))
        if self._build.passes(tree):  # at the second try
            return "passed"
        if not culprits:  # as when the fault is in a merge commit
            self._output = self._build.result(tree).output
            self._notices.append(f"{plan.branch.name} fails the verify command, but no pick does.")
        return "failed"

    def _base_failed(self, tree: TreeId) -> VerificationState:
        result = self._build.result(tree)
        if result.not_found:
            hint = "Check its spelling, and install what it needs. Nothing was written for this release."
            raise UsageError(f"The verify command cannot be run:\n{result.output}", hint)
        self._output = result.output
        self._has_base_failed = True
        return "base-failed"

    def _fails_twice(self, tree: TreeId) -> bool:
        return not self._build.passes_from_scratch(tree) and self._build.fails_again(tree)

    def _blame(self, culprit: Decision | Commit, failing: TreeId, passing: TreeState) -> None:
        """Record a culprit. `failing` is `passing` with its commits added."""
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

    def _try_prerequisites(self, decision: Decision, passing: TreeState, breakage: Breakage) -> Breakage:
        """Build once more, with the changes that introduced the names which a pick lacks."""
        job = self._job
        origins = [symbol.introduced_by.commit for symbol in decision.missing_symbols if symbol.introduced_by]
        if not origins:
            return breakage
        needed = in_source_order(job.release.source, job.selector.whole_changes(origins).values())
        if not all(each.is_pending for each in job.exclusions.mark(map(Decision.initial, needed))):
            return breakage  # a person has decided against one
        state = job.picker.pick_all(passing, [*needed, decision.candidate])
        helps = self._build.passes(job.picker.tree_to_build(state)) if state else None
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
        if self._has_base_failed:  # perhaps on a branch that has since lost all its picks
            states.add("base-failed")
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
