"""Finds the best proposal for a conflict: the built-in one or the resolver's, built if there is a build.

In each function, `commits` are all of the change.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.conflicts.resolvers.external import ExternalResolver, FailedAttempt, Question
from backport.git.tree_builder import FailedPick, Step
from backport.model import CommitId, Proposal
from backport.picking.plan.job import PickJob, steps_with_trees


class Proposed(NamedTuple):
    """A proposal, and what a person should know about how it came about, or why there is none."""

    proposal: Proposal | None
    warnings: tuple[str, ...] = ()


def best_proposal(job: PickJob, failure: FailedPick, commits: Sequence[CommitId]) -> Proposed:
    """The resolver is asked unless the built-in proposal is `high`. Its answer replaces that one."""
    proposal = job.advisor.propose(failure, regenerates=job.generated.can_run)
    built_in = _complete(job, proposal, failure, commits)
    resolver = job.commands.resolver
    if not resolver or (built_in.proposal and built_in.proposal.confidence == "high"):
        return built_in
    external = _ask_resolver(job, resolver, failure, commits)
    if external.proposal:
        return external
    return Proposed(built_in.proposal, built_in.warnings + external.warnings)


def _ask_resolver(
    job: PickJob, resolver: ExternalResolver, failure: FailedPick, commits: Sequence[CommitId]
) -> Proposed:
    """Ask again while the build fails and the answers differ. The last usable answer counts."""
    state = failure.state
    question = Question(
        branch=job.release.branch,
        commit=failure.commit,
        onto=state.tree,
        merge=failure.merge,
        prerequisites=job.advisor.find_prerequisites(state.tree, [failure.commit.sha], state.picked),
        other_releases=job.advisor.find_other_backports(failure.commit),
    )

    def ask(previous: FailedAttempt | None) -> Proposed:
        answer = resolver.ask(question._replace(previous=previous))
        if not answer.tree:
            return Proposed(None, (f"the resolver gave no answer: {answer.failure}",))
        checked = job.advisor.check_answer(failure, answer.tree)
        if not checked.proposal:
            return Proposed(None, (f"the resolver's answer was discarded: {checked.rejection}",))
        return _complete(job, checked.proposal, failure, commits)

    best = ask(None)
    for number in range(1, job.config.conflicts.resolver_tries):
        if not best.proposal or best.proposal.verified is not False:
            break
        again = ask(FailedAttempt(number, best.proposal.tree, best.proposal.verify_output))
        if not again.proposal or again.proposal.tree == best.proposal.tree:
            break
        best = again
    return best


def _complete(
    job: PickJob, proposal: Proposal | None, failure: FailedPick, commits: Sequence[CommitId]
) -> Proposed:
    """Run the generators and the build on a proposal. One that fails the build is never `high`."""
    build = job.commands.build
    if not proposal or not build:
        return Proposed(proposal)
    regenerated = job.generated.regenerate(proposal.tree, [failure.commit.sha])
    if regenerated.failure:
        return Proposed(None, (regenerated.failure,))
    proposal = regenerated.add_to(proposal, job.repo)

    builder = job.picker.builder
    resolved = builder.add_step(failure.state, Step("pick", failure.commit, proposal.tree))
    later = commits[commits.index(failure.commit.sha) + 1 :]
    whole = builder.apply(resolved, "pick", map(job.repo.commit, later))
    if isinstance(whole, FailedPick):  # half of a change need not build
        return Proposed(proposal)
    result = build.result(job.picker.tree_to_build(whole))
    if result.passed:
        return Proposed(replace(proposal, verified=True))
    before_own_steps = (tree for tree, step in steps_with_trees(failure.state) if step.commit.sha in commits)
    without_change = replace(failure.state, tree=next(before_own_steps, failure.state.tree))
    if not build.passes(job.picker.tree_to_build(without_change)):
        return Proposed(proposal)
    return Proposed(replace(proposal, confidence="low", verified=False, verify_output=result.output))
