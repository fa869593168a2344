"""Turns a plan's steps into commits. No branch moves here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from backport.git import Repository
from backport.git.commits import Signature, author_of, create_commit, read_committer
from backport.git.tree_builder import Step
from backport.history.presence import PickedCommit, Presence, read_picks
from backport.model import Change, Commit, CommitId, Person, TreeId
from backport.picking.plan.release_plan import BranchPlan
from backport.picking.publish.messages import NUDGE_MESSAGE, UpstreamLinks, message_for
from backport.views.text import markdown


class Committer:
    """Writes commits as the user. `login` is the token's account, which commits if git has no identity."""

    def __init__(
        self, repo: Repository, links: UpstreamLinks, login: str | None, *, sign: bool, signoff: bool
    ) -> None:
        self.links = links
        self.sign = sign
        self._repo = repo
        self._login = login
        self._signoff = signoff

    @cached_property
    def identity(self) -> Signature:
        """Who commits, and when. Raises if that is not known."""
        fallback = Person(self._login, f"{self._login}@users.noreply.github.com") if self._login else None
        return read_committer(self._repo, fallback)

    def commit(self, tree: TreeId, parent: CommitId, message: str, author: Signature | None = None) -> Commit:
        """One commit. By default the committer is also its author."""
        committer = self.identity
        return create_commit(
            self._repo, tree, parent, message, author=author or committer, committer=committer, sign=self.sign
        )

    def message(self, step: Step, needed_for: Change | None = None) -> str:
        signoff = self.identity.person if self._signoff else None
        return message_for(step, self.links, needed_for, signoff)

    def commit_steps(
        self, parent: CommitId, steps: Sequence[Step], needed_for: Mapping[CommitId, Change] | None = None
    ) -> list[Commit]:
        """A commit for each step. `needed_for` says which source commits are prerequisites, and of what."""
        commits = []
        copies: dict[CommitId, Commit] = {}
        for step in steps:
            if step.kind == "revert" and step.commit.sha in copies:  # the message must name the new commit
                step = step._replace(commit=copies[step.commit.sha])
            author = None if step.kind == "revert" else author_of(step.commit)
            message = self.message(step, (needed_for or {}).get(step.commit.sha))
            commit = self.commit(step.tree, parent, message, author)
            commits.append(commit)
            copies[step.commit.sha] = commit
            parent = commit.sha
        return commits


@dataclass(frozen=True)
class CommittedBranch:
    """A work branch as it will stand once it is pushed."""

    plan: BranchPlan
    commits: tuple[Commit, ...]  # all that the release lacks, oldest first
    added: tuple[Commit, ...]  # those of them that this run wrote
    picks: tuple[PickedCommit, ...]

    @property
    def tip(self) -> CommitId:
        return self.commits[-1].sha if self.commits else self.plan.branch.tip

    @property
    def unreverted_picks(self) -> list[PickedCommit]:
        return [pick for pick in self.picks if not pick.reverted_by]


def commit_branch(
    plan: BranchPlan, presence: Presence, committer: Committer, *, add_commit_for_ci: bool
) -> CommittedBranch:
    """Write the commits of a plan. With `add_commit_for_ci`, an empty commit follows a last `[skip ci]`."""
    branch = plan.branch
    kept = () if plan.rebuilt else branch.commits
    parent = presence.tip if plan.rebuilt else branch.tip
    added = committer.commit_steps(parent, plan.state.steps, _prerequisites(plan))
    if added and add_commit_for_ci and markdown.skips_ci(added[-1].message):
        added.append(committer.commit(added[-1].tree, added[-1].sha, NUDGE_MESSAGE))
    commits = (*kept, *added)
    picks = list(branch.picks)
    if added and not kept and all(step.kind == "pick" for step in plan.state.steps):
        picks = read_picks(commits)  # this run made them all, so there is nothing to check
    elif added:
        picks = presence.picks_in(commits)
    return CommittedBranch(plan, commits, tuple(added), tuple(picks))


def _prerequisites(plan: BranchPlan) -> dict[CommitId, Change]:
    needed_for = {}
    for decision in plan.decisions:
        if decision.needed_for:
            needed_for.update(dict.fromkeys(decision.candidate.all_commits, decision.needed_for))
    return needed_for
