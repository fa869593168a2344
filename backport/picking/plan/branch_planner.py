"""Plans one work branch: first what to take out of it, then a person's resolution, then the new picks."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, TreeState
from backport.history.landings import CommitRange
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull
from backport.picking.plan.apply import apply_picks
from backport.picking.plan.decision import (
    BranchPlan,
    Candidate,
    Decision,
    Obstacle,
    Reason,
    by_commit,
    commits_of,
)
from backport.picking.plan.job import PickJob
from backport.picking.plan.select import in_source_order
from backport.picking.plan.standing import evidence_of
from backport.picking.todo import is_our_empty_commit
from backport.picking.work_branch import WorkBranch
from backport.text import marks
from backport.text.terminal import short_list


class ResolutionConflicts(NeedsPerson):
    """The work branch moved under a person, and their resolution conflicts with its new `tip`."""

    def __init__(self, branch: WorkBranch) -> None:
        super().__init__(f"{branch.name} has moved.", "Resolve the new conflict.")
        self.tip = branch.tip


def plan_branch(
    job: PickJob, branch: WorkBranch, decisions: Sequence[Decision], unwanted: Collection[CommitId]
) -> BranchPlan:
    """Plan a branch that should gain the changes in `decisions`, and lose the `unwanted` commits."""
    plan = plan_drops(job, branch, decisions, unwanted)
    new = _not_on_branch(plan, decisions, unwanted)
    never_picked = [each.candidate for each in new if each.candidate.to_drop and each.status == "skipped"]
    plan = replace(plan, dropped=(*plan.dropped, *never_picked))
    obstacle = why_no_new_picks(branch.pull, job.release.labels.freeze)
    new = [each.unless(obstacle) if each.is_pending else each for each in new]
    plan, new = _add_resolution(job, plan, new)
    has_work = branch.commits if job.is_batch else branch.unreverted_picks
    plan = _rebuild(job, plan, new, obstacle) if job.request.rebuild and has_work else _extend(job, plan, new)
    return _with_clean_pick_warnings(job, plan)


def plan_drops(
    job: PickJob, branch: WorkBranch, decisions: Sequence[Decision], unwanted: Collection[CommitId]
) -> BranchPlan:
    """The plan before any new pick: the changes that the branch has, and reverts of unwanted ones."""
    requested = {decision.candidate for decision in decisions}
    on_branch = []
    to_drop = []
    for decision in _changes_on_branch(job, branch, decisions, unwanted):
        if is_unwanted(job, decision.candidate, unwanted):
            if decision.status == "queued":
                to_drop.append(decision.candidate)
        elif decision.candidate not in requested:
            decision = _warn_if_unlabelled(job, branch, decision)
        on_branch.append(decision)
    picked = [*branch.sources, *(sha for each in on_branch for sha in each.candidate.commits)]
    state = job.picker.at(job.repo.tree_of(branch.tip), job.repo.tree_of(branch.base)).with_picked(picked)
    if to_drop:
        from backport.picking.plan.drop import drop_picks

        state, on_branch = drop_picks(job, branch, state, on_branch, to_drop)
    dropped = [decision.candidate for decision in on_branch if decision.reason is Reason.DROPPED]
    return BranchPlan(branch, tuple(on_branch), state, dropped=tuple(dropped))


def is_unwanted(job: PickJob, candidate: Candidate, unwanted: Collection[CommitId] = ()) -> bool:
    """Whether a change has one of the `unwanted` commits, or a skip label that counts in this run."""
    if not candidate.all_commits.isdisjoint(unwanted):
        return True
    label_counts = job.request.by_label and not candidate.named
    return label_counts and bool(job.release.labels.skip_labels_on(candidate.pull))


def why_no_new_picks(pull: Pull | None, freeze_label: str) -> Obstacle | None:
    """Why nothing may be added to an open backport PR, if that is so."""
    if pull and pull.merging:
        return Obstacle(Reason.ROUND_MERGING, (pull.number,))
    if pull and pull.has_label(freeze_label):
        return Obstacle(Reason.ROUND_FROZEN, (pull.number,))
    return None


# What the branch has


def _changes_on_branch(
    job: PickJob, branch: WorkBranch, decisions: Sequence[Decision], unwanted: Collection[CommitId]
) -> list[Decision]:
    """A decision for each change that the branch has, in its order. It is one of `decisions`, if any fits."""
    sources = list(filter(job.repo.resolve, branch.sources))
    # To drop one commit takes its whole PR out, so the PR is looked up.
    requested = [each for each in decisions if each.candidate.pull or not each.candidate.to_drop]
    owners = by_commit(each for each in requested if each.has_arrived)
    incomplete = [each.candidate for each in requested if each.may_be_queued]
    being_completed = commits_of(incomplete).difference(unwanted)
    unknown = [sha for sha in sources if sha not in owners and sha not in being_completed]
    on_branch = set(sources)
    found: dict[Candidate, Decision] = {}
    for sha, candidate in job.selector.whole_changes(unknown).items():
        if not job.release.presence.is_complete(candidate, on_branch):
            candidate = job.selector.of_commit(sha)
        if candidate not in found:
            evidence = evidence_of(branch.picks_of(candidate)[-1])
            found[candidate] = Decision(candidate).queued(branch.display_name, evidence, branch.pull)
        owners[sha] = found[candidate]
    return list(dict.fromkeys(owners[sha] for sha in sources if sha in owners))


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


def _warn_if_unlabelled(job: PickJob, branch: WorkBranch, decision: Decision) -> Decision:
    candidate = decision.candidate
    is_prerequisite = any(pick.needed_for for pick in branch.picks_of(candidate))
    if not job.request.by_label or not candidate.pull or is_prerequisite:
        return decision
    warning = f"has no request label, and stays in; `backport drop {candidate.pr}` takes it out"
    return decision.with_warnings(warning)


# A person's resolution


def _add_resolution(job: PickJob, plan: BranchPlan, new: list[Decision]) -> tuple[BranchPlan, list[Decision]]:
    """Add a person's resolution, if there is one. It goes first, so that what it blocked can follow."""
    resolution = [job.repo.commit(sha) for sha in job.request.resolution]
    resolved = _find_resolved(resolution, [decision for decision in new if decision.is_pending])
    if not resolved:
        return plan, new
    result = job.picker.builder.apply(plan.state, "copy", resolution)
    if isinstance(result, FailedPick):
        raise ResolutionConflicts(plan.branch)
    state = result.with_picked(resolved.candidate.commits)
    decisions = (*plan.decisions, resolved.because(Reason.RESOLVED_BY_HAND, _how_resolved(resolution)))
    rest = [decision for decision in new if decision is not resolved]
    return replace(plan, state=state, decisions=decisions), rest


def check_resolution_went_in(
    job: PickJob, branches: Iterable[WorkBranch], decisions: Iterable[Decision]
) -> None:
    """A resolution that does not go in must be there already, as after a run that died after its push."""
    resolution = [job.repo.commit(sha) for sha in job.request.resolution]
    decision = _find_resolved(resolution, decisions)
    if not resolution or (decision and decision.reason is Reason.RESOLVED_BY_HAND):
        return
    trees = [commit.tree for branch in branches for commit in reversed(branch.commits)]
    for tree in (job.picker.start.tree, *trees):
        merge = job.picker.merger.merge(job.repo.parent_tree(resolution[0]), tree, resolution[-1].tree)
        if merge.clean and merge.tree == tree:
            return
    now = f"{decision.candidate.name} is {decision.status} now" if decision else "It is gone"
    if decision and decision.explanation:
        now += f" ({decision.explanation})"
    hint = "Its worktree keeps it for a later `backport continue`. `backport abort --force` discards it."
    raise NeedsPerson(f"{now}, so your resolution did not go in.", hint)


def _find_resolved(resolution: Sequence[Commit], decisions: Iterable[Decision]) -> Decision | None:
    """The decision about the change that these commits resolve."""
    sources = {marks.picked_from(commit.message) for commit in resolution}
    for decision in decisions:
        if decision.candidate.all_commits & sources:
            return decision
    return None


def _how_resolved(resolution: Sequence[Commit]) -> str:
    """Says for the report whether the person edited anything, or only took proposals."""
    values = []
    for commit in resolution:
        values += marks.trailers(commit.message, marks.RESOLVED_TRAILER)
    if marks.BY_HAND not in values and any(map(marks.is_unchanged_proposal, values)):
        return "by a proposal, accepted unchanged"
    return marks.BY_HAND


# The new picks


def _extend(job: PickJob, plan: BranchPlan, new: Sequence[Decision]) -> BranchPlan:
    """Put the new picks on the branch's tip."""
    branch = plan.branch
    state, applied = apply_picks(job, plan.state, new)
    added = _interleave(job.release.source, applied, new)
    stale = False
    if branch.commits:
        added = _suggest_rebuild(job, plan, added)
        stale = job.picker.merge_into_release(state) is None
    return replace(plan, decisions=(*plan.decisions, *added), state=state, stale=stale)


def _suggest_rebuild(job: PickJob, plan: BranchPlan, new: list[Decision]) -> list[Decision]:
    """`new`, with a hint on each conflict that only the order of the picks or an old base causes."""
    conflicts = [decision.candidate for decision in new if decision.reason is Reason.CONFLICT]
    if not conflicts:
        return new
    going_in = [decision.candidate for decision in plan.decisions if decision.is_going_in]
    going_in += [decision.candidate for decision in new if decision.status == "clean"]
    _, failed = job.picker.pick_what_applies(in_source_order(job.release.source, [*going_in, *conflicts]))
    if not set(failed) <= set(conflicts):  # a rebuild would break what applies now
        return new
    cured = set(conflicts) - set(failed)
    is_on_tip = plan.branch.base == job.release.tip
    reason = Reason.CONFLICT_WITH_ORDER if is_on_tip else Reason.CONFLICT_WITH_OLD_BASE
    return [decision.because(reason) if decision.candidate in cured else decision for decision in new]


def _rebuild(
    job: PickJob, plan: BranchPlan, new: Sequence[Decision], obstacle: Obstacle | None
) -> BranchPlan:
    """Redo the branch on the release's tip. In `each` mode, a failure does not stop the other PRs."""
    from backport.picking.plan.rebuild import Rebuilder

    try:
        if obstacle:
            hint = "Unfreeze it or cancel its merge, then run again."
            raise NeedsPerson(f"{plan.branch.name} is not rebuilt: {obstacle.text}.", hint)
        state, applied = Rebuilder(job, plan, new).rebuild()
    except NeedsPerson as error:
        if job.is_batch or not plan.decisions:
            raise
        *earlier, last = plan.decisions
        return replace(plan, decisions=(*earlier, last.left_to_person(f"{error.message} {error.hint}")))
    plan = replace(plan, decisions=tuple(_interleave(job.release.source, applied, [*plan.decisions, *new])))
    if _is_unchanged(job.release, plan.branch, state):
        return replace(plan, state=replace(state, start=state.tree, steps=()))
    return replace(plan, state=state, rebuilt=True)


def _is_unchanged(release: Release, branch: WorkBranch, rebuilt: TreeState) -> bool:
    """Whether the branch is on the release's tip already, and a rebuild gives the same trees."""
    trees = [commit.tree for commit in branch.commits if not is_our_empty_commit(release.repo, commit)]
    return trees == [step.tree for step in rebuilt.steps] and branch.commits[0].parents == (release.tip,)


def _interleave(
    source: CommitRange, applied: Sequence[Decision], others: Iterable[Decision]
) -> list[Decision]:
    """`applied` in their own order, with each of the `others` at its place in the source's order.

    One of the `others` is left out if `applied` has a decision about the same candidate.
    """
    applied_candidates = dict.fromkeys(decision.candidate for decision in applied)
    rest = [decision for decision in others if decision.candidate not in applied_candidates]
    everything = [*applied_candidates, *(decision.candidate for decision in rest)]
    ranks = {candidate: index for index, candidate in enumerate(in_source_order(source, everything))}

    def rank(decision: Decision) -> int:
        return ranks.get(decision.candidate, 0)

    rest.sort(key=rank, reverse=True)  # so that the oldest is popped first
    result = []
    for decision in applied:
        while rest and rank(rest[-1]) < rank(decision):
            result.append(rest.pop())
        result.append(decision)
    return result + rest[::-1]


def _with_clean_pick_warnings(job: PickJob, plan: BranchPlan) -> BranchPlan:
    """Add what may be wrong with the picks that applied, such as a name that the release lacks."""
    clean = [decision.candidate for decision in plan.decisions if decision.status == "clean"]
    missing = job.missing_symbols(plan.state, clean)

    def warn(decision: Decision) -> Decision:
        if decision.candidate not in missing:
            return decision
        kept = sorted(filter(job.config.conflicts.keeps, job.repo.changed_paths(decision.candidate.commits)))
        if kept:
            decision = decision.with_warnings(f"the config keeps the release's version of {short_list(kept)}")
        return replace(decision, missing_symbols=missing[decision.candidate])

    return replace(plan, decisions=tuple(map(warn, plan.decisions)))
