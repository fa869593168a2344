"""Takes picks out of a work branch, by appending the inverse of their entries."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backport.changelog.picked import without_entries
from backport.git import Merge, Repository
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.history.lines import NEARLY_ALL, Effect, main_files
from backport.history.presence import PickedCommit
from backport.kinds import Role, role
from backport.model import Commit, TreeId
from backport.picking.plan.decision import Applied, Candidate, Decision, Reason
from backport.picking.plan.job import PickJob
from backport.picking.todo import Amendments, Entry
from backport.picking.work_branch import WorkBranch
from backport.text.terminal import short_list


def drop_picks(
    job: PickJob,
    branch: WorkBranch,
    state: TreeState,
    on_branch: Sequence[Decision],
    unwanted: Collection[Candidate],
) -> Applied:
    """Revert the unwanted changes, newest first. One that later commits cannot do without stays."""
    decisions = {decision.candidate: decision for decision in on_branch}
    staying = [candidate for candidate in decisions if candidate not in unwanted]
    for candidate in [each for each in reversed(decisions) if each in unwanted]:
        entries = [entry for entry in branch.entries if not candidate.all_commits.isdisjoint(entry.sources)]
        if squashed_with := _owners_of([pick for entry in entries for pick in entry.picks], staying):
            warning = f"cannot be taken out alone, as it is in one commit with {_names(squashed_with)}"
            decisions[candidate] = _refused(decisions[candidate], warning, squashed_with)
            continue
        queued = [other for other, decision in decisions.items() if decision.status == "queued"]
        state, decisions[candidate] = _revert_change(job, state, decisions[candidate], entries, queued)
        if decisions[candidate].reason is Reason.DROPPED:
            warning = f"stays in the PR, although it was picked as a prerequisite of {candidate.name}"
            taken_for_it = [
                pick for pick in branch.unreverted_picks if pick.needed_for.endswith(candidate.name)
            ]
            for prerequisite in _owners_of(taken_for_it, staying):
                decisions[prerequisite] = decisions[prerequisite].with_warnings(warning)
    return Applied(state, list(decisions.values()))


def _revert_change(
    job: PickJob, state: TreeState, decision: Decision, entries: Sequence[Entry], queued: Sequence[Candidate]
) -> tuple[TreeState, Decision]:
    """Revert the entries of one change, newest first. If one conflicts, none is reverted."""
    candidate = decision.candidate
    already_reverted = {step.commit.sha for step in state.steps}
    later = queued[queued.index(candidate) + 1 :]
    is_undone = any(_shows_undone(job, each, candidate) for each in later)
    dependents = _dependents(job, candidate, queued)
    reverted = replace(state, picked=state.picked - candidate.all_commits)
    warnings = []
    for entry in reversed(entries):
        if entry.commit.sha in already_reverted:
            continue
        # Once it is undone, a real revert could take out a later reapplication.
        amendments = Amendments(entry.commit.tree) if is_undone else entry.amendments(job.picker.merger)
        if amendments.lost:
            warning = (
                f"cannot be taken out, as a person changed {short_list(amendments.lost)} in its commit;"
                f" revert {entry.commit.sha[:10]} by hand"
            )
            return state, _refused(decision, warning, ())
        result = revert_pick(job.picker.builder, reverted, entry.commit, amendments)
        if isinstance(result, FailedPick):
            return state, _refused(decision, _why_revert_fails(dependents), dependents)
        reverted = result
        warnings += _describe(entry.commit, amendments)
    if dependents:
        warnings.append(f"{_names(dependents)} stays in, but depends on it")
    return reverted, decision.because(Reason.DROPPED).with_warnings(*warnings)


def _shows_undone(job: PickJob, later: Candidate, candidate: Candidate) -> bool:
    """Whether a later pick takes a change out, or makes it again after something else had."""
    diffs = job.release.presence.diffs
    files = main_files(diffs.net_files(candidate.diff_commits))
    later_files = diffs.net_files(later.diff_commits)
    lines = diffs.lines(files).items()
    is_made_again = lines and len(lines & diffs.lines(later_files).items()) >= NEARLY_ALL * len(lines)
    if is_made_again:  # in the same place
        [before] = job.repo.commit(later.diff_commits[0]).parents[:1]
        is_made_again = diffs.effect_on(files, before) is not Effect.EMPTY
    cancels = not diffs.net_files([*candidate.diff_commits, *later.diff_commits])
    return bool(is_made_again or cancels)


def _dependents(job: PickJob, candidate: Candidate, queued: Sequence[Candidate]) -> list[Candidate]:
    """The picks that conflict without this one, or use names that it introduced."""
    others = [other for other in queued if other is not candidate]
    _, fail_anyway = job.picker.pick_what_applies(queued)
    state, fail_without = job.picker.pick_what_applies(others)
    dependents = set(fail_without) - set(fail_anyway)
    for other, symbols in job.missing_symbols(state, others).items():
        origins = {symbol.introduced_by.commit for symbol in symbols if symbol.introduced_by}
        if origins & candidate.all_commits:
            dependents.add(other)
    return [other for other in others if other in dependents]


def _owners_of(picks: Iterable[PickedCommit], candidates: Iterable[Candidate]) -> list[Candidate]:
    sources = {pick.source for pick in picks}
    return [candidate for candidate in candidates if candidate.all_commits & sources]


def revert_pick(
    builder: TreeBuilder, state: TreeState, commit: Commit, amendments: Amendments
) -> TreeState | FailedPick:
    """Revert a pick's commit, except for the amendments that can be kept."""
    merge = builder.merger(state).merge(commit.tree, state.tree, amendments.without_pick)
    tree = merge.tree if merge.clean else _without_own_entries(builder.repo, merge, commit, state.tree)
    if not tree:
        return FailedPick(commit, state, merge)
    return builder.add_step(state, Step("revert", commit, tree))


def _describe(commit: Commit, amendments: Amendments) -> list[str]:
    """The warnings about a person's work in a pick that is dropped."""
    warnings = []
    if amendments.kept:
        warnings.append(f"what a person amended into it stays on the branch: {short_list(amendments.kept)}")
    if amendments.resolved:
        paths = short_list(amendments.resolved)
        warnings.append(
            f"its resolution of {paths} goes out with it; commit {commit.sha[:10]} still has that"
        )
    return warnings


def _refused(decision: Decision, warning: str, dependents: Sequence[Candidate]) -> Decision:
    changes = tuple(each.summary() for each in dependents)
    return replace(decision.left_to_person(warning), dependents=changes)


def _why_revert_fails(dependents: Sequence[Candidate]) -> str:
    if not dependents:
        return "cannot be taken out, as a person's commit on the branch builds on it; revert it by hand"
    return f"cannot be taken out alone, as {_names(dependents)} depends on it; drop them together"


def _names(candidates: Iterable[Candidate]) -> str:
    return " ".join(candidate.name for candidate in candidates)


# Changelogs, to which the later picks have added their own entries


def _without_own_entries(repo: Repository, revert: Merge, commit: Commit, current: TreeId) -> TreeId | None:
    """The tree for a revert that conflicts only in changelogs. None if someone has edited the entries."""
    edits = {}
    for conflict in revert.conflicts:
        path = conflict.path
        entry = repo.objects.entry(current, path)
        if not entry or role(path) is not Role.NOTE:
            return None
        trees = repo.parent_tree(commit), current, commit.tree
        text = without_entries(path, *([repo.objects.file(tree, path) or b""] for tree in trees))
        if text is None:
            return None
        edits[path] = entry._replace(oid=repo.objects.write_blob(text))
    return repo.objects.edit_tree(revert.tree, edits) if edits else None
