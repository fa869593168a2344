"""Marks the changes that need no pick: already backported, queued in an open PR, or excluded by a person.

Each function changes only decisions that are still pending, and keeps their order.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

from backport import marks
from backport.git.refs import RefStore
from backport.history.presence import State, Verdict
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
        result.append(_apply_verdict(decision, verdict, release.branch) if verdict else decision)
    return result


def _apply_verdict(decision: Decision, verdict: Verdict, branch: str) -> Decision:
    if verdict.state is State.PRESENT and verdict.evidence:
        decision = decision.present(verdict.evidence)
        if verdict.partial:
            return decision.with_warnings(f"{verdict.evidence.commit[:10]} took only a part of it")
        return decision
    if verdict.reverted_by and not decision.candidate.named:
        return decision.because(Reason.REVERTED, branch, verdict.reverted_by[:10])
    if verdict.commits:
        total = len(decision.candidate.commits)
        return decision.with_warnings(
            f"the release already has {len(verdict.commits)} of its {total} commits"
        )
    return decision


def mark_queued_on_branch(
    release: Release, branch: WorkBranch, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark the changes that a work branch has, or has reverted."""
    unreverted = {pick.source for pick in branch.unreverted_picks}
    reverted = {pick.source for pick in branch.picks} - unreverted
    result = []
    for decision in decisions:
        candidate = decision.candidate
        if decision.is_pending:
            if release.presence.is_complete(candidate, unreverted):
                decision = queued_on(branch, decision)
            elif reverted & candidate.all_commits and not candidate.named:
                decision = decision.because(Reason.DROPPED)
        result.append(decision)
    return result


def queued_on(branch: WorkBranch, decision: Decision) -> Decision:
    """The decision for a change that a work branch has."""
    last = branch.unreverted_picks_of(decision.candidate)[-1]
    evidence = Evidence("trailer" if last.has_trailer else "content", last.commit.sha)
    return decision.queued(branch.display_name, evidence, branch.pull.number if branch.pull else None)


def mark_queued_elsewhere(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch] = ()
) -> list[Decision]:
    """Mark the changes that another open PR brings: one of ours, or a ready one by someone who may push.

    `remote` has the PRs' commits. The PRs of the `own` work branches are not looked at.
    """
    result = {decision.candidate: decision for decision in decisions}
    others = _other_open_pulls(release, own)
    if not others or not pending(decisions):
        return list(decisions)
    remote.fetch(commits=[pull.head_sha for pull in others])
    for pull in others:
        is_ours = release.work_branch_names.is_ours(pull)
        brought = release.presence.completed_by(
            pull.head_sha, pending(result.values()), is_work_branch=is_ours
        )
        if brought and release.pulls.author_may_push(pull):
            for candidate, evidence in brought.items():
                result[candidate] = result[candidate].queued(f"#{pull.number}", evidence, pull.number)
    return list(result.values())


def _other_open_pulls(release: Release, own: Sequence[WorkBranch]) -> list[Pull]:
    own_numbers = {branch.pull.number for branch in own if branch.pull}
    others = []
    for pull in release.pulls.open:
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
            if not pull.trusted:
                continue
            for row in self._release.pulls.read_table(pull):
                closed.setdefault(row.short_sha[:10], pull.number)
                if row.pr:
                    closed.setdefault(row.pr, pull.number)
        return closed
