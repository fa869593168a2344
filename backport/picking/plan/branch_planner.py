"""Plans one work branch: first what to take out of it, then what to add."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.conflicts.advisor import ConflictAdvisor
from backport.errors import NeedsPerson
from backport.git.tree_builder import TreeState
from backport.history.releases.release import Release
from backport.model import CommitId, TreeId
from backport.picking.plan.apply import PickApplier
from backport.picking.plan.decision import BranchPlan, Candidate, Decision, Obstacle, Reason, commits_of
from backport.picking.plan.drop import Dropper
from backport.picking.plan.generated import GeneratedFiles
from backport.picking.plan.handwork import is_our_empty_commit
from backport.picking.plan.order import in_source_order, interleave
from backport.picking.plan.picker import Picker, clean_picks
from backport.picking.plan.proposals import Proposer
from backport.picking.plan.queued import changes_on_branch, why_no_new_picks
from backport.picking.plan.rebuild import Rebuilder
from backport.picking.plan.remedies import ChosenRemedies, Remedies
from backport.picking.plan.resolution import add_resolution, find_resolved, how_resolved
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import Exclusions
from backport.picking.request import ProjectCommands, Request
from backport.picking.work_branch import WorkBranch
from backport.text.terminal import short_list


class BranchPlanner:
    """Plans the work branches of one release, one at a time."""

    def __init__(
        self,
        release: Release,
        request: Request,
        chosen: ChosenRemedies,
        selector: Selector,
        exclusions: Exclusions,
        picker: Picker,
        advisor: ConflictAdvisor,
        commands: ProjectCommands,
    ) -> None:
        self._release = release
        self._request = request
        self._selector = selector
        self._picker = picker
        self._advisor = advisor
        generated = GeneratedFiles(picker.repo, picker.config, commands.build)
        proposer = Proposer(release.branch, picker, advisor, commands, generated)
        remedies = Remedies(release, request, chosen, selector, exclusions, picker, advisor, proposer)
        self._applier = PickApplier(release.presence, picker, remedies, generated)

    def plan(
        self, branch: WorkBranch, decisions: Sequence[Decision], unwanted: Collection[CommitId]
    ) -> BranchPlan:
        """Plan a branch that should gain the changes in `decisions`, and lose the `unwanted` commits."""
        plan = self.starting_plan(branch, decisions, unwanted)
        new = _not_on_branch(plan, decisions, unwanted)
        never_picked = [each.candidate for each in new if each.candidate.to_drop and each.status == "skipped"]
        plan = replace(plan, dropped=(*plan.dropped, *never_picked))
        obstacle = why_no_new_picks(branch.pull, self._release.labels.freeze)
        if obstacle:
            new = [
                each.because(obstacle.reason, *obstacle.details) if each.is_pending else each for each in new
            ]
        plan, new = self._add_resolution(plan, new)
        has_work = branch.commits if self._request.mode == "batch" else branch.unreverted_picks
        if self._request.rebuild and has_work:
            plan = self._rebuild(plan, new, obstacle)
        else:
            plan = self._extend(plan, new)
        return self._with_clean_pick_warnings(plan)

    def starting_plan(
        self, branch: WorkBranch, decisions: Sequence[Decision], unwanted: Collection[CommitId]
    ) -> BranchPlan:
        """The plan before any new pick: the changes that the branch has, and reverts of unwanted ones."""
        on_branch = changes_on_branch(self._release, self._selector, branch, decisions, unwanted)
        requested = {decision.candidate for decision in decisions}
        to_drop = []
        for index, decision in enumerate(on_branch):
            if self.is_unwanted(decision.candidate, unwanted):
                if decision.status == "queued":
                    to_drop.append(decision.candidate)
            elif decision.candidate not in requested:
                on_branch[index] = self._warn_if_unlabelled(branch, decision)

        tree = self._picker.repo.tree_of(branch.tip)
        picked = {pick.source for pick in branch.unreverted_picks}
        for decision in on_branch:
            picked.update(decision.candidate.commits)
        state = replace(self._picker.start, start=tree, tree=tree).with_picked(picked)
        state, on_branch = Dropper(self._picker, self._advisor, branch, to_drop).drop(state, on_branch)
        dropped = [decision.candidate for decision in on_branch if decision.reason is Reason.DROPPED]
        return BranchPlan(branch, tuple(on_branch), state, dropped=tuple(dropped))

    def is_unwanted(self, candidate: Candidate, unwanted: Collection[CommitId] = ()) -> bool:
        """Whether a change has one of the `unwanted` commits, or a skip label that counts in this run."""
        if not candidate.all_commits.isdisjoint(unwanted):
            return True
        if not self._request.by_label or candidate.named or not candidate.pull:
            return False
        return bool(self._release.labels.skip_labels_on(candidate.pull))

    def _warn_if_unlabelled(self, branch: WorkBranch, decision: Decision) -> Decision:
        candidate = decision.candidate
        is_prerequisite = any(pick.needed_for for pick in branch.unreverted_picks_of(candidate))
        if not self._request.by_label or not candidate.pull or is_prerequisite:
            return decision
        warning = f"has no request label, and stays in; `backport drop {candidate.pr}` takes it out"
        return decision.with_warnings(warning)

    def _add_resolution(self, plan: BranchPlan, new: list[Decision]) -> tuple[BranchPlan, list[Decision]]:
        """Add a person's resolution, if there is one. It goes first, so that what it blocked can follow."""
        resolution = [self._picker.repo.commit(sha) for sha in self._request.resolution]
        resolved = find_resolved(resolution, [decision for decision in new if decision.is_pending])
        if not resolved:
            return plan, new
        state = add_resolution(self._picker, plan.state, plan.branch, resolution, resolved.candidate)
        decisions = (*plan.decisions, resolved.because(Reason.RESOLVED_BY_HAND, how_resolved(resolution)))
        rest = [decision for decision in new if decision is not resolved]
        return replace(plan, state=state, decisions=decisions), rest

    def _extend(self, plan: BranchPlan, new: Sequence[Decision]) -> BranchPlan:
        """Put the new picks on the branch's tip."""
        branch = plan.branch
        state, applied = self._applier.apply(plan.state, new)
        added = interleave(self._release.source, applied, new)
        stale = False
        if branch.commits:
            added = suggest_rebuild(self._release, self._picker, branch, plan.decisions, added)
            stale = is_stale(self._picker, branch, state.tree)
        return replace(plan, decisions=(*plan.decisions, *added), state=state, stale=stale)

    def _rebuild(self, plan: BranchPlan, new: Sequence[Decision], obstacle: Obstacle | None) -> BranchPlan:
        """Redo the branch on the release's tip. In `each` mode, a failure does not stop the other PRs."""
        decisions = [*plan.decisions, *new]
        try:
            if obstacle:
                raise NeedsPerson(
                    f"{plan.branch.name} is not rebuilt: {obstacle.text}.",
                    "Unfreeze it or cancel its merge, then run again.",
                )
            rebuilder = Rebuilder(self._release, self._picker, self._applier, plan, new)
            state, applied = rebuilder.rebuild()
        except NeedsPerson as error:
            if self._request.mode == "batch" or not plan.decisions:
                raise
            *earlier, last = plan.decisions
            return replace(plan, decisions=(*earlier, last.left_to_person(f"{error.message} {error.hint}")))
        ordered = interleave(self._release.source, applied, decisions)
        if self._is_unchanged(plan.branch, state):
            return replace(plan, decisions=tuple(ordered), state=replace(state, start=state.tree, steps=()))
        return replace(plan, decisions=tuple(ordered), state=state, rebuilt=True)

    def _is_unchanged(self, branch: WorkBranch, rebuilt: TreeState) -> bool:
        """Whether the branch is on the release's tip already, and a rebuild gives the same trees."""
        commits = [commit for commit in branch.commits if not is_our_empty_commit(self._picker.repo, commit)]
        same_trees = [commit.tree for commit in commits] == [step.tree for step in rebuilt.steps]
        return same_trees and branch.commits[0].parents == (self._release.tip,)

    def _warn_of_kept_paths(self, decision: Decision) -> Decision:
        paths = self._picker.repo.changed_paths(decision.candidate.commits)
        kept = sorted(filter(self._picker.config.keeps, paths))
        if not kept:
            return decision
        return decision.with_warnings(f"the config keeps the release's version of {short_list(kept)}")

    def _with_clean_pick_warnings(self, plan: BranchPlan) -> BranchPlan:
        """Add what may be wrong with the picks that applied, such as a name that the release lacks."""
        picks = clean_picks(plan.state, [each.candidate for each in plan.decisions if each.status == "clean"])
        if not picks:
            return plan
        findings = dict(zip(picks, self._advisor.check_clean_picks(list(picks.values())), strict=True))
        decisions = []
        for decision in plan.decisions:
            found = findings.get(decision.candidate)
            if found:
                decision = self._warn_of_kept_paths(decision)
                decision = replace(
                    decision.with_warnings(*found.warnings), missing_symbols=found.missing_symbols
                )
            decisions.append(decision)
        return replace(plan, decisions=tuple(decisions))


def _not_on_branch(
    plan: BranchPlan, decisions: Sequence[Decision], unwanted: Collection[CommitId]
) -> list[Decision]:
    """The requested changes that the branch does not have. A commit that goes out with its PR is not one."""
    on_branch = {decision.candidate for decision in plan.decisions}
    going_out = commits_of(on_branch).intersection(unwanted)
    new = []
    for decision in decisions:
        if decision.candidate not in on_branch and not decision.candidate.all_commits & going_out:
            new.append(decision)
    return new


def is_stale(picker: Picker, branch: WorkBranch, tree: TreeId) -> bool:
    """Whether the work branch, with this tree, conflicts with the release's tip."""
    return not picker.merger.merge(picker.repo.tree_of(branch.base), picker.start.tree, tree).clean


def suggest_rebuild(
    release: Release,
    picker: Picker,
    branch: WorkBranch,
    on_branch: Sequence[Decision],
    new: Sequence[Decision],
) -> list[Decision]:
    """`new`, with a hint on each conflict that only the order of the picks or an old base causes."""
    conflicts = [decision.candidate for decision in new if decision.reason is Reason.CONFLICT]
    if not conflicts:
        return list(new)
    going_in = [decision.candidate for decision in on_branch if decision.status in ("queued", "clean")]
    going_in += [decision.candidate for decision in new if decision.status == "clean"]
    _, failed = picker.pick_what_applies(in_source_order(release.source, [*going_in, *conflicts]))
    if not set(failed) <= set(conflicts):  # a rebuild would break what applies now
        return list(new)
    cured = set(conflicts) - set(failed)
    reason = Reason.CONFLICT_WITH_ORDER if branch.base == release.tip else Reason.CONFLICT_WITH_OLD_BASE
    return [decision.because(reason) if decision.candidate in cured else decision for decision in new]
