"""Marks the changes that need no pick: already backported, queued in an open PR, or excluded by a person.

Each function keeps the order of the decisions.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

from backport import marks
from backport.git.refs import RefStore
from backport.history.presence import Extent, PickedCommit, Removal, State, Verdict
from backport.history.timeline import combine_removals
from backport.model import CommitId, Evidence, Pull
from backport.picking.plan.decision import Candidate, Decision, Obstacle, Reason, pending
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release

_MAX_MESSAGE_LENGTH = 4 << 20
_MAX_OTHER_PULLS = 100


def mark_present(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes that the release branch has, or has reverted."""
    verdicts = release.presence.check(pending(decisions))
    result = []
    for decision in decisions:
        verdict = verdicts.get(decision.candidate)
        result.append(_apply_verdict(release, decision, verdict) if verdict else decision)
    if verdicts and _may_have_merged_draft(release):
        from backport.picking.plan.drafted import mark_merged_markers  # late: few runs need it

        result = mark_merged_markers(release, result)
    return result


def _may_have_merged_draft(release: Release) -> bool:
    if has_had_drafts(release):  # another PR may have brought a draft's commits
        return True
    return any(marks.IN_DRAFT in commit.message for commit in release.presence.own.commits.values())


def has_had_drafts(release: Release) -> bool:
    return any(map(release.work_branch_names.is_conflict_draft, release.pulls.ours))


def has_open_drafts(release: Release) -> bool:
    return any(map(release.work_branch_names.is_conflict_draft, release.pulls.our_open))


def mark_drafted(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes whose markers are in an open PR: their conflict draft, or a copy of its commits."""
    if not has_had_drafts(release):
        return list(decisions)
    from backport.picking.plan import drafted  # late: few runs need it

    decisions = drafted.mark_copied_markers(release, decisions)
    return drafted.mark_unresolved_in_draft(release, decisions)


def _apply_verdict(release: Release, decision: Decision, verdict: Verdict) -> Decision:
    if verdict.state is State.PRESENT and verdict.evidence:
        decision = decision.present(verdict.evidence)
        if verdict.evidence.partial:
            return decision.with_warnings(f"{verdict.evidence.commit[:10]} took only a part of it")
        return decision
    if verdict.removal and not decision.candidate.named:
        if verdict.removal.is_unclear:
            return _unclear(release, decision, release.branch, verdict.removal)
        return decision.because(Reason.REVERTED, release.branch, verdict.removal.commit[:10])
    if verdict.commits:
        total = len(decision.candidate.commits)
        return decision.with_warnings(
            f"the release already has {len(verdict.commits)} of its {total} commits"
        )
    return decision


def _unclear(release: Release, decision: Decision, where: str, removal: Removal) -> Decision:
    """The decision for a change that someone may or may not have wanted out. A skip label says they did."""
    pull = decision.candidate.pull
    skip_labels = release.labels.skip_labels_on(pull) if pull else []
    if skip_labels:
        return decision.because(Reason.SKIP_LABEL, skip_labels[0])
    reason = Reason.LOST_IN_MERGE if removal.extent is Extent.LOST_IN_MERGE else Reason.PARTLY_UNDONE
    return decision.because(reason, where, removal.commit[:10], release.labels.skip)


def mark_queued_on_branch(
    release: Release, branch: WorkBranch, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark the changes that a work branch has, or has taken out."""
    number = branch.pull.number if branch.pull else None
    return _mark_by_picks(release, decisions, branch.picks, branch.display_name, number)


def _mark_by_picks(
    release: Release,
    decisions: Sequence[Decision],
    picks: Sequence[PickedCommit],
    where: str,
    number: int | None,
) -> list[Decision]:
    """`where` names the work branch with these picks, and `number` is its PR."""
    kept = {pick.source: pick for pick in picks if not pick.removal}
    removed = {pick.source: pick.removal for pick in picks if pick.removal and pick.source not in kept}
    result = []
    for decision in decisions:
        candidate = decision.candidate
        removals = [removed[sha] for sha in (*candidate.commits, candidate.merge_commit) if sha in removed]
        if _may_be_queued(decision) and release.presence.is_complete(candidate, kept):
            last = [pick for pick in kept.values() if pick.source in candidate.all_commits][-1]
            decision = decision.queued(where, _evidence_of(last), number)
        elif decision.is_pending and removals and not candidate.named:
            removal = combine_removals(removals, is_part_kept=not candidate.all_commits.isdisjoint(kept))
            if removal.is_unclear:
                decision = _unclear(release, decision, where, removal)
            else:
                decision = decision.because(Reason.DROPPED)
        result.append(decision)
    return result


def _may_be_queued(decision: Decision) -> bool:
    """A change that the release took out may have been picked again."""
    return decision.is_pending or decision.was_removed


def _evidence_of(pick: PickedCommit) -> Evidence:
    return Evidence("trailer" if pick.has_trailer else "content", pick.commit.sha)


def queued_on(branch: WorkBranch, decision: Decision) -> Decision:
    """The decision for a change that a work branch has."""
    last = branch.unreverted_picks_of(decision.candidate)[-1]
    return decision.queued(
        branch.display_name, _evidence_of(last), branch.pull.number if branch.pull else None
    )


def mark_queued_elsewhere(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch] = ()
) -> list[Decision]:
    """Mark the changes that another open PR brings: one of ours, or a ready one by someone who may push.

    `remote` has the PRs' commits. The PRs of the `own` work branches are not looked at.
    """
    result = _mark_queued_in_others(release, remote, decisions, own)
    if not has_open_drafts(release):
        return result
    from backport.picking.plan.drafted import mark_resolved_in_draft  # late: few runs need it

    return mark_resolved_in_draft(release, remote, result)


def _mark_queued_in_others(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch]
) -> list[Decision]:
    result = list(decisions)
    others = _other_open_pulls(release, own)
    if not others or not any(map(_may_be_queued, decisions)):
        return result
    remote.fetch(commits=[pull.head_sha for pull in others])
    for pull in others:
        wanted = [decision.candidate for decision in result if _may_be_queued(decision)]
        where = f"#{pull.number}"
        if release.work_branch_names.is_ours(pull):
            result = _mark_by_picks(
                release, result, release.presence.added_by(pull.head_sha).picks(), where, pull.number
            )
            continue
        brought = release.presence.completed_by(pull.head_sha, wanted)
        if brought and release.pulls.author_may_push(pull):
            for index, decision in enumerate(result):
                if decision.candidate in brought:
                    result[index] = decision.queued(where, brought[decision.candidate], pull.number)
    return result


def _other_open_pulls(release: Release, own: Sequence[WorkBranch]) -> list[Pull]:
    own_numbers = {branch.pull.number for branch in own if branch.pull}
    others = []
    for pull in release.pulls.open:
        if pull in release.pulls.our_open and release.work_branch_names.is_conflict_draft(pull):
            continue
        if pull.number not in own_numbers and (release.work_branch_names.is_ours(pull) or not pull.draft):
            others.append(pull)
    others.sort(key=lambda pull: not pull.trusted)
    return others[:_MAX_OTHER_PULLS]


def why_no_new_picks(pull: Pull | None, freeze_label: str) -> Obstacle | None:
    """Why nothing may be added to an open backport PR, if that is so."""
    if pull and pull.merging:
        return Obstacle(Reason.ROUND_MERGING, (pull.number,))
    if pull and pull.has_label(freeze_label):
        return Obstacle(Reason.ROUND_FROZEN, (pull.number,))
    return None


class Exclusions:
    """What keeps changes out of a release: drops, skip labels, closed backport PRs and the approval label."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._closed: dict[int | str, int] | None = None  # read when first needed

    def mark(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Mark the excluded changes. Naming a change overrides what people decided earlier."""
        return [self._check(decision) if decision.is_pending else decision for decision in decisions]

    def _check(self, decision: Decision) -> Decision:
        candidate = decision.candidate
        labels = self._release.labels
        if self._has_huge_message(candidate.all_commits):
            return decision.because(Reason.MESSAGE_TOO_LARGE)
        if candidate.named:
            return decision
        if candidate.all_commits & self._dropped:
            return decision.because(Reason.DROPPED)
        skip_labels = labels.skip_labels_on(candidate.pull) if candidate.pull else []
        if skip_labels:
            return decision.because(Reason.SKIP_LABEL, skip_labels[0])
        closed = self._find_closed_backport(candidate)
        if closed:
            return decision.because(Reason.BACKPORT_CLOSED, closed)
        if not labels.approves(candidate.pull):
            return decision.because(Reason.NOT_APPROVED, labels.approval)
        return decision

    def _has_huge_message(self, shas: Collection[CommitId]) -> bool:
        repo = self._release.repo
        return any(len(repo.commit(sha).message) > _MAX_MESSAGE_LENGTH for sha in shas)

    @cached_property
    def _dropped(self) -> set[str]:
        """The source commits that the `skip` marks in our PRs name."""
        dropped: set[str] = set()
        for pull in self._release.pulls.ours:
            if pull.trusted:
                dropped.update(values[0] for values in marks.read(pull.body, "skip") if values)
        return dropped

    def _find_closed_backport(self, candidate: Candidate) -> int | None:
        """The number of a closed backport PR that listed this change."""
        if self._closed is None:
            self._closed = self._read_closed_backports()
        return self._closed.get(candidate.pr or 0) or self._closed.get((candidate.commit or "")[:10])

    def _read_closed_backports(self) -> dict[int | str, int]:
        """Their numbers, by each listed change's PR number and by its short SHA."""
        closed: dict[int | str, int] = {}
        for pull in self._release.pulls.our_closed:
            # To close a conflict draft is no decision against the change.
            if not pull.trusted or self._release.work_branch_names.is_conflict_draft(pull):
                continue
            for row in self._release.pulls.read_table(pull):
                closed.setdefault(row.short_sha[:10], pull.number)
                if row.pr:
                    closed.setdefault(row.pr, pull.number)
        return closed
