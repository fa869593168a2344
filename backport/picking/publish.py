"""Carries out a plan for one work branch: commits, push, pull request, first triggers.

A run may die after any write. The table is rebuilt from the branch each time; what must happen only
once after a push is announced beforehand by a `pending` mark, which the next run finds and finishes.
"""

import dataclasses
from typing import NamedTuple

from backport import marks
from backport.errors import GitError, NeedsPerson
from backport.git.process import Runner
from backport.github import pulls, writes
from backport.github.client import GitHubClient
from backport.model import Commit, Pull
from backport.picking import body
from backport.picking.commits import Committer
from backport.picking.describe import Description
from backport.picking.dressing import Dressing
from backport.picking.job import Job, LanePlan
from backport.picking.journal import Journal
from backport.picking.lanes import BY_HAND, UNPUSHED, Held, read_picks
from backport.views.text.terminal import count

ACTIONS_TOKEN = (
    "This run uses the workflow's GITHUB_TOKEN: workflows on the pull request wait for approval or do not "
    "start, and CI bots may ignore its comments. Use a GitHub App's token or a personal access token."
)


class Overtaken(GitError):
    """Someone else changed the branch or the PR since it was read. A new plan will do."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} changed while this run was working.", "Run the command again.")


class Pending(NamedTuple):
    head: str
    since: str  # the tip before the push, or "new"
    after: int  # the last comment before it

    @property
    def mark(self) -> str:
        return marks.mark("pending", self.head[:12], self.since[:12], self.after)


class Publisher:
    def __init__(self, job: Job, plan: LanePlan, committer: Committer, journal: Journal) -> None:
        self.job, self.plan, self.lane, self.journal = job, plan, plan.lane, journal
        self.workspace, self.repo = job.workspace, job.repo
        self.local_only = job.request.no_push or not self.workspace.github
        self.commits, self.added = self._commit(committer)
        self.tip = self.commits[-1].sha if self.commits else self.lane.tip
        held = self._held()
        self.description = Description(job, plan, held, committer)

    def _held(self) -> list[Held]:
        """The picks of the branch as it will stand, with those that only their content gave away."""
        steps, order = self.plan.engine.steps, {commit.sha: n for n, commit in enumerate(self.commits)}
        now = {step.of.sha: new for step, new in zip(steps, self.added, strict=False) if step.kind == "copy"}
        undone = {step.of.sha for step in steps if step.kind == "revert"}
        unmarked = [
            Held(held.source, commit)
            for held in self.lane.live
            if marks.picked_from(held.commit.message) != held.source
            and (commit := now.get(held.commit.sha, held.commit)).sha in order
            and held.commit.sha not in undone
        ]
        positions = self.job.release.source.positions
        return sorted(
            [*read_picks(self.commits), *unmarked],
            key=lambda held: (order[held.commit.sha], positions.get(held.source, 0)),
        )

    def _commit(self, committer: Committer) -> tuple[list[Commit], list[Commit]]:
        lane, steps, base = self.lane, self.plan.engine.steps, self.job.release.tip
        if self.plan.rebuilt:
            own = [
                commit for commit in lane.commits if not marks.trailers(commit.message, marks.NUDGE_TRAILER)
            ]
            if own[0].parents == (base,) and [commit.tree for commit in own] == [step.tree for step in steps]:
                return lane.commits, []
        added = committer.write(base if self.plan.rebuilt else lane.tip, steps)
        if added and not self.local_only:
            added += committer.nudge(added[-1])
        return ([] if self.plan.rebuilt else lane.commits) + added, added

    def publish(self) -> None:
        if not self.commits:
            return
        if self.local_only or not self.workspace.github:
            self._move_local()
        elif self.lane.pull:
            self._update(self.workspace.github, self.lane.pull)
        elif self.commits[-1].tree != self.repo.commit(self.job.release.tip).tree:
            self._open(self.workspace.github)
        for item in self.plan.items:
            if self.lane.pull and not self.local_only and item.status in ("clean", "queued"):
                item.backport_pr = item.backport_pr or self.lane.pull.number

    def _move_local(self) -> None:
        lane, ref = self.lane, f"refs/heads/{self.lane.branch}"
        if not self.added:
            return
        if not lane.local_tip and not lane.remote_tip:
            self.job.lanes.check_unused(lane)
        if f"branch {ref}" in Runner(self.repo.directory, self.repo.env).text(
            "worktree", "list", "--porcelain"
        ).split("\n"):
            raise NeedsPerson(
                f"{lane.branch} is checked out, and would move under your files.",
                "Switch to another branch, and run again.",
            )
        if lane.local_tip and not self.repo.is_ancestor(lane.local_tip, lane.tip):
            raise NeedsPerson(
                f"Your {lane.branch} has commits that the remote's lacks.",
                "Push, rebase or rename it, and run again.",
            )
        self.journal.do(
            f"put {count(len(self.added), 'commit')} on the local branch {lane.branch}",
            lambda: Runner(self.repo.directory, self.repo.env).run(
                "update-ref", "--create-reflog", "-m", "backport", ref, self.tip, lane.local_tip or ""
            ),
        )
        if not self.journal.dry_run:
            Runner(self.repo.directory, self.repo.env).run("update-ref", UNPUSHED + lane.branch, self.tip)

    def _push(self) -> None:
        lane, remote = self.lane, self.workspace.remotes.push
        if self.tip == lane.remote_tip:
            return
        lease = lane.remote_tip if self.plan.rebuilt else None
        verb = "replace" if lease else "push"
        self.journal.do(
            f"{verb} {lane.branch} on {remote.name}", lambda: remote.push(lane.branch, self.tip, lease)
        )
        if lane.unpushed and lane.tip == lane.local_tip and not self.journal.dry_run:
            Runner(self.repo.directory, self.repo.env).run("update-ref", "-d", UNPUSHED + lane.branch)
        if (
            self.workspace.overview.viewer == "github-actions"
            and ACTIONS_TOKEN not in self.job.report.notices
        ):
            self.job.report.notices.append(ACTIONS_TOKEN)

    def _by_proposal(self, commits: list[Commit]) -> bool:
        return any(
            held.resolved not in ([], [BY_HAND]) for held in read_picks(commits) if not held.reverted_by
        )

    def _open(self, github: GitHubClient) -> None:
        self.job.lanes.check_unused(self.lane)
        self._push()
        dressing = Dressing(self.job, self.description, self.commits, self.journal, new=True)
        pending = Pending(self.tip, "new", 0) if dressing.wanted else None
        pull = Pull(
            0,
            self.description.title(),
            "OPEN",
            base=self.job.release.branch,
            head=self.lane.branch,
            trusted=True,
        )
        pull.head_repo, pull.author = self.workspace.fork_slug, self.workspace.overview.viewer
        pull.draft = (
            self.job.request.draft
            or self.workspace.config.pull_request.draft
            or self._by_proposal(self.commits)
        )
        pull.body, comments = self._compose(self.description.new_body(), True, pending)
        what = f"open {'a draft' if pull.draft else 'a'} pull request against {pull.base}: {pull.title}"
        if opened := self.journal.do(what, lambda: writes.open_pull(github, pull)):
            self.lane.pull, self.lane.remote_tip = opened, self.tip
            self.job.report.pull_requests.append(opened)
            if opened is not pull:  # an answer was lost, or another run opened it
                self._update(github, opened)
                return
        self._continue_in_comments(github, pull, comments)
        if pending:
            dressing.apply(github, pull, [])
            if opened:
                self._settle_body(github, pull)

    def _update(self, github: GitHubClient, pull: Pull) -> None:
        pending = self._unfinished(pull)
        if self.tip != self.lane.remote_tip:
            was_open_to_picks = not pull.merging and not pull.has_label(self.workspace.config.freeze_label)
            pull = self._read_again(github, pull)
            closed_now = pull.merging or pull.has_label(self.workspace.config.freeze_label)
            if pull.state != "OPEN" or (was_open_to_picks and closed_now):
                raise Overtaken(f"#{pull.number}")
            if self._by_proposal(self.added) and not pull.draft:
                self.journal.do(f"make #{pull.number} a draft", lambda: writes.make_draft(github, pull))
            since = pending.since if pending else self.lane.remote_tip or "new"
            if self._dressing(since).wanted:
                last = max(
                    (comment.id for comment in pulls.comments_of(github, [pull.number])[pull.number]),
                    default=0,
                )
                pending = Pending(self.tip, since, last)
                lines = [line for line in pull.body.split("\n") if marks.kind_of(line) != "pending"]
                if not self.journal.dry_run:
                    writes.set_body(github, pull.number, "\n".join([*lines, "", pending.mark]))
            self._push()
        if pending:
            comments = pulls.comments_of(github, [pull.number])[pull.number]
            self._dressing(pending.since).apply(github, pull, comments, pending.after)
        wanted, overflow = self._compose(pull.body, pull.trusted, None)
        self._continue_in_comments(github, pull, overflow)
        if pending or wanted != pull.body:
            self._settle_body(github, pull)

    def _unfinished(self, pull: Pull) -> Pending | None:
        """The mark of a run that pushed and then died."""
        for values in marks.read(pull.body, "pending") if pull.trusted else ():
            if (
                len(values) == 3
                and values[2].isdigit()
                and any(c.sha.startswith(values[0]) for c in self.commits)
            ):
                return Pending(values[0], values[1], int(values[2]))
        return None

    def _dressing(self, since: str) -> Dressing:
        start = next((n + 1 for n, commit in enumerate(self.commits) if commit.sha.startswith(since)), 0)
        return Dressing(self.job, self.description, self.commits[start:], self.journal, new=since == "new")

    @staticmethod
    def _read_again(github: GitHubClient, pull: Pull) -> Pull:
        fresh = pulls.by_number(github, [pull.number], pulls.BACKPORT_FIELDS).get(pull.number, pull)
        return dataclasses.replace(fresh, trusted=pull.trusted)

    def _compose(self, old: str, trusted: bool, pending: Pending | None) -> tuple[str, list[str]]:
        content = self.description.content(old, trusted)
        return body.compose(
            old, dataclasses.replace(content, marks=content.marks + ([pending.mark] if pending else []))
        )

    def _settle_body(self, github: GitHubClient, pull: Pull) -> None:
        """Read it once more first: a person may have edited it while we worked."""
        fresh = self._read_again(github, pull)
        if fresh.head_sha not in (self.tip, self.lane.remote_tip, "") and not self.journal.dry_run:
            raise Overtaken(f"#{pull.number}")
        text, _ = self._compose(fresh.body, fresh.trusted, None)
        if text != fresh.body:
            self.journal.do(
                f"update the description of #{pull.number}",
                lambda: writes.set_body(github, pull.number, text),
            )

    def _continue_in_comments(self, github: GitHubClient, pull: Pull, texts: list[str]) -> None:
        if not texts and not marks.read(pull.body, "continued"):
            return
        comments = pulls.comments_of(github, [pull.number])[pull.number] if pull.number else []
        ours = {
            found[0][0]: c
            for c in comments
            if c.trusted and (found := marks.read(c.body, "continued")) and found[0]
        }
        spare = [
            f"{marks.mark('continued', n)}\n\nThe table now ends above."
            for n in range(len(texts) + 1, len(ours) + 1)
        ]
        for number, text in enumerate([*texts, *spare], 1):
            self.journal.comment(github, pull.number, text, ours.get(str(number)), "continue the table")
