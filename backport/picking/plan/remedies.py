"""What is done about a pick that conflicts.

`try_remedies` takes the prerequisites or the proposal, if the request chose them. For a conflict that
remains, `explain_conflict` finds both, and `with_advice` recommends one.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from backport.changelog.picked import ENTRIES_RULE
from backport.conflicts.resolvers.other_releases import REUSED_RULE
from backport.git import Repository
from backport.git.tree_builder import FailedPick, Step, TreeState
from backport.kinds import Kind, kind
from backport.model import Change, CommitId, Prerequisites, Proposal, Remedy
from backport.picking.plan.decision import (
    Applied,
    Candidate,
    ConflictDetails,
    Decision,
    Reason,
    ReleasePlan,
    by_commit,
    commits_of,
)
from backport.picking.plan.job import PickJob
from backport.picking.plan.proposals import best_proposal
from backport.picking.plan.select import in_source_order
from backport.picking.plan.standing import mark_present
from backport.text import marks

log = logging.getLogger(__name__)

Known = Mapping[Candidate, Decision]  # the decisions about the other requested changes

_REFILED = "filed under the next version"

# Prerequisites are recommended only within these limits, since each is more change on a stable branch.
_MAX_CHANGES = 3
_MAX_LINES = 100
_MAX_TIMES_THE_CHANGE = 2  # a large change may have more than `_MAX_LINES`


def try_remedies(
    job: PickJob, state: TreeState, decision: Decision, failure: FailedPick, known: Known
) -> Applied:
    """If none works, it stays a conflict. A remedy chosen for this change replaces those for all."""
    candidate = decision.candidate
    request = job.request
    for_prerequisites = _is_among(candidate, job.prerequisites_for)
    for_proposal = _is_among(candidate, job.proposal_for)
    if refiled := _with_entries_refiled(job, state, decision, failure):
        return refiled
    result = Applied(state, [decision])
    if for_prerequisites or (request.with_prerequisites and not for_proposal):
        result = _with_prerequisites(job, state, decision, known)
    takes_proposals = request.accept_proposals or _may_reuse(job, candidate)
    if (for_proposal or (takes_proposals and not for_prerequisites)) and result.last.status == "conflict":
        result = _with_proposals(job, state, result.last, failure)
    return result


def explain_conflict(
    job: PickJob, state: TreeState, decision: Decision, failure: FailedPick, known: Known
) -> Decision:
    """Add everything that helps a person with a conflict that remains."""
    candidate = decision.candidate
    sha = failure.commit.sha
    for earlier in job.explained:
        if (earlier.failed_commit, earlier.conflicts) == (sha, tuple(failure.merge.conflicts)):
            return replace(decision, conflict=earlier)
    log.info("Explaining the conflict of %s", candidate.name)
    commits = job.picker.commits_to_resolve(state, candidate, failure)
    needs = job.advisor.find_prerequisites(state.tree, commits, state.picked)
    suspects = [] if needs else job.advisor.find_suspects(sha, failure.merge, state.picked)
    proposal, warnings = best_proposal(job, failure, commits)
    needed = _whole_changes(job, candidate, needs, known)
    whole = [each.candidate for each in needed]
    is_allowed = needed and not any(map(_is_ruled_out, needed))
    applies = is_allowed and job.picker.pick_all(state, [*whole, candidate], is_trial=True)
    details = ConflictDetails(
        conflicts=tuple(failure.merge.conflicts),
        proposal=proposal,
        failed_commit=sha,
        commits_to_pick=tuple(commits),
        prerequisites=tuple(job.selector.with_numbers(needs)),
        suspects=tuple(job.selector.with_numbers(suspects)),
        diff=job.repo.diff_text(failure.state.tree, proposal.tree) if proposal and job.request.diff else None,
        whole_prerequisites=measure(job.repo, whole) if applies else None,
    )
    objections = [conflict.objection for conflict in failure.merge.conflicts if conflict.objection]
    return replace(decision.with_warnings(*objections, *warnings), conflict=details)


def _is_among(candidate: Candidate, named: Iterable[Candidate]) -> bool:
    return not candidate.all_commits.isdisjoint(commits_of(named))


# Prerequisites


def _with_prerequisites(job: PickJob, state: TreeState, decision: Decision, known: Known) -> Applied:
    """Pick the whole changes around the commits that a change needs, and then the change."""
    candidate = decision.candidate
    commits = job.picker.remaining_commits(state, candidate)
    needs = job.advisor.find_prerequisites(state.tree, commits, state.picked)
    needed = _whole_changes(job, candidate, needs, known)
    if not needed:
        return Applied(state, [decision])
    if ruled_out := next(filter(_is_ruled_out, needed), None):
        warning = f"its prerequisite {ruled_out.candidate.name} was not taken: {ruled_out.explanation}"
        return Applied(state, [decision.with_warnings(warning)])
    after = job.picker.pick_all(state, [*(each.candidate for each in needed), candidate])
    if not after:
        warning = "its prerequisites do not apply as whole pull requests; name their commits"
        return Applied(state, [decision.with_warnings(warning)])
    taken = [replace(each.because(Reason.APPLIES), needed_for=candidate.summary()) for each in needed]
    return Applied(after, [*taken, decision.because(Reason.APPLIES)])


def _whole_changes(
    job: PickJob, candidate: Candidate, needs: Sequence[Change], known: Known
) -> list[Decision]:
    """The whole changes that a pick needs before it, oldest first, each with what rules it out."""
    if not needs:
        return []
    owners = {sha: other for other in known if other is not candidate for sha in other.commits}
    unrequested = job.selector.whole_changes([each.commit for each in needs if each.commit not in owners])
    owners.update(unrequested)
    decisions = dict(known)
    for decision in job.exclusions.mark(mark_present(job.release, dict.fromkeys(unrequested.values()))):
        decisions[decision.candidate] = decision
    ordered = in_source_order(job.release.source, [owners[each.commit] for each in needs])
    return [decisions[each] for each in ordered]


def _is_ruled_out(decision: Decision) -> bool:
    return decision.status in ("skipped", "broken")


# Proposals


def _with_proposals(job: PickJob, state: TreeState, decision: Decision, first: FailedPick) -> Applied:
    """Resolve every conflicting commit of a change with a proposal, or none."""
    builder = job.picker.builder
    commits = job.picker.commits_to_resolve(state, decision.candidate, first)
    rules: set[str] = set()
    details = None
    result: TreeState | FailedPick = first
    while isinstance(result, FailedPick):
        proposal = best_proposal(job, result, commits).proposal
        if not proposal or not _is_accepted(job, decision.candidate, proposal):
            return Applied(state, [decision])
        rules.update(proposal.rules.values())
        if not details or proposal.confidence == "low":  # the report shows the weakest
            details = ConflictDetails(tuple(result.merge.conflicts), proposal)
        resolutions = marks.proposal_resolutions(proposal.rules, proposal.confidence)
        resolved = builder.add_step(result.state, Step("pick", result.commit, proposal.tree, resolutions))
        remaining = [job.repo.commit(sha) for sha in commits if sha not in resolved.picked]
        result = builder.apply(resolved, "pick", remaining)
    if result.tree == state.tree:
        return Applied(state, [decision.with_warnings("with the proposal, the pick would be empty")])
    decision = decision.because(Reason.RESOLVED_BY_PROPOSAL, "; ".join(sorted(rules)))
    return Applied(result, [replace(decision, conflict=details)])


def _with_entries_refiled(
    job: PickJob, state: TreeState, decision: Decision, first: FailedPick
) -> Applied | None:
    """Put right a pick whose only fault is that git files its entries under a shipped version."""
    commits = job.picker.commits_to_resolve(state, decision.candidate, first)
    paths: set[str] = set()
    result: TreeState | FailedPick = first
    while isinstance(result, FailedPick):
        is_misfiled = all(conflict.kind == "shipped" for conflict in result.merge.conflicts)
        proposal = job.advisor.propose(result) if is_misfiled else None
        if not proposal or set(proposal.rules.values()) != {ENTRIES_RULE}:
            return None
        paths.update(proposal.rules)
        resolutions = tuple(f"{path}: {_REFILED}" for path in proposal.rules)
        resolved = job.picker.builder.add_step(
            result.state, Step("pick", result.commit, proposal.tree, resolutions)
        )
        remaining = [job.repo.commit(sha) for sha in commits if sha not in resolved.picked]
        result = job.picker.builder.apply(resolved, "pick", remaining)
    warnings = [f"its entry in {path} is {_REFILED}" for path in sorted(paths)]
    return Applied(result, [decision.because(Reason.APPLIES).with_warnings(*warnings)])


def _is_accepted(job: PickJob, candidate: Candidate, proposal: Proposal) -> bool:
    """For a change that takes proposals: whether this one is good enough."""
    if _is_among(candidate, job.proposal_for) or job.request.accept_proposals in ("all", proposal.confidence):
        return True
    is_reused = all(rule.startswith(REUSED_RULE) for rule in proposal.rules.values())
    passes_checks = all(
        check.state != "failed" or check.name == "independent-merge" for check in proposal.checks
    )
    return _may_reuse(job, candidate) and is_reused and passes_checks and proposal.verified is not False


def _may_reuse(job: PickJob, candidate: Candidate) -> bool:
    """With `newest_first`, a labelled change takes a proposal that repeats another release's resolution.

    A named change stays a conflict, so that `resolve` can open it.
    """
    return job.config.newest_first and not candidate.named


# Advice


def with_advice(plan: ReleasePlan) -> ReleasePlan:
    """Give each conflict the requested changes that block it, and a remedy."""
    requested = by_commit(each for each in plan.decisions if each.is_going_in or each.has_failed)

    def advise(decision: Decision) -> Decision:
        if decision.status != "conflict" or not decision.conflict:
            return decision
        details = replace(decision.conflict, blocked_by=_blockers(decision, decision.conflict, requested))
        remedy = _choose_remedy(plan.release.repo, decision.candidate, details)
        return replace(decision, conflict=replace(details, remedy=remedy))

    return plan.with_decisions(advise)


def _blockers(
    decision: Decision, details: ConflictDetails, requested: Mapping[CommitId, Decision]
) -> tuple[Change, ...]:
    """The requested changes that wrote the conflicting lines, and that are not on this branch yet."""
    blockers = []
    for cause in details.causes:
        other = requested.get(cause.commit)
        if other and other.candidate is not decision.candidate:
            blockers.append(other.candidate.summary())
    return tuple(dict.fromkeys(blockers))


def _choose_remedy(repo: Repository, candidate: Candidate, details: ConflictDetails) -> Remedy:
    if details.blocked_by:
        return "blocked"
    if safe := _safe_remedies(repo, candidate, details):
        return safe[0]
    if details.proposal and details.proposal.verified is not False:
        return "proposal"
    return "by-hand"


def unattended_remedies(repo: Repository, decision: Decision) -> list[Remedy]:
    """The remedies for a conflict that may be taken without a person's work, the best first."""
    details = decision.conflict
    if decision.status != "conflict" or not details or details.blocked_by:
        return []
    return _safe_remedies(repo, decision.candidate, details)


def _safe_remedies(repo: Repository, candidate: Candidate, details: ConflictDetails) -> list[Remedy]:
    remedies: list[Remedy] = []
    if details.proposal and details.proposal.confidence == "high":
        remedies.append("proposal")
    if details.whole_prerequisites and are_modest(repo, candidate, details.whole_prerequisites):
        remedies.append("prerequisites")
    return remedies


def are_modest(repo: Repository, candidate: Candidate, prerequisites: Prerequisites) -> bool:
    """Whether prerequisites are few and small, and bring in no feature for the sake of a fix."""
    if prerequisites.features and not _is_feature(candidate):
        return False
    limit = max(_MAX_LINES, _MAX_TIMES_THE_CHANGE * measure(repo, [candidate]).lines)
    return len(prerequisites.changes) <= _MAX_CHANGES and prerequisites.lines <= limit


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


def _is_feature(candidate: Candidate) -> bool:
    return kind(candidate.title, candidate.pull.labels if candidate.pull else ()) is Kind.FEATURE
