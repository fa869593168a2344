"""Pushes a work branch of any kind, and opens or updates its pull request.

A run may die after any write. So the table is rebuilt from the branch each time, and what must happen only
once after a push is announced beforehand by a `pending` mark, which the next run finds and finishes.

A person may also merge or close the PR after any read. So its state is read again after the push, and before
anything says that it has the new picks.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, NoReturn

from backport.errors import GitError, HubError
from backport.git.writer import PushRefused
from backport.github import pulls, trust
from backport.history.presence import read_picks
from backport.model import Comment, Commit, Pull
from backport.picking.plan.branch_planner import why_no_new_picks
from backport.picking.publish import pr_body
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.pr_content import Description
from backport.picking.publish.pr_metadata import Metadata, metadata_for_draft, metadata_for_push
from backport.picking.publish.pr_template import new_body, new_title
from backport.picking.publish.publication import Publication, WantedComment
from backport.picking.work_branch import UNPUSHED_REFS, BranchKind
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


class BranchPublisher:
    """Publishes one work branch."""

    def __init__(self, run: Publication, committed: CommittedBranch) -> None:
        self._run = run
        self._committed = committed
        self._branch = committed.plan.branch
        self._has_news = committed.tip != self._branch.remote_tip

    def open(self, content: pr_body.Content) -> Pull | None:
        """Push, and open a PR with this content. Returns it, or None in a dry run."""
        run = self._run
        run.job.work_branches.check_can_create(self._branch.name)
        run.reader.prepare_rest()
        self._push()
        self._check_branch_is_unused()
        metadata = self._metadata(_NEW)
        if any(metadata):
            content = content._replace(
                marks=[*content.marks, _PendingPush(self._committed.tip, _NEW, 0).mark]
            )
        template = Description(run, self._committed).with_quotes(new_body(run))
        body, pages = pr_body.compose(template, content)
        new_pull = self._new_pull(body)
        opened = run.github.open_pull(new_pull)
        if opened:
            run.outcome.opened.append(opened)
        # If a response was lost, or another run opened it, that is not the PR that we described.
        if opened and opened is not new_pull and self._branch.kind is not BranchKind.DRAFT:
            self._finish(opened, self._find_pending(opened))
            return opened
        self._keep_pages(opened or new_pull, pages)
        if any(metadata):
            finish_new_pull(run, opened or new_pull, metadata)
        return opened

    def update(self, pull: Pull) -> None:
        """Push, if there is anything new, and bring the open PR up to date."""
        pending = self._find_pending(pull)
        if not self._branch.remote_tip:  # its branch was deleted, which closes a pull request
            raise PullRequestChanged(pull)
        if self._has_news:
            pull = self._check_still_open(pull)
            if _has_proposals(self._committed.added) and not pull.draft:
                self._make_draft(pull)
            since = pending.since if pending else self._branch.remote_tip
            if any(self._metadata(since)):
                pending = self._announce_push(pull, since)
            pull = self._push_to(pull)
        self._finish(pull, pending)
        if pull.state == "CLOSED":  # it has the picks, but they go nowhere
            raise PullRequestChanged(pull)

    def _new_pull(self, body: str) -> Pull:
        """The pull request to open, with no number yet."""
        run = self._run
        asks_for_draft = run.job.request.draft or run.job.config.pull_request.draft
        is_unchecked = self._branch.kind is BranchKind.DRAFT or _has_proposals(self._committed.commits)
        return Pull(
            number=0,
            title=new_title(run, self._committed.plan),
            state="OPEN",
            body=body,
            draft=asks_for_draft or is_unchecked,
            author=run.viewer,
            trusted=True,
            base=run.release.branch,
            head=self._branch.name,
            head_repo=run.release.work_branch_names.fork,
        )

    def _make_draft(self, pull: Pull) -> None:
        try:
            self._run.github.make_draft(pull)
        except HubError:
            self._check_still_open(pull)
            raise

    # The push

    def _push(self) -> None:
        """Push, provided that the branch is as the plan found it. Only a rebuild forces."""
        if not self._has_news:
            return
        git = self._run.git
        branch = self._branch
        git.push(branch.name, self._committed.tip, branch.remote_tip, force=self._committed.plan.rebuilt)
        if branch.unpushed and branch.tip == branch.local_tip:
            git.delete_ref(UNPUSHED_REFS + branch.name)
        if self._run.viewer == "github-actions":
            self._run.outcome.notices.append(ACTIONS_TOKEN_NOTICE)

    def _push_to(self, pull: Pull) -> Pull:
        """Push to the branch of a PR, and return the PR as it is afterwards."""
        try:
            self._push()
        except PushRefused:
            latest = self._run.read_again(pull)
            if latest.state == "OPEN":
                raise
            self._restore_body(latest, latest.body)
            raise PullRequestChanged(latest) from None
        return self._check_has_push(pull)

    def _announce_push(self, pull: Pull, since: str) -> _PendingPush:
        last_comment = max((comment.id for comment in self._read_comments(pull)), default=0)
        pending = _PendingPush(self._committed.tip, since, last_comment)
        body = f"{pr_body.without_pending(pull.body)}\n\n{pending.mark}"
        self._run.github.set_body(pull.number, body, listed=False)
        return pending

    def _find_pending(self, pull: Pull) -> _PendingPush | None:
        """The mark of a run that pushed and then died."""
        for values in marks.read(pull.body, "pending") if pull.trusted else ():
            if len(values) == len(_PendingPush._fields):
                head, since, last_comment = values
                if last_comment.isdigit() and self._commits_after(head) is not None:
                    return _PendingPush(head, since, int(last_comment))
        return None

    def _commits_after(self, short_sha: str) -> Sequence[Commit] | None:
        """None if the branch does not have that commit."""
        commits = self._committed.commits
        for index, commit in enumerate(commits):
            if commit.sha.startswith(short_sha):
                return commits[index + 1 :]
        return None

    # What follows a push

    def _finish(self, pull: Pull, pending: _PendingPush | None) -> None:
        """Write the metadata and the table, and remove the `pending` mark."""
        if pending and pull.state == "OPEN":
            comments = [each for each in self._read_comments(pull) if each.id > pending.last_comment]
            self._metadata(pending.since).apply(self._run, pull, comments, after=pending.last_comment)
        body, pages = self._compose(pull)
        self._keep_pages(pull, pages)
        if pending or body != pull.body:
            self._update_body(pull)

    def _metadata(self, since: str) -> Metadata:
        """The metadata for the commits after `since`."""
        plan = self._committed.plan
        if self._branch.kind is BranchKind.DRAFT:
            return metadata_for_draft(self._run, plan.decisions[0])
        pushed = self._commits_after(since)
        if pushed is None:
            pushed = self._committed.commits
        return metadata_for_push(self._run, self._committed, pushed, new=since == _NEW)

    def _compose(self, pull: Pull) -> pr_body.Composed:
        description = Description(self._run, self._committed, pull)
        return pr_body.compose(description.with_quotes(pull.body), description.content())

    def _update_body(self, pull: Pull) -> None:
        """Update the description. It is read again first, since a person may have edited it meanwhile."""
        tip = self._committed.tip
        pull = self._check_has_push(pull)
        if pull.head_sha not in (tip, self._branch.remote_tip, ""):
            raise PullRequestChanged(pull)
        body = self._compose(pull).body
        if body == pull.body:
            return
        self._run.github.set_body(pull.number, body)
        if pull.head_sha != tip:  # GitHub has not seen the push yet, and may merge without it
            latest = self._run.read_again(pull)
            if self._missed_push(latest):
                self._give_up(latest, pull.body if latest.body == body else latest.body)

    def _keep_pages(self, pull: Pull, pages: Sequence[pr_body.Page]) -> None:
        """Leave one comment for each page of the description."""
        if pages or marks.read(pull.body, "continued"):
            self._run.keep_comments(
                [pull.number], lambda _, comments: _wanted_pages(pages, comments), "continue the table"
            )

    def _read_comments(self, pull: Pull) -> list[Comment]:
        reader = self._run.reader
        return trust.with_trust(reader, pulls.comments_of(reader, [pull.number])[pull.number])

    # A pull request that ends meanwhile

    def _check_still_open(self, planned: Pull) -> Pull:
        """The PR as it is now. Raises if it was closed, frozen or set to merge since the plan was made."""
        pull = self._run.read_again(planned)
        freeze = self._run.release.labels.freeze
        if pull.state != "OPEN" or (why_no_new_picks(pull, freeze) and not why_no_new_picks(planned, freeze)):
            raise PullRequestChanged(pull)
        return pull

    def _check_branch_is_unused(self) -> None:
        """Raise if another run's PR from this branch was opened and finished since the plan was made."""
        release = self._run.release
        known = {pull.number for pull in release.pulls.ours}
        for pull in release.pulls.read_ours_from(self._branch.name):
            if pull.state != "OPEN" and pull.number not in known and pull.base == release.branch:
                self._take_back_push(pull)
                raise PullRequestChanged(pull)

    def _check_has_push(self, planned: Pull) -> Pull:
        """The PR as it is now. Raises, after cleaning up, if it was merged or closed without our commits."""
        pull = self._run.read_again(planned)
        if self._missed_push(pull):
            self._give_up(pull, pull.body)
        return pull

    def _missed_push(self, pull: Pull) -> bool:
        return pull.state != "OPEN" and pull.head_sha != self._committed.tip

    def _give_up(self, pull: Pull, true_body: str) -> NoReturn:
        """Take our traces out of a PR that ended without our commits, and have the run plan again."""
        self._restore_body(pull, true_body)
        self._take_back_push(pull)
        raise PullRequestChanged(pull)

    def _restore_body(self, pull: Pull, body: str) -> None:
        """Give a PR that has ended this description, without a `pending` mark."""
        body = pr_body.without_pending(body)
        if body != pull.body:
            with self._run.outcome.optional():
                self._run.github.set_body(pull.number, body, listed=False)

    def _take_back_push(self, pull: Pull) -> None:
        """Undo a push that came after `pull` was merged or closed, if only this run's commits are lost."""
        branch = self._branch
        had_more_than_the_pull = branch.remote_tip not in (pull.head_sha, None)
        if not self._has_news or had_more_than_the_pull:
            return
        git = self._run.git
        tip = self._committed.tip
        notices = self._run.outcome.notices
        has_only_our_commits = branch.tip == branch.remote_tip or not branch.commits
        recreated_it = not branch.remote_tip and pull.head_sha != tip
        try:
            if (pull.state == "MERGED" or recreated_it) and has_only_our_commits:
                git.delete_merged_branch(branch.name, tip)
            elif branch.remote_tip and self._committed.plan.rebuilt and has_only_our_commits:
                git.push(branch.name, branch.remote_tip, tip, force=True)  # or it cannot be reopened
            else:
                notices.append(f"{branch.name} has commits that came too late for #{pull.number}.")
        except PushRefused as error:
            if not error.branch_moved:
                notices.append(error.message)


def finish_new_pull(run: Publication, pull: Pull, metadata: Metadata) -> None:
    """Write the metadata of a new PR, and then remove its `pending` mark."""
    metadata.apply(run, pull)
    if not pull.number:  # a dry run has not opened it
        return
    body = run.read_again(pull).body
    if marks.read(body, "pending"):
        run.github.set_body(pull.number, pr_body.without_pending(body), listed=False)


def _has_proposals(commits: Sequence[Commit]) -> bool:
    """Whether a pick among these was resolved by a proposal, which no person has checked."""
    unreverted = [pick for pick in read_picks(commits) if not pick.reverted_by]
    return any(any(map(marks.is_by_proposal, pick.resolutions)) for pick in unreverted)


def _wanted_pages(pages: Sequence[pr_body.Page], comments: Sequence[Comment]) -> Iterator[WantedComment]:
    by_number = dict(enumerate(pages, 1))
    existing: dict[int, list[Comment]] = {number: [] for number in by_number}
    for comment in comments:
        found = marks.read(comment.body, "continued")
        if comment.trusted and found and found[0] and found[0][0].isdecimal():
            existing.setdefault(int(found[0][0][:9]), []).append(comment)
    for number, copies in existing.items():
        compose = partial(pr_body.compose_page, number=number, page=by_number.get(number, pr_body.Page()))
        untouched = [copy for copy in copies[1:] if pr_body.is_untouched_page(copy.body)]
        oldest = copies[0] if copies else None
        yield WantedComment(oldest, partial(compose, oldest.body if oldest else ""), untouched)
        for copy in copies[1:]:
            if copy.mine and copy not in untouched:  # it stays, so its rows must stay true
                yield WantedComment(copy, partial(compose, copy.body))
