"""Picks the pending changes onto a tree, and deals with those that conflict."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.git.objects import SUBMODULE_MODE, TREE_MODE
from backport.git.tree_builder import FailedPick, TreeState
from backport.history.presence import Presence
from backport.model import BlobId, CommitId
from backport.picking.plan.decision import Candidate, Decision, Reason, pending
from backport.picking.plan.generated import GeneratedFiles
from backport.picking.plan.order import in_source_order
from backport.picking.plan.picker import Picker
from backport.picking.plan.remedies import Attempt, Remedies

log = logging.getLogger(__name__)


class Applied(NamedTuple):
    """The state after some picks, and a decision for each, in the order they were applied."""

    state: TreeState
    decisions: list[Decision]


class PickApplier:
    """Applies picks for one release."""

    def __init__(
        self, presence: Presence, picker: Picker, remedies: Remedies, generated: GeneratedFiles
    ) -> None:
        self.generated = generated
        self._presence = presence
        self._picker = picker
        self._remedies = remedies

    def apply(self, start: TreeState, decisions: Sequence[Decision]) -> Applied:
        """Pick the pending ones of these changes. The result has those, and any prerequisites they took."""
        todo = pending(decisions)
        self._read_ahead(todo)
        known = {decision.candidate: decision for decision in decisions}
        applied: dict[Candidate, Decision] = {}
        state = start
        for number, candidate in enumerate(todo, 1):
            log.info("Picking %s (%d of %d)", candidate.name, number, len(todo))
            if candidate in applied:  # as the prerequisite of an earlier one
                continue
            attempt = self._pick_or_remedy(state, known[candidate], known)
            state = attempt.state
            for decision in (*attempt.prerequisites, attempt.decision):
                _move_to_end(applied, decision)
                known[decision.candidate] = decision
        if any(decision.needed_for for decision in applied.values()):
            state, applied = self._restore_source_order(start, state, applied)
        return self._retry_or_explain_conflicts(state, applied, known)

    def _pick_or_remedy(
        self, state: TreeState, decision: Decision, known: Mapping[Candidate, Decision]
    ) -> Attempt:
        remaining = self._picker.remaining_commits(state, decision.candidate)
        if self._picker.builder.changes_only_kept_paths(remaining):
            return Attempt(state, decision.because(Reason.ONLY_KEPT_PATHS))
        result = self._picker.pick(state, decision.candidate)
        if not isinstance(result, FailedPick):
            return self._after_clean_pick(decision, state, result)
        attempt = self._remedies.try_all(state, decision.because(Reason.CONFLICT), result, known)
        if attempt.prerequisites:
            return self._with_generated_files(state, attempt)
        return attempt

    def _with_generated_files(self, before: TreeState, attempt: Attempt) -> Attempt:
        """Run the generators after picks that applied. If one fails, the picks are left out."""
        commits: list[CommitId] = []
        for decision in (*attempt.prerequisites, attempt.decision):
            commits += decision.candidate.commits
        state, decision = self.generated.after_clean_pick(attempt.state, attempt.decision, commits)
        if decision.reason is Reason.GENERATOR_FAILED:
            return Attempt(before, decision)
        return attempt._replace(state=state, decision=decision)

    def _after_clean_pick(self, decision: Decision, before: TreeState, after: TreeState) -> Attempt:
        """The result of a pick with no conflict. An empty one is present, or repeats an earlier pick."""
        if after.tree != before.tree:
            return self._with_generated_files(before, Attempt(after, decision.because(Reason.APPLIES)))
        new_steps = after.steps[len(before.steps) :]
        if all(step.tree == before.tree for step in new_steps):
            after = replace(after, steps=before.steps)  # empty commits alone are no pick
        evidence = self._presence.check_by_picking(decision.candidate)
        if evidence:
            return Attempt(after, decision.present(evidence))
        return Attempt(after, decision.because(Reason.REDUNDANT))

    def _restore_source_order(
        self, start: TreeState, state: TreeState, applied: dict[Candidate, Decision]
    ) -> tuple[TreeState, dict[Candidate, Decision]]:
        """Prerequisites went in as they were found. Move them to their places, if the result is the same."""
        ordered = in_source_order(self._presence.source, applied)
        if len(ordered) < len(applied):  # one is a part of another
            return state, applied
        picked = [candidate for candidate in ordered if applied[candidate].status == "clean"]
        reordered = self._picker.pick_all(start, picked)
        if not reordered or reordered.tree != state.tree:
            return state, applied
        return reordered, {candidate: applied[candidate] for candidate in ordered}

    def _retry_or_explain_conflicts(
        self, state: TreeState, applied: Mapping[Candidate, Decision], known: Mapping[Candidate, Decision]
    ) -> Applied:
        """Judge each conflict against the branch as it will stand, which is what the next run will see."""
        final = dict(applied)
        for candidate, decision in applied.items():
            if decision.status != "conflict":
                continue
            result = self._picker.pick(state, candidate)
            if isinstance(result, FailedPick):
                final[candidate] = self._remedies.explain(state, decision, result, known)
            else:
                attempt = self._after_clean_pick(decision, state, result)
                _move_to_end(final, attempt.decision)
                state = attempt.state
        return Applied(state, list(final.values()))

    def _read_ahead(self, candidates: Sequence[Candidate]) -> None:
        """Read the changed files of all picks at once. In a partial clone, fetch their blobs at once too."""
        repo = self._picker.repo
        commits: list[CommitId] = []
        for candidate in candidates:
            commits += candidate.commits
        changes = repo.all_changes(commits)
        if not repo.prefetch:
            return
        blobs = []
        for change in changes:
            blobs += change.blobs
            on_release = repo.objects.entry(self._picker.start.tree, change.path)
            if on_release and on_release.mode not in (TREE_MODE, SUBMODULE_MODE):
                blobs.append(BlobId(on_release.oid))
        repo.prefetch(blobs)


def _move_to_end(decisions: dict[Candidate, Decision], decision: Decision) -> None:
    decisions.pop(decision.candidate, None)
    decisions[decision.candidate] = decision
