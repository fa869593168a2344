"""Redoes a work branch on the release's tip, and keeps what people put on it."""

from collections.abc import Sequence
from dataclasses import replace

from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, TreeId
from backport.picking.plan.apply import Applied, PickApplier
from backport.picking.plan.decision import BranchPlan, Candidate, Decision, Reason, by_commit
from backport.picking.plan.drop import revert_pick
from backport.picking.plan.generated import GeneratedFiles, Regenerated
from backport.picking.plan.handwork import (
    find_amendments,
    resolved_in_merge,
    split_message,
)
from backport.picking.plan.picker import Picker
from backport.picking.plan.rebuild_proof import find_lost_paths
from backport.picking.plan.todo import Origin, existing, origins
from backport.text import marks
from backport.text.terminal import short_list


class Rebuilder:
    """One rebuild of one branch. `plan` has the changes on it and the drops, and `new` those to be added.

    Our own picks are made afresh, and may now conflict. Every other commit is copied as it is. If that is
    not possible, `rebuild` raises `NeedsPerson`.
    """

    def __init__(
        self,
        release: Release,
        picker: Picker,
        applier: PickApplier,
        plan: BranchPlan,
        new: Sequence[Decision],
    ) -> None:
        self._release = release
        self._picker = picker
        self._applier = applier
        self._plan = plan
        self._branch = plan.branch
        self._owners = by_commit([*new, *plan.decisions])
        self._origins = origins(
            picker, plan.branch, rewrites_messages=bool(release.presence.project.upstream)
        )
        self._to_add = [decision for decision in new if decision.is_pending]
        self._state = picker.start
        self._applied: dict[Candidate, Decision] = {}
        self._generated_by_hand: set[str] = set()  # generated paths that a person may have edited

    def rebuild(self) -> Applied:
        """Replay the branch, with the new picks at their places in the source's order."""
        entries = existing(self._picker, self._branch, self._owners)
        edited = {entry.owner for entry in entries if self._origins[entry.commit.sha] is Origin.EDITED}
        dropped_now = {step.commit.sha for step in self._plan.state.steps if step.kind == "revert"}

        for commit, _, _, owner in entries:
            if commit.is_merge:
                self._check_merge(commit)
            elif self._origins[commit.sha] is Origin.VOID:
                continue
            elif commit.sha in dropped_now:
                self._keep_amendments(commit)
            elif not owner or owner in edited or owner.status == "skipped":
                self._copy(commit, owner)
            elif owner.status == "queued" and owner.candidate not in self._applied:
                self._add_picks_before(self._position(owner))
                self._pick_again(owner)
        self._add_picks_before(float("inf"))
        self._check_not_empty()
        rebuilt = Applied(self._with_kept_trailers(), list(self._applied.values()))
        regenerated = self._state.regenerated - self._generated_by_hand
        lost = find_lost_paths(self._picker.merger, self._branch, self._plan.state.tree, rebuilt, regenerated)
        if lost:
            raise self._refusal(f"The work in {short_list(lost)} would be different after the rebuild")
        return rebuilt

    def _check_merge(self, commit: Commit) -> None:
        """A merge that git would make by itself can be left out. Any other has a person's decisions in it."""
        paths = resolved_in_merge(self._picker.merger, commit)
        if paths:
            what = f"a person's conflict resolution in {short_list(paths)}"
            raise self._refusal(f"The merge {commit.sha[:10]} contains {what}")

    def _keep_amendments(self, commit: Commit) -> None:
        """A pick that this run drops is left out. If a person amended it, it is copied and then reverted."""
        amendments = find_amendments(self._picker.merger, commit, self._branch.sources_in(commit))
        if not amendments.kept:
            return
        self._copy(commit, None)
        self._advance(revert_pick(self._picker.builder, self._state, commit, amendments))

    def _copy(self, commit: Commit, owner: Decision | None) -> None:
        regenerated = self._copy_and_regenerate(commit, owner) if owner else None
        self._advance(regenerated or self._picker.builder.apply(self._state, "copy", [commit]))
        if owner:
            self._state = self._state.with_picked(self._branch.sources_in(commit))
            self._applied.setdefault(owner.candidate, owner)
        if not regenerated:
            self._note_copied_output(commit, owner)

    def _copy_and_regenerate(self, commit: Commit, owner: Decision) -> TreeState | None:
        generated = self._applier.generated
        sources = owner.candidate.commits
        if not generated.can_run or not generated.changed_by([*sources, commit.sha]):
            return None
        copier = RegeneratingCopier(self._picker.builder, generated, sources)
        return copier.copy(self._state, commit, is_unedited=self._is_ours(commit))

    def _note_copied_output(self, commit: Commit, owner: Decision | None) -> None:
        """Generated files that were copied as they are must not be overwritten, and may be out of date."""
        paths = self._applier.generated.changed_by([commit.sha])
        if not paths or self._is_ours(commit):
            return
        self._generated_by_hand.update(paths)
        if owner and self._state.tree != commit.tree:
            warning = f"generated files were copied, and may be out of date: {short_list(paths)}"
            self._applied[owner.candidate] = self._applied[owner.candidate].with_warnings(warning)

    def _is_ours(self, commit: Commit) -> bool:
        return self._origins[commit.sha] is Origin.OURS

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
            raise generator_refusal(queued.candidate.name, again.explanation or "")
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
        self._state, applied = self._applier.apply(self._state, decisions)
        self._applied.update((decision.candidate, decision) for decision in applied)

    def _position(self, decision: Decision) -> int:
        positions = self._release.source.positions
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
        hint = f"Nothing was changed. Check out {name}, merge {self._release.branch} into it, and push."
        return NeedsPerson(f"{why}, so {name} cannot be rebuilt without losing it.", hint)


def generator_refusal(name: str, failure: str) -> NeedsPerson:
    """The error for a rebuild in which a generator fails for a pick."""
    return NeedsPerson(
        f"{name} cannot be picked again: {failure}",
        "Nothing was changed. Correct the generator's command, or drop the change.",
    )


class RegeneratingCopier:
    """Copies the commits of one change. `sources` are its source commits, which choose the generators."""

    def __init__(self, builder: TreeBuilder, generated: GeneratedFiles, sources: Sequence[CommitId]) -> None:
        self._builder = builder
        self._repo = builder.repo
        self._generated = generated
        self._sources = sources

    def copy(self, state: TreeState, commit: Commit, *, is_unedited: bool) -> TreeState | None:
        """The state with the commit and fresh output. None if the commit has to be copied as it is."""
        result = self._builder.apply(state, "copy", [commit])
        if isinstance(result, FailedPick):
            paths = {conflict.path for conflict in result.merge.conflicts}
            if not paths or not paths.issubset(self._generated.changed_by([commit.sha])):
                return None
            if not is_unedited and not self._is_output(commit, starting_without=sorted(paths)):
                return None
            merge = self._builder.restore(state.tree, result.merge, paths)
            tree = merge.tree
        elif self._is_output(commit):
            tree = result.tree
        else:
            return None
        regenerated = self._regenerate(tree, commit)
        copied = self._builder.add_step(state, Step("copy", commit, regenerated.tree))
        return copied.with_regenerated(regenerated.paths)

    def _is_output(self, commit: Commit, starting_without: Sequence[str] = ()) -> bool:
        """Whether the generators give a commit's tree, also without its changes to the given paths."""
        objects = self._repo.objects
        parent = self._repo.parent_tree(commit)
        entries = {path: objects.entry(parent, path) for path in starting_without}
        start = objects.edit_tree(commit.tree, entries)
        return self._regenerate(start, commit).tree == commit.tree

    def _regenerate(self, tree: TreeId, commit: Commit) -> Regenerated:
        regenerated = self._generated.regenerate(tree, [*self._sources, commit.sha])
        if regenerated.failure:
            raise generator_refusal(commit.sha[:10], regenerated.failure)
        return regenerated
