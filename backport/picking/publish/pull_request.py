"""Pushes a work branch, and opens or updates its pull request.

A run may die after any write. So the table is rebuilt from the branch each time, and what must happen only
once after a push is announced beforehand by a `pending` mark, which the next run finds and finishes.

A person may also merge or close the PR after any read. So its state is read again after the push, and before
anything says that it has the new picks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

from backport.errors import GitError, HubError
from backport.git.writer import GitWriter, PushRefused
from backport.github import pulls, trust
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.history.presence import read_picks
from backport.history.releases.release import Release
from backport.model import Comment, Commit, Pull
from backport.picking.plan.queued import why_no_new_picks
from backport.picking.publish import pr_body
from backport.picking.publish.comments import CommentKeeper, keep_pages
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.publish.pr_content import PullRequestContent
from backport.picking.publish.pr_metadata import MetadataRules, PullRequestMetadata
from backport.picking.work_branch import UNPUSHED_REFS
from backport.text import marks

ACTIONS_TOKEN_NOTICE = (
    "This run uses the workflow's GITHUB_TOKEN: workflows on the pull request wait for approval or do not "
    "start, and CI bots may ignore its comments. Use a GitHub App's token or a personal access token."
)
_NEW = "new"  # in a `pending` mark, in place of the tip before the push


class PullRequestChanged(GitError):
    """Someone else changed the branch or the PR after it was read. Planning again will do."""

    def __init__(self, pull: Pull) -> None:
        super().__init__(f"#{pull.number} changed while this run was working.", "Run the command again.")


class _PendingPush(NamedTuple):
    """A push whose labels, reviewers and CI triggers may be unfinished."""

    head: str
    since: str  # the tip before the push, or `_NEW`
    last_comment: int  # the id of the last comment before it

    @property
    def mark(self) -> str:
        return marks.mark("pending", self.head[:12], self.since[:12], self.last_comment)


@dataclass(frozen=True)
class BranchPublisher:
    """Publishes one work branch."""

    committed: CommittedBranch
    content: PullRequestContent
    metadata_rules: MetadataRules
    release: Release
    git: GitWriter
    github: GitHubWriter
    reader: GitHubClient
    outcome: PublishOutcome

    def open(self, new_pull: Pull) -> Pull | None:
        """Push, and open the PR that `new_pull` describes. Returns it, or None in a dry run."""
        self._push()
        self._check_branch_is_unused()
        metadata = self._metadata(_NEW)
        pending = None if metadata.is_empty else _PendingPush(self.committed.tip, _NEW, 0)
        body, pages = self._compose(new_pull, pending)
        as_draft = new_pull.draft or _has_proposals(self.committed.commits)
        new_pull = replace(new_pull, body=body, draft=as_draft)
        opened = self.github.open_pull(new_pull)
        if opened:
            self.outcome.opened.append(opened)
        already_existed = opened is not new_pull  # a response was lost, or another run opened it
        if opened and already_existed:
            self._finish(opened, self._find_pending(opened))
            return opened
        self._continue_table(new_pull, pages)
        if pending:
            metadata.apply(self.github, self.outcome, new_pull, [], after=0)
        if pending and opened:
            self._update_body(opened)
        return opened

    def update(self, pull: Pull) -> None:
        """Push, if there is anything new, and bring the open PR up to date."""
        pending = self._find_pending(pull)
        old_tip = self.committed.plan.branch.remote_tip
        if not old_tip:  # its branch was deleted, which closes a pull request
            raise PullRequestChanged(pull)
        if self.committed.tip != old_tip:
            pull = self._check_still_open(pull)
            if _has_proposals(self.committed.added) and not pull.draft:
                self._make_draft(pull)
            since = pending.since if pending else old_tip
            if not self._metadata(since).is_empty:
                pending = self._announce_push(pull, since)
            pull = self._push_to(pull)
        self._finish(pull, pending)
        if pull.state == "CLOSED":  # it has the picks, but they go nowhere
            raise PullRequestChanged(pull)

    def _push_to(self, pull: Pull) -> Pull:
        """Push to the branch of a PR, and return the PR as it is afterwards."""
        try:
            self._push()
        except PushRefused:
            latest = self._read_again(pull)
            if latest.state == "OPEN":
                raise
            self._restore_body(latest, latest.body)
            raise PullRequestChanged(latest) from None
        return self._check_has_push(pull)

    def _finish(self, pull: Pull, pending: _PendingPush | None) -> None:
        """What follows a push: the metadata, the table, and removing the `pending` mark."""
        if pending and pull.state == "OPEN":
            metadata = self._metadata(pending.since)
            metadata.apply(self.github, self.outcome, pull, self._read_comments(pull), pending.last_comment)
        body, pages = self._compose(pull)
        self._continue_table(pull, pages)
        if pending or body != pull.body:
            self._update_body(pull)

    def _push(self) -> None:
        if self.committed.tip == self.committed.plan.branch.remote_tip:
            return
        push_branch(self.git, self.committed)
        if (
            self.metadata_rules.viewer == "github-actions"
            and ACTIONS_TOKEN_NOTICE not in self.outcome.notices
        ):
            self.outcome.notices.append(ACTIONS_TOKEN_NOTICE)

    def _check_still_open(self, planned: Pull) -> Pull:
        """The PR as it is now. Raises if it was closed, frozen or set to merge since the plan was made."""
        pull = self._read_again(planned)
        if pull.state != "OPEN" or (self._takes_picks(planned) and not self._takes_picks(pull)):
            raise PullRequestChanged(pull)
        return pull

    def _check_branch_is_unused(self) -> None:
        """Raise if another run's PR from this branch was opened and finished since the plan was made."""
        known = {pull.number for pull in self.release.pulls.ours}
        for pull in self.release.pulls.read_ours_from(self.committed.plan.branch.name):
            if pull.state != "OPEN" and pull.number not in known and pull.base == self.release.branch:
                take_back_push(self.git, self.committed, pull, self.outcome)
                raise PullRequestChanged(pull)

    def _check_has_push(self, planned: Pull) -> Pull:
        """The PR as it is now. Raises, after cleaning up, if it was merged or closed without our commits."""
        pull = self._read_again(planned)
        if self._missed_push(pull):
            self._give_up(pull, pull.body)
        return pull

    def _missed_push(self, pull: Pull) -> bool:
        return pull.state != "OPEN" and pull.head_sha != self.committed.tip

    def _give_up(self, pull: Pull, true_body: str) -> NoReturn:
        """Take our traces out of a PR that ended without our commits, and have the run plan again."""
        self._restore_body(pull, true_body)
        if self.committed.tip != self.committed.plan.branch.remote_tip:
            take_back_push(self.git, self.committed, pull, self.outcome)
        raise PullRequestChanged(pull)

    def _restore_body(self, pull: Pull, body: str) -> None:
        """Give a PR that has ended this description, without a `pending` mark."""
        if marks.read(body, "pending"):
            body = pr_body.without_pending(body)
        if body != pull.body:
            with self.outcome.optional():
                self.github.set_body(pull.number, body, listed=False)

    def _make_draft(self, pull: Pull) -> None:
        try:
            self.github.make_draft(pull)
        except HubError:
            self._check_still_open(pull)
            raise

    def _takes_picks(self, pull: Pull) -> bool:
        return not why_no_new_picks(pull, self.release.labels.freeze)

    def _announce_push(self, pull: Pull, since: str) -> _PendingPush:
        last_comment = max((comment.id for comment in self._read_comments(pull)), default=0)
        pending = _PendingPush(self.committed.tip, since, last_comment)
        body = f"{pr_body.without_pending(pull.body)}\n\n{pending.mark}"
        self.github.set_body(pull.number, body, listed=False)
        return pending

    def _find_pending(self, pull: Pull) -> _PendingPush | None:
        """The mark of a run that pushed and then died."""
        if not pull.trusted:
            return None
        for values in marks.read(pull.body, "pending"):
            if len(values) != len(_PendingPush._fields):
                continue
            head, since, last_comment = values
            if last_comment.isdigit() and any(
                commit.sha.startswith(head) for commit in self.committed.commits
            ):
                return _PendingPush(head, since, int(last_comment))
        return None

    def _metadata(self, since: str) -> PullRequestMetadata:
        """The metadata for the commits after `since`."""
        commits = self.committed.commits
        pushed = commits
        for index, commit in enumerate(commits):
            if commit.sha.startswith(since):
                pushed = commits[index + 1 :]
                break
        return self.metadata_rules.for_push(self.committed, pushed, new=since == _NEW)

    def _compose(self, pull: Pull, pending: _PendingPush | None = None) -> pr_body.Composed:
        content = self.content.for_body(pull.body, trusted=pull.trusted)
        if pending:
            content = content._replace(marks=[*content.marks, pending.mark])
        return pr_body.compose(self.content.with_quotes(pull.body), content)

    def _update_body(self, pull: Pull) -> None:
        """Update the description. It is read again first, since a person may have edited it meanwhile."""
        pull = self._check_has_push(pull)
        if pull.head_sha not in (self.committed.tip, self.committed.plan.branch.remote_tip, ""):
            raise PullRequestChanged(pull)
        body = self._compose(pull).body
        if body == pull.body:
            return
        self.github.set_body(pull.number, body)
        if pull.head_sha != self.committed.tip:  # GitHub has not seen the push yet, and may merge without it
            latest = self._read_again(pull)
            if self._missed_push(latest):
                self._give_up(latest, pull.body if latest.body == body else latest.body)

    def _continue_table(self, pull: Pull, pages: Sequence[pr_body.Page]) -> None:
        keep_pages(CommentKeeper(self.github, self.reader, self.outcome, "continue the table"), pull, pages)

    def _read_again(self, pull: Pull) -> Pull:
        fresh = pulls.read_backport_pull(self.reader, pull.number) or pull
        return replace(fresh, trusted=pull.trusted)

    def _read_comments(self, pull: Pull) -> list[Comment]:
        if not pull.number:  # a dry run has not opened it
            return []
        return trust.with_trust(self.reader, pulls.comments_of(self.reader, [pull.number])[pull.number])


def _has_proposals(commits: Sequence[Commit]) -> bool:
    """Whether a pick among these was resolved by a proposal, which no person has checked."""
    unreverted = [pick for pick in read_picks(commits) if not pick.reverted_by]
    return any(any(map(marks.is_by_proposal, pick.resolutions)) for pick in unreverted)


def push_branch(git: GitWriter, committed: CommittedBranch) -> None:
    """Push, provided that the branch is as the plan found it. Only a rebuild forces."""
    branch = committed.plan.branch
    git.push(branch.name, committed.tip, branch.remote_tip, force=committed.plan.rebuilt)
    if branch.unpushed and branch.tip == branch.local_tip:
        git.delete_ref(UNPUSHED_REFS + branch.name)


def take_back_push(git: GitWriter, committed: CommittedBranch, pull: Pull, outcome: PublishOutcome) -> None:
    """Undo a push that came after `pull` was merged or closed, if only this run's commits are lost."""
    branch = committed.plan.branch
    if branch.remote_tip not in (pull.head_sha, None):  # the branch had more than the PR did
        return
    has_only_our_commits = branch.tip == branch.remote_tip or not branch.commits
    recreated_it = not branch.remote_tip and pull.head_sha != committed.tip
    try:
        if (pull.state == "MERGED" or recreated_it) and has_only_our_commits:
            git.delete_merged_branch(branch.name, committed.tip)
        elif branch.remote_tip and committed.plan.rebuilt and has_only_our_commits:
            git.push(branch.name, branch.remote_tip, committed.tip, force=True)  # or it cannot be reopened
        else:
            outcome.notices.append(f"{branch.name} has commits that came too late for #{pull.number}.")
    except PushRefused as error:
        if not error.branch_moved:
            outcome.notices.append(error.message)
