"""Appends the pending changes to a tree, and hands those that conflict to `remedies.py`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from backport.git.objects import SUBMODULE_MODE, TREE_MODE
from backport.git.tree_builder import FailedPick, TreeState
from backport.model import BlobId
from backport.picking.plan.decision import Applied, Candidate, Decision, Reason, pending
from backport.picking.plan.job import PickJob
from backport.picking.plan.select import in_source_order

if TYPE_CHECKING:
    from backport.picking.plan.remedies import Known

log = logging.getLogger(__name__)


def apply_picks(job: PickJob, start: TreeState, decisions: Sequence[Decision]) -> Applied:
    """Pick the pending ones of these changes. The result has those, and any prerequisites they took."""
    todo = pending(decisions)
    read_ahead(job, todo)
    known = {decision.candidate: decision for decision in decisions}
    applied: dict[Candidate, Decision] = {}
    state = start
    for number, candidate in enumerate(todo, 1):
        log.info("Picking %s (%d of %d)", candidate.name, number, len(todo))
        if candidate in applied:  # as the prerequisite of an earlier one
            continue
        state, made = _pick_or_remedy(job, state, known[candidate], known)
        _move_to_end(applied, made)
        known.update((decision.candidate, decision) for decision in made)
    if any(decision.needed_for for decision in applied.values()):
        state, applied = _restore_source_order(job, start, state, applied)

    # Judge each conflict against the branch as it will stand, which is what the next run will see.
    for decision in [each for each in applied.values() if each.status == "conflict"]:
        result = job.picker.pick(state, decision.candidate)
        if isinstance(result, FailedPick):
            from backport.picking.plan.remedies import explain_conflict

            applied[decision.candidate] = explain_conflict(job, state, decision, result, known)
        else:
            state, made = _after_clean_pick(job, decision, state, result)
            _move_to_end(applied, made)
    return Applied(state, list(applied.values()))


def _pick_or_remedy(job: PickJob, state: TreeState, decision: Decision, known: Known) -> Applied:
    """One change's decision comes last in the result, after those of its prerequisites."""
    picker = job.picker
    if picker.builder.changes_only_kept_paths(picker.remaining_commits(state, decision.candidate)):
        return Applied(state, [decision.because(Reason.ONLY_KEPT_PATHS)])
    result = picker.pick(state, decision.candidate)
    if not isinstance(result, FailedPick):
        return _after_clean_pick(job, decision, state, result)
    from backport.picking.plan.remedies import try_remedies

    remedied = try_remedies(job, state, decision.because(Reason.CONFLICT), result, known)
    took_prerequisites = len(remedied.decisions) > 1
    return job.generated.after_clean_picks(state, remedied) if took_prerequisites else remedied


def _after_clean_pick(job: PickJob, decision: Decision, before: TreeState, after: TreeState) -> Applied:
    """The result of a pick with no conflict. An empty one is present, or repeats an earlier pick."""
    if after.tree != before.tree:
        return job.generated.after_clean_picks(before, Applied(after, [decision.because(Reason.APPLIES)]))
    new_steps = after.steps[len(before.steps) :]
    if all(step.tree == before.tree for step in new_steps):
        after = replace(after, steps=before.steps)  # empty commits alone are no pick
    evidence = job.release.presence.check_by_picking(decision.candidate)
    return Applied(after, [decision.present(evidence) if evidence else decision.because(Reason.REDUNDANT)])


def _restore_source_order(
    job: PickJob, start: TreeState, state: TreeState, applied: dict[Candidate, Decision]
) -> tuple[TreeState, dict[Candidate, Decision]]:
    """Prerequisites went in as they were found. Move them to their places, if the result is the same."""
    ordered = in_source_order(job.release.source, applied)
    if len(ordered) < len(applied):  # one is a part of another
        return state, applied
    reordered = job.picker.pick_all(start, [each for each in ordered if applied[each].status == "clean"])
    if not reordered or reordered.tree != state.tree:
        return state, applied
    return reordered, {candidate: applied[candidate] for candidate in ordered}


def read_ahead(job: PickJob, candidates: Sequence[Candidate]) -> None:
    """Read the diffs of all picks at once. In a partial clone, fetch their blobs at once too."""
    repo = job.repo
    shas = [sha for candidate in candidates for sha in candidate.commits]
    blobs = []
    for change in repo.all_changes(shas) if repo.prefetch else ():
        blobs += change.blobs
        on_release = repo.objects.entry(job.picker.start.tree, change.path)
        if on_release and on_release.mode not in (TREE_MODE, SUBMODULE_MODE):
            blobs.append(BlobId(on_release.oid))
    if repo.prefetch:
        repo.prefetch(blobs)
    repo.patches(shas)


def _move_to_end(applied: dict[Candidate, Decision], decisions: Iterable[Decision]) -> None:
    for decision in decisions:
        applied.pop(decision.candidate, None)
        applied[decision.candidate] = decision
