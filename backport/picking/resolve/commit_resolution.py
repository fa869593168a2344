"""Commits what a person did in a conflict's worktree, with the original author and our trailers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backport.errors import NeedsPerson
from backport.git.commits import Signature, author_of
from backport.git.merge import paths_with_new_markers
from backport.git.tree_builder import Step
from backport.model import Commit, TreeId
from backport.picking.publish.commits import Committer
from backport.picking.resolve.conflict_worktree import ConflictWorktree
from backport.picking.resolve.state import ResolveSession
from backport.text import marks

_CONFLICTS_COMMENT = re.compile(r"^# Conflicts:\n(#.*\n?)*", re.M)  # git adds it to the message


class _NewCommit(NamedTuple):
    """A commit that is still to be written."""

    tree: TreeId
    message: str
    author: Signature


def commit_resolution(worktree: ConflictWorktree, committer: Committer) -> None:
    """Commit the resolution of the open conflict. Further commits that the person made stay."""
    session = worktree.session
    repo = worktree.repo
    tree = worktree.resolved_tree()
    head = worktree.files.head()
    if not repo.is_ancestor(session.head, head):
        hint = f"Return to {session.head[:10]}, or `backport abort --force`."
        raise NeedsPerson(
            "The worktree is no longer based on the commit where the conflict was opened.", hint
        )
    own = repo.log(head, exclude=[session.head], oldest_first=True, first_parent=True)
    original = repo.commit(session.todo[0]) if session.todo else None

    # The person's first commit, or else their files, become the pick. Anything left over gets its own commit.
    new_commits = [_NewCommit(commit.tree, commit.message, author_of(commit)) for commit in own]
    if original:
        message = _message(session, committer, original, own, _how_resolved(session, tree))
        pick = _NewCommit(own[0].tree if own else tree, message, author_of(original))
        new_commits = [pick, *new_commits[1:]]
    committed_tree = new_commits[-1].tree if new_commits else repo.tree_of(head)
    if tree != committed_tree:
        new_commits.append(_NewCommit(tree, f"Adapt the backport of {session.name}\n", committer.identity))

    before = repo.commit(session.head)
    tip = before
    for index, new in enumerate(new_commits):
        marked = paths_with_new_markers(repo, before.tree, new.tree, (original or before).tree)
        if marked:
            hint = f"Edit them in {session.path}. If you have committed them, amend that commit."
            raise NeedsPerson(f"Conflict markers are left in {', '.join(marked)}.", hint)
        # The pick stays even if it is empty: its trailer says that this commit is dealt with.
        if new.tree != tip.tree or (original and index == 0):
            tip = committer.commit(new.tree, tip.sha, new.message, new.author)

    worktree.files.reset(tip.sha)
    session.todo = session.todo[1:]
    session.head = tip.sha
    session.worked = True
    session.pristine = tree
    worktree.save()


def _how_resolved(session: ResolveSession, tree: TreeId) -> tuple[str, ...]:
    """By hand, unless the result is the proposal as `--use-proposal` wrote it."""
    proposal = session.proposal
    # A session of an earlier release does not say whether its proposal was used.
    if proposal and proposal["tree"] == tree and proposal.get("used", True):
        return marks.proposal_resolutions(proposal["rules"], proposal["confidence"], by_person=True)
    return (marks.BY_HAND,)


def _message(
    session: ResolveSession,
    committer: Committer,
    original: Commit,
    own: Sequence[Commit],
    resolutions: tuple[str, ...],
) -> str:
    """The original's message, or the person's if they committed with other words."""
    if session.copying:  # it already has our trailers
        return own[0].message if own else original.message
    if own:
        words = _CONFLICTS_COMMENT.sub("", own[0].message)
        original = original._replace(message=words.replace(marks.picked_line(original.sha), ""))
    return committer.message(Step("pick", original, original.tree, resolutions=resolutions))
