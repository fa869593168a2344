"""Where a change stands before anything is picked. `plan`, `status`, `where` and `audit` all ask here.

The first of these that applies decides:

1. The release has it, or has taken it out (`mark_present`).
2. An open pull request brings it (`queued.py`).
3. A person has decided against it (`Exclusions`).
4. A later change undoes it (`superseded.py`).

What is left is pending. Each function keeps the order of the decisions.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial

from backport.git.refs import RefStore
from backport.history.presence import State, Verdict
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.carried import settle_carried
from backport.picking.plan.decision import Candidate, Decision, Obstacle, Reason, pending
from backport.picking.plan.order import in_source_order
from backport.picking.plan.queued import (
    mark_queued_elsewhere,
    unclear,
)
from backport.picking.plan.superseded import mark_superseded
from backport.picking.work_branch import WorkBranch
from backport.text import marks

_MAX_MESSAGE_LENGTH = 4 << 20  # no person wrote such a message, and every later run would read it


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
            return unclear(release, decision, release.branch, verdict.removal)
        return decision.because(Reason.REVERTED, release.branch, verdict.removal.commit[:10])
    if verdict.commits:
        total = len(decision.candidate.commits)
        return decision.with_warnings(
            f"the release already has {len(verdict.commits)} of its {total} commits"
        )
    return decision


class Exclusions:
    """What keeps changes out of a release: drops, skip labels, closed backport PRs and the approval label."""

    def __init__(self, release: Release) -> None:
        self._release = release

    def mark(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Mark the excluded changes."""
        result = []
        for decision in decisions:
            obstacle = next(self._obstacles(decision.candidate), None) if decision.is_pending else None
            result.append(decision.because(obstacle.reason, *obstacle.details) if obstacle else decision)
        return result

    def _obstacles(self, candidate: Candidate) -> Iterator[Obstacle]:
        """In the order in which they count. Naming a change overrides what people decided earlier."""
        labels = self._release.labels
        if self._has_huge_message(candidate.all_commits):
            yield Obstacle(Reason.MESSAGE_TOO_LARGE)
        if candidate.named:
            return
        if candidate.all_commits & self._dropped:
            yield Obstacle(Reason.DROPPED)
        for label in labels.skip_labels_on(candidate.pull):
            yield Obstacle(Reason.SKIP_LABEL, (label,))
        if closed := self._closed.get(candidate.pr or 0) or self._closed.get((candidate.commit or "")[:10]):
            yield Obstacle(Reason.BACKPORT_CLOSED, (closed,))
        if not labels.approves(candidate.pull):
            yield Obstacle(Reason.NOT_APPROVED, (labels.approval,))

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

    @cached_property
    def _closed(self) -> dict[int | str, int]:
        """The numbers of our closed PRs, by each listed change's PR number and by its short SHA."""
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


def rule_out(
    release: Release,
    remote: RefStore,
    decisions: Sequence[Decision],
    own: Sequence[WorkBranch] = (),
    overrule: Callable[[Decision], Decision] = lambda decision: decision,
) -> list[Decision]:
    """Steps 2 to 4. A run looks at its `own` branches itself, and may `overrule` the second step."""
    decisions = list(map(overrule, mark_queued_elsewhere(release, remote, decisions, own)))
    return mark_superseded(release, remote, Exclusions(release).mark(decisions))


def classify(release: Release, remote: RefStore, candidates: Sequence[Candidate]) -> list[Decision]:
    """A decision for each change, by the same rules as `plan`. A pending one is still to be picked."""
    ordered = in_source_order(release.source, candidates)
    decisions = mark_present(release, [Decision.initial(candidate) for candidate in ordered])
    decisions = rule_out(release, remote, decisions)
    going_in = [decision.candidate for decision in decisions if decision.status == "queued"]
    result = []
    for decision in decisions:
        if decision.is_pending:
            evidence = release.presence.check_by_picking(decision.candidate, after=going_in)
            if evidence:
                decision = decision.present(evidence)
            else:
                going_in.append(decision.candidate)
        result.append(decision)
    return settle_carried(release, mark_drafted(release, result), partial(classify, release, remote))
