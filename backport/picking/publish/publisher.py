"""Publishes the plan for one release: to local branches, or to pull requests on GitHub."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from backport.config.root import PullRequestConfig
from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.refs import RefStore
from backport.git.writer import GitWriter, PushRefused
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Pull
from backport.picking.plan.decision import BranchPlan, ReleasePlan, commits_of
from backport.picking.publish.commits import CommittedBranch, Committer, commit_branch
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.publish.pr_content import PullRequestContent
from backport.picking.publish.pr_metadata import MetadataRules
from backport.picking.publish.pr_template import batch_title, new_body, single_title
from backport.picking.publish.pull_request import BranchPublisher
from backport.picking.publish.source_prs import SourcePrUpdater
from backport.picking.work_branch import UNPUSHED_REFS, WorkBranches
from backport.text.terminal import count


def publish_locally(
    plan: ReleasePlan, committer: Committer, git: GitWriter, work_branches: WorkBranches
) -> None:
    """Put the picks on local branches, for --no-push and --offline."""
    release = plan.release
    branches = [
        commit_branch(each, release.presence, committer, add_commit_for_ci=False) for each in plan.branches
    ]
    for committed in branches:
        _move_local_branch(release.repo, git, work_branches, committed)


@dataclass(frozen=True)
class ReleasePublisher:
    """Pushes the picks, and opens or updates their pull requests."""

    plan: ReleasePlan
    config: PullRequestConfig
    as_draft: bool
    committer: Committer
    metadata_rules: MetadataRules
    source_prs: SourcePrUpdater | None  # None with --source-repo: upstream's PRs are not ours to write on
    work_branches: WorkBranches
    push_remote: RefStore
    git: GitWriter
    github: GitHubWriter
    reader: GitHubClient
    outcome: PublishOutcome

    def publish(self, publish_drafts: Callable[[], None] | None = None) -> None:
        """`publish_drafts` runs after the picks are pushed, and before the source PRs are told."""
        release = self.plan.release
        # All commits come first, so that a failure to sign one leaves nothing half done.
        branches = [
            commit_branch(each, release.presence, self.committer, add_commit_for_ci=True)
            for each in self.plan.branches
        ]
        if self.source_prs:
            self.source_prs.update_skip_labels()
        for committed in branches:
            if committed.commits:
                self._publish_branch(committed)
        if publish_drafts:
            publish_drafts()
        if self.source_prs:
            self.source_prs.report_outcomes()
        _delete_merged_branches(self.git, self.push_remote, release.pulls.our_merged, self.outcome)

    def _publish_branch(self, committed: CommittedBranch) -> None:
        release = self.plan.release
        repo = release.repo
        hold = bool(self.config.auto_merge) and self._needs_person(committed)
        publisher = BranchPublisher(
            committed=committed,
            content=PullRequestContent(repo, committed, self.committer.links, hold=hold),
            metadata_rules=self.metadata_rules,
            release=release,
            git=self.git,
            github=self.github,
            reader=self.reader,
            outcome=self.outcome,
        )
        pull = committed.plan.branch.pull
        if pull:
            publisher.update(pull)
        elif committed.commits[-1].tree != repo.tree_of(release.tip):
            self.work_branches.check_can_create(committed.plan.branch.name)
            pull = publisher.open(self.new_pull(committed.plan, is_batch=self.plan.batch))
        for decision in committed.plan.decisions:
            if pull and decision.status in ("clean", "queued"):
                self.outcome.backport_prs[decision.candidate] = pull.number

    def _needs_person(self, committed: CommittedBranch) -> bool:
        """Whether a pick on the branch does, such as a revert that must not be merged alone."""
        unfinished = commits_of(each.candidate for each in self.plan.decisions if each.needs_person)
        return any(pick.source in unfinished for pick in committed.picks if not pick.reverted_by)

    def new_pull(self, plan: BranchPlan, *, is_batch: bool) -> Pull:
        """The pull request to open for a branch, with an empty table and no number yet."""
        release = self.plan.release
        if is_batch:
            title = batch_title(self.config, release, plan)
        else:
            title = single_title(self.config, release, plan, self.committer.links, self.metadata_rules.naming)
        return Pull(
            number=0,
            title=title,
            state="OPEN",
            body=new_body(self.config.body, release),
            draft=self.as_draft,
            author=self.metadata_rules.viewer,
            trusted=True,
            base=release.branch,
            head=plan.branch.name,
            head_repo=release.work_branch_names.fork,
        )


def _move_local_branch(
    repo: Repository, git: GitWriter, work_branches: WorkBranches, committed: CommittedBranch
) -> None:
    """Leave the new commits on a local branch, for --no-push and --offline."""
    branch = committed.plan.branch
    if not committed.added:
        return
    if not branch.local_tip and not branch.remote_tip:
        work_branches.check_can_create(branch.name)
    if branch.local_tip and repo.is_checked_out(branch.name):
        hint = "Switch to another branch, and run again."
        raise NeedsPerson(f"{branch.name} is checked out, so it cannot be updated.", hint)
    if branch.local_tip and not repo.is_ancestor(branch.local_tip, branch.tip):
        hint = "Push, rebase or rename it, and run again."
        raise NeedsPerson(f"Your {branch.name} has commits that the remote's lacks.", hint)
    git.move_local_branch(branch.name, committed.tip, branch.local_tip, count(len(committed.added), "commit"))
    git.set_ref(UNPUSHED_REFS + branch.name, committed.tip)


def _delete_merged_branches(
    git: GitWriter, remote: RefStore, merged: Iterable[Pull], outcome: PublishOutcome
) -> None:
    """Delete the work branches of merged PRs, except any that has more than was merged."""
    for pull in merged:
        if remote.branches.get(pull.head) != pull.head_sha:
            continue
        try:
            git.delete_merged_branch(pull.head, pull.head_sha)
        except PushRefused as error:
            outcome.notices.append(error.message)
