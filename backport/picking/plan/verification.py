"""Runs the project's build on a plan, and plans again without the picks that break it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from backport.errors import NeedsPerson, UsageError
from backport.history.releases.release import Release
from backport.model import Breakage, CommitId, TreeId, Verification, VerificationState
from backport.picking.plan.advice import are_modest, measure
from backport.picking.plan.decision import BranchPlan, BranchVerification, Decision, Reason, ReleasePlan
from backport.picking.plan.order import in_source_order
from backport.picking.plan.picker import Picker
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import Exclusions
from backport.picking.plan.todo import Entry, TodoList
from backport.picking.verify import Bisection, Build, Picks
from backport.text import marks

_FLAKY = (
    "The verify command both failed and passed on the same files, by chance or because of old build output."
    " That counted as a pass."
)


@dataclass
class _Findings:
    """What the failed builds of one release have shown so far."""

    culprits: dict[CommitId, Decision] = field(default_factory=dict)  # each has its `breakage`
    notices: list[str] = field(default_factory=list)
    output: str = ""  # of a failure that no single change explains


class _Trials:
    """Builds trees with the `fixed` groups and some of the others, which are numbered from 0."""

    def __init__(self, build: Build, commits: TodoList, fixed: Collection[int]) -> None:
        self._build = build
        self._commits = commits
        self._fixed = fixed
        self._optional = [index for index in range(len(commits.groups)) if index not in fixed]
        self.groups = [commits.groups[index] for index in self._optional]

    def tree(self, picks: Collection[int]) -> TreeId:
        return self._combine(picks)[0]

    def applying(self, picks: Picks) -> Picks:
        _, applied = self._combine(picks)
        return frozenset(pick for pick in picks if self._optional[pick] in applied)

    def passes(self, picks: Picks) -> bool:
        return self._build.passes(self.tree(picks))

    def fails_again(self, picks: Picks) -> bool:
        return self._build.fails_again(self.tree(picks))

    def _combine(self, picks: Collection[int]) -> tuple[TreeId, frozenset[int]]:
        return self._commits.replay([*self._fixed, *(self._optional[pick] for pick in picks)])


class Verifier:
    """Verifies the plans of one release. `resolution` are the commits of a person's resolution, if any."""

    def __init__(
        self, release: Release, selector: Selector, build: Build, resolution: Collection[CommitId]
    ) -> None:
        self._release = release
        self._selector = selector
        self._build = build
        self._resolution = resolution
        self._picker = Picker(release.presence)
        self._findings = _Findings()

    def verified_plan(self, make_plan: Callable[[Mapping[CommitId, Reason]], ReleasePlan]) -> ReleasePlan:
        """The plan without the broken picks. `make_plan` is given the source commits to leave out."""
        broken: dict[CommitId, Reason] = {}
        while True:
            plan = make_plan(broken)
            branches = [self._verify_branch(branch) for branch in plan.branches]
            culprits = self._findings.culprits
            found = {sha: Reason.BROKEN for sha in culprits if culprits[sha].status == "clean"}
            if found.keys() <= broken.keys():
                return self._with_findings(replace(plan, branches=tuple(branches)))
            broken |= found

    def _verify_branch(self, plan: BranchPlan) -> BranchPlan:
        if not plan.branch.commits and not plan.state.steps:
            return plan
        self._trust_earlier_run(plan)
        state: VerificationState = "passed"
        if not self._build.passes(plan.state.tree):
            state = self._explain_failure(plan)
        return replace(plan, verification=BranchVerification(self._build.command, state))

    def _trust_earlier_run(self, plan: BranchPlan) -> None:
        """A tree that the PR records as verified with the same command is not built again."""
        pull = plan.branch.pull
        tree = self._picker.repo.tree_of(plan.branch.tip)
        mark = marks.verified_mark(tree, self._build.command, "passed")
        if pull and pull.trusted and mark in pull.body.splitlines():
            self._build.assume_passed(tree)

    def _explain_failure(self, plan: BranchPlan) -> VerificationState:
        """Find the cause: the new picks, what the branch had before, or the release itself."""
        steps = TodoList.of_steps(self._picker, plan, self._resolution)
        old = [index for index, group in enumerate(steps.groups) if not group.is_new]
        trials = _Trials(self._build, steps, fixed=old)
        if self._fails_twice(trials.tree(())):
            whole_branch = TodoList.of_branch(self._picker, plan, self._resolution)
            trials = _Trials(self._build, whole_branch, fixed=())
        if self._fails_twice(trials.tree(())):
            result = self._build.result(trials.tree(()))
            if result.not_found:
                hint = "Check its spelling, and install what it needs. Nothing was written for this release."
                raise UsageError(f"The verify command cannot be run: {result.output}", hint)
            self._findings.output = result.output
            return "base-failed"
        culprits = Bisection(trials, len(trials.groups)).find_culprits()
        for pick, failing in culprits.items():
            self._blame(trials.groups[pick], trials.tree(failing), trials.tree(failing - {pick}))
        if self._build.passes(plan.state.tree):  # at the second try
            return "passed"
        if not culprits:  # as when the fault is in a merge commit
            self._findings.output = self._build.result(plan.state.tree).output
            self._findings.notices.append(f"{plan.branch.name} fails the verify command, but no pick does.")
        return "failed"

    def _fails_twice(self, tree: TreeId) -> bool:
        return not self._build.passes(tree) and self._build.fails_again(tree)

    def _blame(self, group: Entry, failing: TreeId, passing: TreeId) -> None:
        """Record a culprit. `failing` is the tree `passing` with its commits added."""
        output = self._build.result(failing).output
        decision = group.owner
        if not decision:
            commit = group.commit
            self._findings.notices.append(
                f"The verify command fails since {commit.sha[:10]} {commit.subject}"
            )
            self._findings.output = output
        elif decision.reason is Reason.RESOLVED_BY_HAND:
            raise NeedsPerson(
                f"With your resolution of {decision.candidate.name}, the verify command fails:\n{output}",
                "Nothing was pushed. Correct the files in its worktree, and run this command again.",
            )
        else:
            breakage = self._try_prerequisites(decision, passing, Breakage(output))
            self._findings.culprits[decision.candidate.summary().commit] = replace(
                decision, breakage=breakage
            )

    def _try_prerequisites(self, decision: Decision, passing: TreeId, breakage: Breakage) -> Breakage:
        """Build once more, with the changes that introduced the names which a pick lacks."""
        origins = [symbol.introduced_by.commit for symbol in decision.missing_symbols if symbol.introduced_by]
        if not origins:
            return breakage
        needed = in_source_order(self._release.source, self._selector.whole_changes(origins).values())
        allowed = Exclusions(self._release).mark([Decision.initial(each) for each in needed])
        if not all(each.is_pending for each in allowed):  # a person has decided against one
            return breakage
        start = replace(self._picker.start, start=passing, tree=passing)
        state = self._picker.pick_all(start, [*needed, decision.candidate])
        helps = self._build.passes(state.tree) if state else None
        size = measure(self._picker.repo, needed)
        is_advised = bool(helps) and are_modest(self._picker.repo, decision.candidate, size)
        return replace(breakage, tried=size.changes, helps=helps, is_advised=is_advised)

    def _with_findings(self, plan: ReleasePlan) -> ReleasePlan:
        def explain(decision: Decision) -> Decision:
            culprit = self._findings.culprits.get(decision.candidate.summary().commit)
            if not culprit or decision.status not in ("broken", "queued"):
                return decision
            decision = replace(decision, breakage=culprit.breakage, missing_symbols=culprit.missing_symbols)
            if decision.status == "queued":  # people may have built on it, so it is theirs to take out
                return decision.left_to_person(
                    "it fails the verify command; fix it on the branch, or drop it"
                )
            return decision

        plan = plan.with_decisions(explain)
        notices = [*plan.notices, *self._findings.notices]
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
                return Verification(state, self._build.runs, self._findings.output or None)
        return None
