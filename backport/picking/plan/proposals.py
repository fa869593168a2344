"""Finds the best proposal for a conflict: the built-in one or the resolver's, built if there is a build."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.conflicts.advisor import ConflictAdvisor
from backport.conflicts.resolvers.external import ExternalResolver, FailedAttempt, Question
from backport.git.tree_builder import FailedPick, Step
from backport.model import CommitId, Proposal, TreeId
from backport.picking.plan.generated import GeneratedFiles
from backport.picking.plan.picker import Picker
from backport.picking.request import ProjectCommands


class Proposed(NamedTuple):
    """A proposal, and what a person should know about how it came about, or why there is none."""

    proposal: Proposal | None
    warnings: tuple[str, ...] = ()


class Proposer:
    """Proposes resolutions for the release `branch`. In its methods, `commits` are all of the change."""

    def __init__(
        self,
        branch: str,
        picker: Picker,
        advisor: ConflictAdvisor,
        commands: ProjectCommands,
        generated: GeneratedFiles,
    ) -> None:
        self._branch = branch
        self._picker = picker
        self._advisor = advisor
        self._commands = commands
        self._generated = generated

    def propose(self, failure: FailedPick, commits: Sequence[CommitId]) -> Proposed:
        """The resolver is asked unless the built-in proposal is `high`. Its answer replaces that one."""
        proposal = self._advisor.propose(
            failure.state.tree, failure.commit.sha, failure.merge, regenerates=self._generated.can_run
        )
        built_in = self._complete(proposal, failure, commits)
        resolver = self._commands.resolver
        if not resolver or (built_in.proposal and built_in.proposal.confidence == "high"):
            return built_in
        external = self._ask_resolver(resolver, failure, commits)
        return (
            external
            if external.proposal
            else built_in._replace(warnings=built_in.warnings + external.warnings)
        )

    def _ask_resolver(
        self, resolver: ExternalResolver, failure: FailedPick, commits: Sequence[CommitId]
    ) -> Proposed:
        """Ask again while the build fails and the answers differ. The last usable answer counts."""
        state = failure.state
        question = Question(
            branch=self._branch,
            commit=failure.commit,
            onto=state.tree,
            merge=failure.merge,
            prerequisites=self._advisor.find_prerequisites(state.tree, [failure.commit.sha], state.picked),
            other_releases=self._advisor.find_other_backports(failure.commit),
        )
        best = self._ask_once(resolver, question, failure, commits)
        for number in range(1, self._commands.resolver_tries):
            if not best.proposal or best.proposal.verified is not False:
                break
            previous = FailedAttempt(number, best.proposal.tree, best.proposal.verify_output)
            again = self._ask_once(resolver, question._replace(previous=previous), failure, commits)
            if not again.proposal or again.proposal.tree == previous.tree:
                break
            best = again
        return best

    def _ask_once(
        self, resolver: ExternalResolver, question: Question, failure: FailedPick, commits: Sequence[CommitId]
    ) -> Proposed:
        answer = resolver.ask(question)
        if not answer.tree:
            return Proposed(None, (f"the resolver gave no answer: {answer.failure}",))
        checked = self._advisor.check_answer(question.onto, failure.commit.sha, failure.merge, answer.tree)
        if not checked.proposal:
            return Proposed(None, (f"the resolver's answer was discarded: {checked.rejection}",))
        return self._complete(checked.proposal, failure, commits)

    def _complete(
        self, proposal: Proposal | None, failure: FailedPick, commits: Sequence[CommitId]
    ) -> Proposed:
        """Run the generators and the build on a proposal. One that fails the build is never `high`."""
        build = self._commands.build
        if not proposal or not build:
            return Proposed(proposal)
        regenerated = self._generated.regenerate(proposal.tree, [failure.commit.sha])
        if regenerated.failure:
            return Proposed(None, (regenerated.failure,))
        proposal = regenerated.add_to(proposal, self._picker.repo)

        builder = self._picker.builder
        resolved = builder.add_step(failure.state, Step("pick", failure.commit, proposal.tree))
        later = commits[commits.index(failure.commit.sha) + 1 :]
        whole = builder.apply(resolved, "pick", map(builder.repo.commit, later))
        if isinstance(whole, FailedPick):  # half of a change need not build
            return Proposed(proposal)
        result = build.result(whole.tree)
        if result.passed:
            return Proposed(replace(proposal, verified=True))
        if not build.passes(self._tree_before(failure, commits)):
            return Proposed(proposal)
        return Proposed(replace(proposal, confidence="low", verified=False, verify_output=result.output))

    def _tree_before(self, failure: FailedPick, commits: Sequence[CommitId]) -> TreeId:
        """The tree before the change's first commit."""
        tree = failure.state.start
        for step in failure.state.steps:
            if step.commit.sha in commits:
                break
            tree = step.tree
        return tree
