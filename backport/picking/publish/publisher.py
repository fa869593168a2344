"""Publishes the plan for one release: to local branches, or to pull requests on GitHub."""

from collections.abc import Sequence

from backport.errors import NeedsPerson
from backport.git.writer import GitWriter, PushRefused
from backport.model import Pull
from backport.picking.plan.decision import BranchPlan, Decision, ReleasePlan, commits_of
from backport.picking.plan.job import PickJob
from backport.picking.publish.commits import CommittedBranch, Committer, commit_branch
from backport.picking.publish.pr_content import Description
from backport.picking.publish.publication import Publication
from backport.picking.publish.pull_request import BranchPublisher
from backport.picking.publish.source_prs import report_outcomes, update_skip_labels
from backport.picking.work_branch import UNPUSHED_REFS, open_drafts
from backport.text import terminal


def publish_to_github(run: Publication) -> None:
    """Push the picks, and open or update their pull requests."""
    _hold_back_broken(run.job, run.plan, run.git)
    presence = run.release.presence
    # All commits come first, so that a failure to sign one leaves nothing half done.
    branches = [
        commit_branch(each, presence, run.committer, add_commit_for_ci=True) for each in run.plan.branches
    ]
    writes_on_sources = not run.options.source_repo  # upstream's PRs are not ours to write on
    if writes_on_sources:
        update_skip_labels(run)
    for committed in branches:
        if committed.commits:
            _publish_branch(run, committed)
    _clear_local_verdicts(run.job, run.plan, run.git)
    if run.job.config.conflicts.open_draft or open_drafts(run.release):
        from backport.picking.publish.drafts import publish_drafts  # late: few runs need it

        publish_drafts(run)
    if writes_on_sources:
        report_outcomes(run)
    delete_merged_branches(run, run.release.pulls.our_merged)


def publish_locally(job: PickJob, plan: ReleasePlan, committer: Committer, git: GitWriter) -> None:
    """Put the picks on local branches, for --no-push and --offline."""
    presence = plan.release.presence
    branches = [commit_branch(each, presence, committer, add_commit_for_ci=False) for each in plan.branches]
    _record_local_verdicts(job, plan.decisions, git)
    for committed in branches:
        if committed.added:
            _move_local_branch(job, git, committed)
    _clear_local_verdicts(job, plan, git)


def _hold_back_broken(job: PickJob, plan: ReleasePlan, git: GitWriter) -> None:
    """Refuse to push a broken pick that an earlier --no-push left on a local branch."""
    for branch in plan.branches:
        if not branch.branch.unpushed:
            continue
        broken = [each for each in branch.decisions if _is_broken_and_unpushed(job, branch, each)]
        if broken:
            _record_local_verdicts(job, broken, git)
            names = ", ".join(each.candidate.name for each in broken)
            raise NeedsPerson(
                f"The local branch {branch.branch.name} has {names}, which failed the verify command.",
                "Nothing was pushed. Fix it there and run this with --verify, "
                "take it out with `backport drop --no-push`, or name it to push it as it is.",
            )


def _is_broken_and_unpushed(job: PickJob, plan: BranchPlan, decision: Decision) -> bool:
    if decision.status != "queued" or not decision.evidence:
        return False
    if not decision.breakage and (
        _is_cleared(plan, decision) or not job.verdicts.is_broken(decision.candidate)
    ):
        return False
    pushed = plan.branch.remote_tip
    return not (pushed and job.repo.is_ancestor(decision.evidence.commit, pushed))


def _is_cleared(plan: BranchPlan, decision: Decision) -> bool:
    """Whether a change goes in with this run, or its branch has passed, or a person has named it."""
    if decision.status != "queued" or decision.breakage:
        return decision.status == "clean"
    return decision.candidate.named or bool(plan.verification and plan.verification.state == "passed")


def _record_local_verdicts(job: PickJob, decisions: Sequence[Decision], git: GitWriter) -> None:
    for decision in decisions:
        if (decision.status == "broken" or decision.breakage) and (sha := decision.candidate.commit):
            git.set_ref(job.verdicts.local_ref(sha), sha)


def _clear_local_verdicts(job: PickJob, plan: ReleasePlan, git: GitWriter) -> None:
    cleared = [
        each.candidate for branch in plan.branches for each in branch.decisions if _is_cleared(branch, each)
    ]
    for sha in commits_of(cleared):
        if sha in job.verdicts.in_clone:
            git.delete_ref(job.verdicts.local_ref(sha))


def _publish_branch(run: Publication, committed: CommittedBranch) -> None:
    publisher = BranchPublisher(run, committed)
    pull = committed.plan.branch.pull
    if pull:
        publisher.update(pull)
    elif committed.commits[-1].tree != run.job.picker.start.tree:
        pull = publisher.open(Description(run, committed).content())
    for decision in committed.plan.decisions:
        if pull and decision.is_going_in:
            run.outcome.backport_prs[decision.candidate] = pull.number


def _move_local_branch(job: PickJob, git: GitWriter, committed: CommittedBranch) -> None:
    branch = committed.plan.branch
    if not branch.local_tip and not branch.remote_tip:
        job.work_branches.check_can_create(branch.name)
    if branch.local_tip and job.repo.is_checked_out(branch.name):
        hint = "Switch to another branch, and run again."
        raise NeedsPerson(f"{branch.name} is checked out, so it cannot be updated.", hint)
    if branch.local_tip and not job.repo.is_ancestor(branch.local_tip, branch.tip):
        hint = "Push, rebase or rename it, and run again."
        raise NeedsPerson(f"Your {branch.name} has commits that the remote's lacks.", hint)
    added = terminal.count(len(committed.added), "commit")
    git.move_local_branch(branch.name, committed.tip, branch.local_tip, added)
    git.set_ref(UNPUSHED_REFS + branch.name, committed.tip)


def delete_merged_branches(run: Publication, pulls: Sequence[Pull]) -> None:
    """Delete the work branches of merged PRs, except any that has more than was merged."""
    for pull in pulls:
        if run.job.work_branches.remote.branches.get(pull.head) == pull.head_sha:
            try:
                run.git.delete_merged_branch(pull.head, pull.head_sha)
            except PushRefused as error:
                run.outcome.notices.append(error.message)
