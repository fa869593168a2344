"""Decides which conflicts get a draft pull request, and which drafts are no longer needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from backport.conflicts.marked_pick import MarkedPick, MarkingPicker
from backport.git.refs import RefStore
from backport.git.tree_builder import FailedPick
from backport.history.releases.draft_markers import drafted_commit
from backport.model import Pull
from backport.picking.plan.decision import Candidate, Decision, Reason, ReleasePlan
from backport.picking.plan.drafted import drafts_of, open_draft_of
from backport.picking.plan.picker import Picker
from backport.picking.plan.select import Selector
from backport.picking.plan.standing import classify
from backport.picking.work_branch import WorkBranch, WorkBranches
from backport.text import marks

_UNWANTED = (Reason.DROPPED, Reason.SKIP_LABEL, Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO)


class NewDraft(NamedTuple):
    """A draft to open. Its steps start at the release's tip."""

    decision: Decision
    branch: WorkBranch
    pick: MarkedPick


class NeedlessDraft(NamedTuple):
    """An open draft whose change arrives another way, or is no longer wanted."""

    pull: Pull
    decision: Decision

    @property
    def is_untouched(self) -> bool:
        """Whether it is still a draft, and its branch is as we pushed it."""
        pushed = [values[0] for values in marks.read(self.pull.body, "draft") if values]
        is_as_pushed = any(self.pull.head_sha.startswith(sha) for sha in pushed)
        return self.pull.trusted and self.pull.draft and is_as_pushed


@dataclass(frozen=True)
class DraftPlanner:
    """Plans the drafts that go with a release's plan. `remote` has the release's pull requests."""

    plan: ReleasePlan
    picker: Picker
    selector: Selector
    work_branches: WorkBranches
    remote: RefStore

    def to_open(self) -> Iterator[NewDraft]:
        """A draft for each conflict with the release itself. One that waits for another change gets none."""
        for decision in self.plan.decisions:
            if not self.picker.config.open_draft or not self._wants_draft(decision):
                continue
            pick = self._pick_with_markers(decision.candidate)
            if pick:
                yield NewDraft(decision, self._unused_branch(decision.candidate), pick)

    def needless(self) -> Iterator[NeedlessDraft]:
        release = self.plan.release
        drafts = list(filter(release.work_branch_names.is_conflict_draft, release.pulls.our_open))
        decisions: dict[int, Decision] = {}
        for decision in self.plan.decisions:
            draft = open_draft_of(release, decision.candidate)
            if draft:
                decisions[draft.number] = decision
        for pull in drafts:
            found = decisions.get(pull.number) or self._classify(pull)
            was_reopened = bool(marks.read(pull.body, "superseded"))
            if found and _is_needless(pull, found) and not was_reopened:
                yield NeedlessDraft(pull, found)

    def _wants_draft(self, decision: Decision) -> bool:
        if decision.reason is not Reason.CONFLICT or not decision.conflict or decision.conflict.blocked_by:
            return False
        for earlier in drafts_of(self.plan.release, decision.candidate):
            if earlier.state == "CLOSED" and not marks.read(earlier.body, "superseded"):
                return False  # a person closed it
            if earlier.state == "MERGED" and not decision.candidate.named:
                return False
        return True

    def _pick_with_markers(self, candidate: Candidate) -> MarkedPick | None:
        """None if the change conflicts only with other picks, and not with the release's tip."""
        picker = self.picker
        failure = picker.pick(picker.start, candidate)
        if not isinstance(failure, FailedPick) or not candidate.commit:
            return None
        shas = [failure.commit.sha]  # a merge commit that has to be picked as one
        if failure.commit.sha in candidate.commits:
            shas = picker.remaining_commits(failure.state, candidate)
        marking = MarkingPicker(picker.builder, picker.config.keeps, candidate.commit)
        return marking.pick(failure, [picker.repo.commit(sha) for sha in shas])

    def _unused_branch(self, candidate: Candidate) -> WorkBranch:
        used = {pull.head for pull in self.plan.release.pulls.ours}
        branches = (self.work_branches.for_conflict(candidate, attempt, used) for attempt in count(1))
        return next(filter(None, branches))

    def _classify(self, draft: Pull) -> Decision | None:
        """Where the change of a draft stands, when this run is not about it."""
        release = self.plan.release
        sha = drafted_commit(release, draft)
        if not sha:
            return None
        candidates = [self.selector.whole_changes([sha])[sha], self.selector.of_commit(sha)]
        for candidate in candidates:
            if open_draft_of(release, candidate) is draft:
                [decision] = classify(release, self.remote, [candidate])
                # It was named, which overrides labels. So only its arrival counts.
                return decision if decision.status in ("present", "queued") else None
        return None


def _is_needless(draft: Pull, decision: Decision) -> bool:
    has_arrived = decision.status in ("clean", "queued", "present") and decision.backport_pr != draft.number
    return has_arrived or decision.reason in _UNWANTED
