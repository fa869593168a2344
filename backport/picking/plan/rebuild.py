"""Redoes a work branch on the release's tip, and keeps what people put on it."""

from collections.abc import Sequence
from dataclasses import replace

from backport import marks
from backport.errors import NeedsPerson
from backport.git.tree_builder import FailedPick, TreeState
from backport.history.presence import PickedCommit
from backport.model import Commit, CommitId
from backport.picking.plan.apply import Applied, PickApplier
from backport.picking.plan.decision import Candidate, Decision, Reason, by_commit
from backport.picking.plan.picker import Picker
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


class Rebuilder:
    """One rebuild of one branch. `decisions` are about the changes on it, and those that are to be added.

    Our own picks are made afresh, and may now conflict. Every other commit is copied as it is. If that is
    not possible, `rebuild` raises `NeedsPerson`.
    """

    def __init__(
        self,
        release: Release,
        picker: Picker,
        applier: PickApplier,
        branch: WorkBranch,
        decisions: Sequence[Decision],
    ) -> None:
        self._release = release
        self._picker = picker
        self._applier = applier
        self._branch = branch
        self._owners = by_commit(decisions)
        self._to_add = [decision for decision in decisions if decision.is_pending]
        self._state = picker.start
        self._applied: dict[Candidate, Decision] = {}

    def rebuild(self) -> Applied:
        """Replay the branch, with the new picks at their places in the source's order."""
        picks = self._branch.unreverted_picks
        owner_of_commit = {pick.commit.sha: self._owners.get(pick.source) for pick in picks}
        edited = {self._owners.get(pick.source) for pick in picks if not self._is_unedited(pick)}
        left_out = self._commits_to_leave_out()
        for commit in self._branch.commits:
            owner = owner_of_commit.get(commit.sha)
            if commit.is_merge:
                self._check_merge(commit)
            elif commit.sha in left_out:
                continue
            elif not owner or owner in edited:
                self._copy(commit, owner)
            elif owner.status == "queued" and owner.candidate not in self._applied:
                self._add_picks_before(self._position(owner))
                self._pick_again(owner)
        self._add_picks_before(float("inf"))
        self._check_not_empty()
        return Applied(self._with_kept_trailers(), list(self._applied.values()))

    def _commits_to_leave_out(self) -> set[CommitId]:
        """Dropped picks, our reverts of them, and the empty commits that we add for CI."""
        commits = self._branch.commits
        our_reverts = {commit.sha for commit in commits if marks.trailers(commit.message, marks.DROP_TRAILER)}
        left_out = {commit.sha for commit in commits if marks.trailers(commit.message, marks.NUDGE_TRAILER)}
        for pick in self._branch.picks:
            owner = self._owners.get(pick.source)
            if pick.reverted_by and pick.reverted_by in our_reverts:
                left_out.update((pick.commit.sha, pick.reverted_by))
            elif not pick.reverted_by and owner and owner.status == "skipped":  # dropped by this very run
                left_out.add(pick.commit.sha)
        return left_out

    def _is_unedited(self, pick: PickedCommit) -> bool:
        """Whether picking the source again loses nothing: nobody resolved, amended or reworded the pick."""
        repo = self._picker.repo
        if not pick.has_trailer or not repo.resolve(pick.source):
            return False
        original = repo.commit(pick.source)
        merge = self._picker.merger.pick(repo.parent_tree(pick.commit), original)
        if not merge.clean or merge.tree != pick.commit.tree or pick.commit.author != original.author:
            return False
        message, trailers = _split_message(pick)
        rewrites_references = bool(self._release.presence.project.upstream)
        if message.split() != original.message.split() and not rewrites_references:
            return False
        return all(line.startswith(("Signed-off-by:", "Backport-")) for line in trailers)

    def _check_merge(self, commit: Commit) -> None:
        """A merge that git would make by itself can be left out. Any other has a person's decisions in it."""
        repo = self._picker.repo
        ours, theirs, *more = commit.parents
        base = repo.merge_base(ours, theirs) or ours
        merge = self._picker.merger.merge(repo.tree_of(base), repo.tree_of(ours), repo.tree_of(theirs))
        if more or not merge.clean or merge.tree != commit.tree:
            raise self._refusal(f"The merge {commit.sha[:10]} contains a person's conflict resolution")

    def _copy(self, commit: Commit, owner: Decision | None) -> None:
        result = self._picker.builder.apply(self._state, "copy", [commit])
        if isinstance(result, FailedPick):
            paths = ", ".join(conflict.path for conflict in result.merge.conflicts)
            raise self._refusal(
                f"A person's work in {commit.sha[:10]} conflicts with the new tip, in {paths}"
            )
        self._state = result
        if owner:
            sources = [pick.source for pick in self._branch.unreverted_picks if pick.commit.sha == commit.sha]
            self._state = result.with_picked(sources)
            self._applied.setdefault(owner.candidate, owner)

    def _pick_again(self, queued: Decision) -> None:
        """Pick a queued change afresh. It stays queued if it still applies."""
        self._apply([queued.because(Reason.NOT_TRIED)])
        again = self._applied[queued.candidate]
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
            _, trailers = _split_message(pick)
            prefixes = ("Signed-off-by:", marks.NEEDED_TRAILER)
            kept[pick.source] = tuple(line for line in trailers if line.startswith(prefixes))
        steps = [step._replace(kept_trailers=kept.get(step.commit.sha, ())) for step in self._state.steps]
        return replace(self._state, steps=tuple(steps))

    def _refusal(self, why: str) -> NeedsPerson:
        name = self._branch.name
        hint = f"Nothing was changed. Check out {name}, merge {self._release.branch} into it, and push."
        return NeedsPerson(f"{why}, so {name} cannot be rebuilt without losing it.", hint)


def _split_message(pick: PickedCommit) -> tuple[str, list[str]]:
    """A pick's message before its cherry-pick line, and the lines after it."""
    before, _, after = pick.commit.message.rpartition(marks.picked_line(pick.source))
    return before, [line for line in after.split("\n") if line]
