"""Turns a plan's steps into commits, and writes their messages. No branch moves here."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from backport.git import Repository
from backport.git.commits import Signature, author_of, create_commit, read_committer
from backport.git.tree_builder import Step
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.history.landings import CommitRange
from backport.history.messages.references import qualify_numbers
from backport.history.presence import Presence, read_picks
from backport.model import Change, Commit, CommitId, Person, TreeId
from backport.picking.plan.decision import BranchPlan, by_commit
from backport.picking.todo import TodoList
from backport.text import markdown, marks, terminal

NUDGE_MESSAGE = f"Run CI for the picks\n\n{marks.NUDGE_TRAILER}: the last pick tells CI not to run\n"

_TRAILER = re.compile(r"[A-Za-z0-9-]+[ \t]*:")
_WRITTEN_BY_GIT = ("Signed-off-by: ", "(cherry picked from commit ")
_MAX_NUMBERS_TO_CHECK = 1000  # in one message: ten requests


class UpstreamLinks:
    """In a fork, rewrites upstream's `#12`, which would otherwise point at the fork's own.

    `upstream` is None when the changes come from this same repository. `github` is None when offline.
    """

    def __init__(self, upstream: str | None, source: CommitRange, github: GitHubClient | None) -> None:
        self.upstream = upstream or ""
        self._source = source
        self._github = github
        self._exists: dict[int, bool] = {}

    def rewrite(self, text: str) -> str:
        if not self.upstream:
            return text
        return qualify_numbers(text, self.upstream, self._existing)

    def reference(self, pr: int | None) -> str:
        """How to refer to a source PR, or nothing for a change that has none."""
        return f"{self.upstream}#{pr}" if pr else ""

    def _existing(self, numbers: Collection[int]) -> set[int]:
        """Those numbers that are an issue or PR upstream. Offline, any up to the highest PR seen."""
        if not self._github:
            highest = max(self._source.pulls, default=0)
            return {number for number in numbers if number <= highest}
        unknown = sorted(number for number in numbers if number not in self._exists)[:_MAX_NUMBERS_TO_CHECK]
        found = pulls.existing_numbers(self._github, unknown)
        self._exists.update((number, number in found) for number in unknown)
        return {number for number in numbers if self._exists.get(number)}


def _revert_message(pick: Commit) -> tuple[str, list[str]]:
    text = f'Revert "{markdown.inert(pick.subject)}"\n\nThis reverts commit {pick.sha}.'
    source = marks.picked_from(pick.message) or pick.sha
    return text, [f"{marks.DROP_TRAILER}: {source}"]


def with_trailers(message: str, trailers: Sequence[str]) -> str:
    """Add lines as `git cherry-pick -x` does: to the last paragraph, if git reads that as trailers."""
    text = message.rstrip()
    separator = "\n" if _ends_with_trailers(text) else "\n\n"
    return (text + separator + "\n".join(trailers) + "\n").lstrip("\n")


def _ends_with_trailers(message: str) -> bool:
    """Git's rule: the last paragraph is all trailers, or a quarter are and git wrote one of them."""
    paragraphs = re.split(r"\n[ \t\r]*\n", message.lstrip())
    if len(paragraphs) < 2:  # the subject is never a trailer
        return False
    lines = [line for line in paragraphs[-1].split("\n") if not line.startswith(("#", " ", "\t"))]
    trailers = [line for line in lines if line.startswith(_WRITTEN_BY_GIT) or _TRAILER.match(line)]
    if any(line.startswith(_WRITTEN_BY_GIT) for line in trailers):
        return len(trailers) * 4 >= len(lines)
    return bool(trailers) and len(trailers) == len(lines)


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

    def commit(
        self,
        tree: TreeId,
        parent: CommitId,
        message: str,
        author: Signature | None = None,
        *,
        merged: CommitId | None = None,
    ) -> Commit:
        """One commit. By default the committer is also its author. `merged` is a merge's second parent."""
        committer = self.identity
        return create_commit(
            self._repo,
            tree,
            parent,
            message,
            author=author or committer,
            committer=committer,
            sign=self.sign,
            merged=merged,
        )

    def message(self, step: Step, needed_for: Change | None = None) -> str:
        """The message of the commit that makes this step."""
        if step.kind == "copy":
            return step.commit.message
        if step.kind == "revert":
            text, trailers = _revert_message(step.commit)
        else:
            text = self.links.rewrite(step.commit.message)
            trailers = [marks.picked_line(step.commit.sha)]
            trailers += [f"{marks.RESOLVED_TRAILER}: {terminal.text(how)}" for how in step.resolutions]
            if needed_for:
                name = self.links.reference(needed_for.pr) or needed_for.name
                trailers.append(f"{marks.NEEDED_TRAILER}: {name}")
        trailers += step.kept_trailers
        if self._signoff:
            trailers.append(f"Signed-off-by: {self.identity.person}")
        return with_trailers(text, list(dict.fromkeys(trailers)))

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
class CommittedBranch(TodoList):
    """A work branch as it will stand once it is pushed."""

    plan: BranchPlan
    added: tuple[Commit, ...]  # those of its commits that this run wrote

    @property
    def tip(self) -> CommitId:
        return self.commits[-1].sha if self.commits else self.plan.branch.tip


def commit_branch(
    plan: BranchPlan, presence: Presence, committer: Committer, *, add_commit_for_ci: bool
) -> CommittedBranch:
    """Write the commits of a plan. With `add_commit_for_ci`, an empty commit follows a last `[skip ci]`."""
    branch = plan.branch
    kept = () if plan.rebuilt else branch.commits
    parent = presence.tip if plan.rebuilt else branch.tip
    needed_for = {sha: each.needed_for for sha, each in by_commit(plan.decisions).items() if each.needed_for}
    added = committer.commit_steps(parent, plan.state.steps, needed_for)
    if added and add_commit_for_ci and markdown.skips_ci(added[-1].message):
        added.append(committer.commit(added[-1].tree, added[-1].sha, NUDGE_MESSAGE))
    commits = (*kept, *added)
    picks = list(branch.picks)
    if added and not kept and all(step.kind == "pick" for step in plan.state.steps):
        picks = read_picks(commits)  # this run made them all, so there is nothing to check
    elif added:
        picks = presence.picks_in(commits)
    return CommittedBranch(commits, tuple(picks), plan, tuple(added))
