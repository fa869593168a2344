"""Weighs the remedies for each conflict, and recommends one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backport.git import Repository
from backport.kinds import Kind, kind
from backport.model import Change, CommitId, Prerequisites, Remedy
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, ReleasePlan, by_commit

# Prerequisites are recommended only within these limits, since each is more change on a stable branch.
_MAX_CHANGES = 3
_MAX_LINES = 100
_MAX_TIMES_THE_CHANGE = 2  # a large change may have more than `_MAX_LINES`


def with_advice(plan: ReleasePlan) -> ReleasePlan:
    """Give each conflict the requested changes that block it, and a remedy."""
    if not any(decision.status == "conflict" for decision in plan.decisions):
        return plan
    on_their_way = [
        each for each in plan.decisions if each.status in ("conflict", "broken", "clean", "queued")
    ]
    requested = by_commit(on_their_way)

    def advise(decision: Decision) -> Decision:
        if decision.status != "conflict" or not decision.conflict:
            return decision
        details = replace(decision.conflict, blocked_by=_blockers(decision, decision.conflict, requested))
        remedy = _choose_remedy(plan.release.repo, decision.candidate, details)
        return replace(decision, conflict=replace(details, remedy=remedy))

    return plan.with_decisions(advise)


def measure(repo: Repository, candidates: Sequence[Candidate]) -> Prerequisites:
    """The size of these changes, as they would be picked."""
    changes = []
    commits: list[CommitId] = []
    for candidate in candidates:
        shas = candidate.diff_commits
        lines = 0
        for patches in repo.patches(shas).values():
            lines += sum(len(patch.added) + len(patch.removed) for patch in patches)
        commits += shas
        changes.append(replace(candidate.summary(), lines=lines))
    features = [change for change, each in zip(changes, candidates, strict=True) if _is_feature(each)]
    return Prerequisites(tuple(changes), tuple(commits), len(repo.changed_paths(commits)), tuple(features))


def _blockers(
    decision: Decision, details: ConflictDetails, requested: Mapping[CommitId, Decision]
) -> tuple[Change, ...]:
    """The requested changes that wrote the conflicting lines, and that are not on this branch yet."""
    blockers = []
    for cause in details.prerequisites or details.suspects:
        other = requested.get(cause.commit)
        if other and other.candidate is not decision.candidate:
            blockers.append(other.candidate.summary())
    return tuple(dict.fromkeys(blockers))


def _choose_remedy(repo: Repository, candidate: Candidate, details: ConflictDetails) -> Remedy:
    proposal = details.proposal
    if details.blocked_by:
        return "blocked"
    if proposal and proposal.confidence == "high":
        return "proposal"
    if details.whole_prerequisites and are_modest(repo, candidate, details.whole_prerequisites):
        return "prerequisites"
    if proposal and proposal.verified is not False:
        return "proposal"
    return "by-hand"


def are_modest(repo: Repository, candidate: Candidate, prerequisites: Prerequisites) -> bool:
    """Whether prerequisites are few and small, and bring in no feature for the sake of a fix."""
    if prerequisites.features and not _is_feature(candidate):
        return False
    limit = max(_MAX_LINES, _MAX_TIMES_THE_CHANGE * measure(repo, [candidate]).lines)
    return len(prerequisites.changes) <= _MAX_CHANGES and prerequisites.lines <= limit


def _is_feature(candidate: Candidate) -> bool:
    return kind(candidate.title, candidate.pull.labels if candidate.pull else ()) is Kind.FEATURE
