"""Puts changes in the order in which they reached the source branch."""

from collections.abc import Iterable, Sequence

from backport.errors import UsageError
from backport.history.landings import CommitRange
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision

MAX_CHANGES = 10_000  # far above any patch release, so that a mistyped range is refused quickly

# The groups that changes sort into.
_BEFORE_THE_CUT, _ON_SOURCE, _ON_ANOTHER_BRANCH, _NOT_MERGED = range(4)


def check_limit(count: int) -> None:
    if count > MAX_CHANGES:
        hint = "Pick them in several rounds, or merge the branch."
        raise UsageError(f"A run takes {MAX_CHANGES:,} changes at most.", hint)


def in_source_order(source: CommitRange, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each change once, oldest first. What is not merged comes last."""
    unique = _without_duplicates(candidates)
    check_limit(len(unique))
    repo = source.repo
    elsewhere = source.lacking(filter(None, map(_commit_on_source, unique)))

    def sort_key(candidate: Candidate) -> tuple[int, int]:
        sha = _commit_on_source(candidate)
        if not sha or (sha in elsewhere and not repo.resolve(sha)):
            return _NOT_MERGED, candidate.pr or 0
        if sha in source.positions:
            return _ON_SOURCE, source.positions[sha]
        group = _ON_ANOTHER_BRANCH if sha in elsewhere else _BEFORE_THE_CUT
        return group, repo.commit(sha).time

    return sorted(unique, key=sort_key)


def interleave(
    source: CommitRange, applied: Sequence[Decision], others: Iterable[Decision]
) -> list[Decision]:
    """`applied` in their own order, with each of the `others` at its place in the source's order.

    One of the `others` is left out if `applied` has a decision about the same candidate.
    """
    applied_candidates = dict.fromkeys(decision.candidate for decision in applied)
    rest = [decision for decision in others if decision.candidate not in applied_candidates]
    everything = [*applied_candidates, *(decision.candidate for decision in rest)]
    ranks = {candidate: index for index, candidate in enumerate(in_source_order(source, everything))}

    def rank(decision: Decision) -> int:
        return ranks.get(decision.candidate, 0)

    rest.sort(key=rank, reverse=True)  # so that the oldest is popped first
    result = []
    for decision in applied:
        while rest and rank(rest[-1]) < rank(decision):
            result.append(rest.pop())
        result.append(decision)
    return result + rest[::-1]


def _commit_on_source(candidate: Candidate) -> CommitId | None:
    """A change that came inside another stands next to it."""
    return candidate.inside.commit if candidate.inside else candidate.commit


def _without_duplicates(candidates: Iterable[Candidate]) -> list[Candidate]:
    """A whole PR wins over one of its commits, and a named change over a labelled one."""
    unique = []
    seen: set[str] = set()
    for candidate in sorted(candidates, key=lambda candidate: (-len(candidate.commits), not candidate.named)):
        key = candidate.commit if candidate.commit and candidate.commits else candidate.name
        if key not in seen:
            seen.update((key, *candidate.commits))
            unique.append(candidate)
    return unique
