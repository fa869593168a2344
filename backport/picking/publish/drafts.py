"""Opens a draft pull request for each conflict, and closes those that are no longer needed.

A draft's branch is pushed once. After that it belongs to the people who work on it.
"""

from backport.conflicts.marked_pick import MarkedPick, MarkingPicker
from backport.git.tree_builder import FailedPick
from backport.git.writer import PushRefused
from backport.history.presence import read_picks
from backport.history.releases.draft_markers import drafted_commit
from backport.history.releases.release import Release
from backport.model import Pull
from backport.picking.plan.decision import BranchPlan, Candidate, ConflictDetails, Decision, Reason
from backport.picking.plan.drafts import drafts_of, open_draft_of
from backport.picking.plan.job import PickJob
from backport.picking.plan.standing import classify
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.pr_content import Description
from backport.picking.publish.pr_metadata import metadata_for_draft
from backport.picking.publish.publication import Publication
from backport.picking.publish.pull_request import BranchPublisher, finish_new_pull
from backport.picking.work_branch import open_drafts
from backport.text import markdown, marks, terminal
from backport.text.terminal import WIDTH

_UNWANTED = (Reason.DROPPED, Reason.SKIP_LABEL, Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO)


def publish_drafts(run: Publication) -> None:
    release = run.release
    decisions: dict[int, Decision] = {}
    for decision in run.plan.decisions:
        if pull := open_draft_of(release, decision.candidate):
            decisions[pull.number] = decision
            if pull.trusted and marks.read(pull.body, "pending"):  # an earlier run died
                finish_new_pull(run, pull, metadata_for_draft(run, decision))
    for decision in run.plan.decisions if run.job.config.conflicts.open_draft else ():
        if _wants_draft(release, decision) and (pick := _pick_with_markers(run.job, decision.candidate)):
            _open(run, decision, pick)
    for pull in open_drafts(release):
        found = decisions.get(pull.number) or _arrival_of(run.job, pull)
        if found and (why := _why_needless(pull, found)):
            _close(run, pull, why)


# Opening


def _wants_draft(release: Release, decision: Decision) -> bool:
    """Each conflict with the release itself does. One that waits for another change gets none."""
    if decision.reason is not Reason.CONFLICT or not decision.conflict or decision.conflict.blocked_by:
        return False
    for earlier in drafts_of(release, decision.candidate):
        if earlier.state == "CLOSED" and not marks.read(earlier.body, "superseded"):
            return False  # a person closed it
        if earlier.state == "MERGED" and not decision.candidate.named:
            return False
    return True


def _pick_with_markers(job: PickJob, candidate: Candidate) -> MarkedPick | None:
    """None if the change conflicts only with other picks, and not with the release's tip."""
    picker = job.picker
    failure = picker.pick(picker.start, candidate)
    if not isinstance(failure, FailedPick) or not candidate.commit:
        return None
    shas = picker.commits_to_resolve(failure.state, candidate, failure)
    marking = MarkingPicker(picker.builder, job.config.conflicts.keeps, candidate.commit)
    return marking.pick(failure, [job.repo.commit(sha) for sha in shas])


def _open(run: Publication, decision: Decision, pick: MarkedPick) -> None:
    branch = run.job.work_branches.for_conflict(decision.candidate)
    steps = pick.state.steps
    commits = branch.commits  # a branch that exists already is not changed
    if not branch.remote_tip:
        commits = tuple(run.committer.commit_steps(run.release.tip, steps))
    plan = BranchPlan(branch, (decision.because(Reason.APPLIES),), pick.state)
    committed = CommittedBranch(commits, tuple(read_picks(commits)), plan, added=commits)
    is_only_ours = [commit.tree for commit in commits] == [step.tree for step in steps]
    description = Description(run, committed)
    content = description.content()._replace(
        notes=_advice(decision, pick, run.release.branch, description),
        marks=[marks.mark("draft", committed.tip[:12])] if is_only_ours else [],
    )
    try:
        opened = BranchPublisher(run, committed).open(content)
    except PushRefused as error:
        if not error.changes_workflow:
            raise
        run.outcome.notices.append(
            f"{decision.candidate.name} gets no draft: {Reason.CHANGES_WORKFLOW.template}."
        )
        return
    if opened:
        run.outcome.drafts[decision.candidate] = opened.number


def _advice(decision: Decision, pick: MarkedPick, branch: str, description: Description) -> list[str]:
    """What conflicts, how to finish the draft, and what else might resolve it. These are notes too."""
    conflicts = [f"{markdown.code(each.path, WIDTH)} ({each.kind})" for each in pick.conflicts]
    paths = terminal.short_list(conflicts)
    lines = [
        f"- This change conflicts with {markdown.code(branch)} in {paths}.",
        "- To finish it, edit the files on this branch: keep the right lines, and remove the conflict "
        "markers. Then mark the pull request ready for review.",
    ]
    if pick.checklist:
        lines.append(
            "- Some conflicts have no markers. A new file at the top of the repository, whose name starts "
            "with `BACKPORT-CONFLICT`, lists them. Check those paths, and then delete that file."
        )
    if decision.conflict:
        lines += _remedies(decision.conflict, description)
    lines.append("- If you close this draft, no other is opened for the change.")
    return lines


def _remedies(details: ConflictDetails, description: Description) -> list[str]:
    lines = []
    if details.whole_prerequisites:
        verdict = "Recommended: pick" if details.remedy == "prerequisites" else "It applies cleanly after"
        names = description.inert_names(details.whole_prerequisites.changes)
        lines.append(f"- {verdict} its prerequisites, which `--with-prerequisites` takes: {names}.")
    elif details.causes:
        names = description.inert_names(details.causes)
        lines.append(f"- These changes edited the conflicting lines: {names}.")
    if details.proposal:
        verdict = "Recommended: start from the" if details.remedy == "proposal" else "There is a"
        rules = markdown.code_list(dict.fromkeys(details.proposal.rules.values()))
        lines.append(
            f"- {verdict} proposal with {details.proposal.confidence} confidence, which "
            f"`resolve --use-proposal` shows: {rules}."
        )
    return lines


# Closing


def _arrival_of(job: PickJob, draft: Pull) -> Decision | None:
    """For a draft that this run is not about: its change, if that has arrived.

    It may have been named, which overrides labels. So nothing else counts.
    """
    sha = drafted_commit(job.release, draft)
    if not sha:
        return None
    for candidate in (job.selector.whole_changes([sha])[sha], job.selector.of_commit(sha)):
        if open_draft_of(job.release, candidate) is draft:
            [decision] = classify(job.release, job.remote, [candidate])
            return decision if decision.has_arrived else None
    return None


def _why_needless(draft: Pull, decision: Decision) -> str | None:
    if marks.read(draft.body, "superseded"):  # we closed it, and a person opened it again
        return None
    if decision.status == "present":
        return "the release branch has the change"
    if decision.is_going_in and decision.backport_pr != draft.number:
        return "another pull request has the change"
    return "the change is no longer wanted for this release" if decision.reason in _UNWANTED else None


def _close(run: Publication, pull: Pull, why: str) -> None:
    """Close a draft and delete its branch, unless a person has worked on it."""
    notices = run.outcome.notices
    if _is_untouched(pull):  # someone may have begun since the plan was made
        pull = run.read_again(pull)
    if pull.state != "OPEN":
        return
    if not _is_untouched(pull):
        notices.append(f"#{pull.number} is not needed: {why}. Someone has worked on it, so it stays open.")
        return
    body = f"{pull.body}\n\nClosed by `backport`: {why}.\n\n{marks.mark('superseded')}"
    run.github.close_with_body(pull.number, body)
    try:
        run.git.delete_closed_branch(pull.head, pull.head_sha)
    except PushRefused as error:
        late = f"{pull.head} has commits that came after #{pull.number} was closed. They are kept."
        notices.append(late if error.branch_moved else error.message)


def _is_untouched(pull: Pull) -> bool:
    """Whether it is still a draft, and its branch is as we pushed it."""
    pushed = tuple(marks.first_values(pull.body, "draft"))
    return pull.trusted and pull.draft and pull.head_sha.startswith(pushed)
