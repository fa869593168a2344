"""Replays a work branch's entries on the release's tip, and keeps what people put on it."""

from collections.abc import Sequence
from dataclasses import replace

from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, TreeState
from backport.model import Commit
from backport.picking.plan.apply import apply_picks
from backport.picking.plan.decision import Applied, BranchPlan, Candidate, Decision, Reason, by_commit
from backport.picking.plan.drop import revert_pick
from backport.picking.plan.generated import GeneratorFailed
from backport.picking.plan.job import PickJob
from backport.picking.plan.rebuild_proof import find_lost_paths
from backport.picking.todo import Entry, Origin, resolved_in_merge, split_message
from backport.text import marks
from backport.text.terminal import short_list


class Rebuilder:
    """One rebuild of one branch. `plan` has the changes on it and the drops, and `new` those to be added.

    Our own picks are made afresh, and may now conflict. Every other commit is copied as it is. If that is
    not possible, `rebuild` raises `NeedsPerson`.
    """

    def __init__(self, job: PickJob, plan: BranchPlan, new: Sequence[Decision]) -> None:
        self._job = job
        self._plan = plan
        self._branch = plan.branch
        self._merger = job.picker.merger
        self._owners = by_commit([*new, *plan.decisions])
        is_fork = bool(job.release.presence.project.upstream)
        self._origins = plan.branch.origins(self._merger, rewrites_messages=is_fork)
        self._to_add = [decision for decision in new if decision.is_pending]
        self._state = job.picker.start
        self._applied: dict[Candidate, Decision] = {}
        self._generated_by_hand: set[str] = set()  # generated paths that a person may have edited

    def rebuild(self) -> Applied:
        """Replay the branch, with the new picks at their places in the source's order."""
        entries = self._branch.entries
        edited = {self._owner(each) for each in entries if self._origins[each.commit.sha] is Origin.EDITED}
        dropped_now = {step.commit.sha for step in self._plan.state.steps if step.kind == "revert"}

        for entry in entries:
            owner = self._owner(entry)
            if entry.commit.is_merge:
                self._check_merge(entry.commit)
            elif self._origins[entry.commit.sha] is Origin.VOID:
                continue
            elif entry.commit.sha in dropped_now:
                self._keep_amendments(entry)
            elif not owner or owner in edited or owner.status == "skipped":
                self._copy(entry, owner)
            elif owner.status == "queued" and owner.candidate not in self._applied:
                self._add_picks_before(self._position(owner))
                self._pick_again(owner)
        self._add_picks_before(float("inf"))
        self._check_not_empty()
        rebuilt = Applied(self._with_kept_trailers(), list(self._applied.values()))
        regenerated = self._state.regenerated - self._generated_by_hand
        lost = find_lost_paths(self._merger, self._branch, self._plan.state.tree, rebuilt, regenerated)
        if lost:
            raise self._refusal(f"The work in {short_list(lost)} would be different after the rebuild")
        return rebuilt

    def _owner(self, entry: Entry) -> Decision | None:
        """The change that an entry is a pick of."""
        return self._owners.get(entry.sources[-1]) if entry.picks else None

    def _check_merge(self, commit: Commit) -> None:
        """A merge that git would make by itself can be left out. Any other has a person's decisions in it."""
        paths = resolved_in_merge(self._merger, commit)
        if paths:
            what = f"a person's conflict resolution in {short_list(paths)}"
            raise self._refusal(f"The merge {commit.sha[:10]} contains {what}")

    def _keep_amendments(self, entry: Entry) -> None:
        """A pick that this run drops is left out. If a person amended it, it is copied and then reverted."""
        amendments = entry.amendments(self._merger)
        if amendments.kept:
            self._copy(entry, None)
            self._advance(revert_pick(self._job.picker.builder, self._state, entry.commit, amendments))

    def _copy(self, entry: Entry, owner: Decision | None) -> None:
        commit = entry.commit
        generated = self._job.generated
        is_ours = self._origins[commit.sha] is Origin.OURS
        regenerated = None
        if owner:
            regenerated = generated.copy(self._state, commit, owner.candidate.commits, is_unedited=is_ours)
        self._advance(regenerated or self._job.picker.builder.apply(self._state, "copy", [commit]))
        if owner:
            self._state = self._state.with_picked(entry.sources)
            self._applied.setdefault(owner.candidate, owner)
        # Generated files that were copied as they are must not be overwritten, and may be out of date.
        copied = [] if regenerated or is_ours else generated.changed_by([commit.sha])
        self._generated_by_hand.update(copied)
        if copied and owner and self._state.tree != commit.tree:
            warning = f"generated files were copied, and may be out of date: {short_list(copied)}"
            self._applied[owner.candidate] = self._applied[owner.candidate].with_warnings(warning)

    def _advance(self, result: TreeState | FailedPick) -> None:
        if isinstance(result, FailedPick):
            paths = short_list([conflict.path for conflict in result.merge.conflicts])
            where = f"conflicts with the new tip, in {paths}"
            raise self._refusal(f"A person's work in {result.commit.sha[:10]} {where}")
        self._state = result

    def _pick_again(self, queued: Decision) -> None:
        """Pick a queued change afresh. It stays queued if it still applies."""
        self._apply([queued.because(Reason.NOT_TRIED)])
        again = self._applied[queued.candidate]
        if again.reason is Reason.GENERATOR_FAILED:
            raise GeneratorFailed(queued.candidate.name, again.explanation or "")
        if again.status != "clean":
            return
        queued = replace(queued, warnings=again.warnings, conflict=again.conflict)
        if again.reason is Reason.RESOLVED_BY_PROPOSAL:
            queued = replace(queued, reason=Reason.REBUILT_BY_PROPOSAL, details=again.details)
        self._applied[queued.candidate] = queued

    def _add_picks_before(self, position: float) -> None:
        due = [decision for decision in self._to_add if self._position(decision) < position]
        self._to_add = [decision for decision in self._to_add if self._position(decision) >= position]
        self._apply(due)

    def _apply(self, decisions: Sequence[Decision]) -> None:
        self._state, applied = apply_picks(self._job, self._state, decisions)
        self._applied.update((decision.candidate, decision) for decision in applied)

    def _position(self, decision: Decision) -> int:
        positions = self._job.release.source.positions
        sha = decision.candidate.commit
        return positions[sha] if sha and sha in positions else len(positions)

    def _check_not_empty(self) -> None:
        if self._state.steps:
            return
        conflicts = [each.candidate.name for each in self._applied.values() if each.status == "conflict"]
        if conflicts:
            raise self._refusal(f"{' '.join(conflicts)} conflicts with the new tip")
        raise NeedsPerson(
            f"After a rebuild, {self._branch.name} would have no changes.",
            f"Close {self._branch.display_name}.",
        )

    def _with_kept_trailers(self) -> TreeState:
        """A pick that is made afresh keeps who signed it off, and what it was taken for."""
        kept = {}
        for pick in self._branch.unreverted_picks:
            _, trailers = split_message(pick)
            prefixes = ("Signed-off-by:", marks.NEEDED_TRAILER)
            kept[pick.source] = tuple(line for line in trailers if line.startswith(prefixes))
        steps = [step._replace(kept_trailers=kept.get(step.commit.sha, ())) for step in self._state.steps]
        return replace(self._state, steps=tuple(steps))

    def _refusal(self, why: str) -> NeedsPerson:
        name = self._branch.name
        hint = f"Nothing was changed. Check out {name}, merge {self._job.release.branch} into it, and push."
        return NeedsPerson(f"{why}, so {name} cannot be rebuilt without losing it.", hint)
