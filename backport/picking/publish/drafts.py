"""Opens a draft pull request for each conflict, and closes those that are no longer needed.

A draft's branch is pushed once. After that it belongs to the people who work on it.
"""

from dataclasses import dataclass, replace

from backport.git.writer import PushRefused
from backport.github import pulls
from backport.history.presence import read_picks
from backport.model import Pull
from backport.picking.plan.decision import BranchPlan, ConflictDetails, Decision, Reason
from backport.picking.plan.drafted import open_draft_of
from backport.picking.plan.drafts import DraftPlanner, NeedlessDraft, NewDraft
from backport.picking.publish import pr_body
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.pr_content import PullRequestContent
from backport.picking.publish.publisher import ReleasePublisher
from backport.picking.publish.pull_request import PullRequestChanged, push_branch, take_back_push
from backport.text import markdown, marks, terminal
from backport.text.terminal import WIDTH

_PENDING = marks.mark("pending")


@dataclass(frozen=True)
class DraftPublisher:
    """Publishes the drafts of one release, with the writers and rules of its `main` publisher."""

    main: ReleasePublisher
    planner: DraftPlanner

    def publish(self) -> None:
        for decision in self.main.plan.decisions:
            pull = open_draft_of(self.main.plan.release, decision.candidate)
            if pull and pull.trusted and marks.read(pull.body, "pending"):  # an earlier run died
                self._finish(pull, decision)
        for draft in self.planner.to_open():
            self._open(draft)
        for needless in self.planner.needless():
            self._close(needless)

    def _open(self, draft: NewDraft) -> None:
        main = self.main
        committed, is_only_ours = self._commit(draft)
        main.work_branches.check_can_create(draft.branch.name)
        if not draft.branch.remote_tip and not self._push(committed, draft.decision):
            return
        self._check_branch_is_unused(committed)
        content = PullRequestContent(main.plan.release.repo, committed, main.committer.links)
        our_marks = [marks.mark("draft", committed.tip[:12])] if is_only_ours else []
        notes = _advice(draft, main.plan.release.branch, content)
        new_pull = main.new_pull(committed.plan, is_batch=False)
        parts = content.for_body("", trusted=True)._replace(notes=notes, marks=[*our_marks, _PENDING])
        body = pr_body.compose(content.with_quotes(new_pull.body), parts).body
        new_pull = replace(new_pull, body=body, draft=True)
        opened = main.github.open_pull(new_pull)
        if opened:
            main.outcome.opened.append(opened)
            main.outcome.drafts[draft.decision.candidate] = opened.number
        self._finish(opened or new_pull, draft.decision)

    def _commit(self, draft: NewDraft) -> tuple[CommittedBranch, bool]:
        """The draft's commits, and whether they are all ours. A branch that exists already is not changed."""
        release = self.main.plan.release
        state = draft.pick.state
        plan = BranchPlan(draft.branch, (draft.decision.because(Reason.APPLIES),), state)
        if draft.branch.remote_tip:
            commits = draft.branch.commits
        else:
            commits = tuple(self.main.committer.commit_steps(release.tip, state.steps))
        is_only_ours = [commit.tree for commit in commits] == [step.tree for step in state.steps]
        return CommittedBranch(plan, commits, commits, tuple(read_picks(commits))), is_only_ours

    def _push(self, committed: CommittedBranch, decision: Decision) -> bool:
        """False if the token may not push this change."""
        try:
            push_branch(self.main.git, committed)
        except PushRefused as error:
            if not error.changes_workflow:
                raise
            notice = f"{decision.candidate.name} gets no draft: {Reason.CHANGES_WORKFLOW.template}."
            self.main.outcome.notices.append(notice)
            return False
        return True

    def _check_branch_is_unused(self, committed: CommittedBranch) -> None:
        """Raise if another run's draft from this branch was opened and finished since the plan was made."""
        for pull in self.main.plan.release.pulls.read_ours_from(committed.plan.branch.name):
            if pull.state != "OPEN":
                if not committed.plan.branch.remote_tip:
                    take_back_push(self.main.git, committed, pull, self.main.outcome)
                raise PullRequestChanged(pull)

    def _finish(self, pull: Pull, decision: Decision) -> None:
        """Label and assign a new draft, and then remove its `pending` mark."""
        main = self.main
        metadata = main.metadata_rules.for_draft(decision.candidate.pull)
        metadata.apply(main.github, main.outcome, pull, [], after=0)
        latest = pulls.read_backport_pull(main.reader, pull.number) if pull.number else None
        if latest and marks.read(latest.body, "pending"):
            main.github.set_body(pull.number, pr_body.without_pending(latest.body), listed=False)

    def _close(self, draft: NeedlessDraft) -> None:
        """Close a draft and delete its branch, unless a person has worked on it."""
        main = self.main
        if draft.is_untouched:  # someone may have begun since the plan was made
            latest = pulls.read_backport_pull(main.reader, draft.pull.number)
            if not latest or latest.state != "OPEN":
                return
            draft = draft._replace(pull=replace(latest, trusted=True))
        pull = draft.pull
        why = self._why_needless(draft.decision)
        if not draft.is_untouched:
            notice = f"#{pull.number} is not needed: {why}. Someone has worked on it, so it stays open."
            main.outcome.notices.append(notice)
            return
        body = f"{pull.body}\n\nClosed by `backport`: {why}.\n\n{marks.mark('superseded')}"
        main.github.close_with_body(pull.number, body)
        try:
            main.git.delete_closed_branch(pull.head, pull.head_sha)
        except PushRefused as error:
            late = f"{pull.head} has commits that came after #{pull.number} was closed. They are kept."
            main.outcome.notices.append(late if error.branch_moved else error.message)

    def _why_needless(self, decision: Decision) -> str:
        if decision.status == "present":
            return "the release branch has the change"
        if decision.status == "skipped":
            return "the change is no longer wanted for this release"
        return "another pull request has the change"


def _advice(draft: NewDraft, branch: str, content: PullRequestContent) -> list[str]:
    """What conflicts, how to finish the draft, and what else might resolve it. These are notes too."""
    conflicts = [f"{markdown.code(each.path, WIDTH)} ({each.kind})" for each in draft.pick.conflicts]
    paths = terminal.short_list(conflicts)
    lines = [
        f"- This change conflicts with {markdown.code(branch)} in {paths}.",
        "- To finish it, edit the files on this branch: keep the right lines, and remove the conflict "
        "markers. Then mark the pull request ready for review.",
    ]
    if draft.pick.checklist:
        lines.append(
            "- Some conflicts have no markers. A new file at the top of the repository, whose name starts "
            "with `BACKPORT-CONFLICT`, lists them. Check those paths, and then delete that file."
        )
    if draft.decision.conflict:
        lines += _remedies(draft.decision.conflict, content)
    lines.append("- If you close this draft, no other is opened for the change.")
    return lines


def _remedies(details: ConflictDetails, content: PullRequestContent) -> list[str]:
    lines = []
    if details.whole_prerequisites:
        verdict = "Recommended: pick" if details.remedy == "prerequisites" else "It applies cleanly after"
        names = content.inert_names(details.whole_prerequisites.changes)
        lines.append(f"- {verdict} its prerequisites, which `--with-prerequisites` takes: {names}.")
    elif details.prerequisites or details.suspects:
        names = content.inert_names(details.prerequisites or details.suspects)
        lines.append(f"- These changes edited the conflicting lines: {names}.")
    if details.proposal:
        verdict = "Recommended: start from the" if details.remedy == "proposal" else "There is a"
        rules = markdown.code_list(dict.fromkeys(details.proposal.rules.values()))
        lines.append(
            f"- {verdict} proposal with {details.proposal.confidence} confidence, which "
            f"`resolve --use-proposal` shows: {rules}."
        )
    return lines
