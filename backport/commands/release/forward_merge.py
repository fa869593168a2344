"""One run of `forward --method merge`: find the work branch, merge into it, and publish it.

A merge with a conflict is not published. `resolve` opens it, and `continue` comes back here with its commit.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport.changelog.shipped import ShippedVersions
from backport.commands.release.prepared import find_preparations
from backport.commands.workspace import wiring
from backport.commands.workspace.directions import Direction
from backport.commands.workspace.load_release import load_release
from backport.conflicts.advisor import ConflictAdvisor
from backport.errors import BackportError, NeedsPerson, UsageError
from backport.git.commits import trial_commit
from backport.git.tree_builder import FailedPick, TreeState
from backport.git.writer import GitWriter
from backport.github import rules
from backport.model import CommitId, MergedPath, Proposal, TreeId, Verification
from backport.picking.plan.branch_planner import why_no_new_picks
from backport.picking.plan.decision import ReleasePlan
from backport.picking.publish.commits import Committer
from backport.picking.publish.merge import MergeBranches, keep_locally, publish_merge
from backport.picking.publish.publication import PublishOutcome
from backport.picking.publish.publisher import delete_merged_branches
from backport.picking.report import Forward, ReleaseReport
from backport.picking.request import Request
from backport.recorder import WriteRecorder
from backport.shipping.forward import ForwardMerge, ReleaseToMerge, merge_plainly, merge_release
from backport.text import marks, terminal
from backport.versions import line_numbers


class OpenMerge(NamedTuple):
    """A merge of the branch `name`, at `theirs`, into the commit `ours`. It has conflicts."""

    name: str
    ours: CommitId
    theirs: CommitId
    result: ForwardMerge
    proposal: Proposal | None


class MergeRun:
    """`plan` writes only objects. It must come before `publish`."""

    def __init__(self, direction: Direction, request: Request) -> None:
        self._direction = direction
        self._request = request
        self._workspace = workspace = direction.swapped
        self._repo = workspace.repo
        self._target = load_release(workspace, direction.into)
        commands = wiring.make_project_commands(workspace, direction.into, request)
        self.job = wiring.make_job(workspace, self._target, request, commands)
        self._pushes = bool(workspace.connection) and not request.no_push
        self._branches = MergeBranches(self._target, direction.origin.branch, workspace.push_remote)
        self._squashed = self._branches.squashed()
        self._branch = self._branches.current(self._squashed)
        self._tip = self._branch.tip
        self._paths: list[MergedPath] = []
        self._notices: list[str] = []
        self.open_merge: OpenMerge | None = None

    def plan(self, resolution: CommitId | None = None) -> None:
        """Merge, up to the first conflict. A person's `resolution` is published before anything is added."""
        origin, into = self._direction.origin, self._direction.into
        if resolution:
            return self._take_resolution(resolution)
        is_new = not any(self._repo.is_ancestor(origin.tip, sha) for sha in (self._tip, *self._squashed))
        if (is_new or self._branch.pull) and not self._may_write():
            return None
        if not self._repo.is_ancestor(into.tip, self._tip):
            update = merge_plainly(self._repo, self._tip, into.tip)
            if is_new or not update.merge.clean:
                self._add(into.branch, into.tip, update)
        if self._branch.pull and not self.open_merge:
            self._take_out_what_was_marked_since()
        if is_new and not self.open_merge:
            self._add(origin.branch, origin.tip, merge_release(self._release_to_merge(), self._tip))
        return None

    def publish(self) -> ReleaseReport:
        workspace = self._workspace
        recorder = WriteRecorder(dry_run=workspace.options.dry_run)
        outcome = PublishOutcome(notices=self._notices)
        verification = None if self.open_merge else self._verify()
        error = None
        try:
            if not self.open_merge and (not verification or verification.state == "passed"):
                self._write(recorder, outcome)
        except BackportError as failure:
            error = failure
        return replace(self._report(outcome), writes=recorder.writes, verification=verification, error=error)

    def _may_write(self) -> bool:
        """Raises if GitHub would not take a merge commit."""
        into = self._direction.into.branch
        connection = self._workspace.connection
        if connection and (ban := rules.why_no_merge_commit(connection.github, into, self._branch.name)):
            raise UsageError(f"A merge commit cannot go into {into}: {ban}.", "Use --method pick.")
        declined = None if self._branch.pull or self._request.rebuild else self._branches.declined()
        obstacle = why_no_new_picks(self._branch.pull, self._target.labels.freeze)
        if declined:
            self._notices.append(f"#{declined.number} was closed. --rebuild opens this merge again.")
        elif obstacle:
            self._notices.append(f"Nothing is added: {obstacle.text}.")
        return not declined and not obstacle

    def _take_resolution(self, resolution: CommitId) -> None:
        """The work branch may have moved meanwhile."""
        old_tip, self._tip = self._tip, resolution
        if self._repo.is_ancestor(resolution, old_tip):
            self._tip = old_tip
        elif self._branch.pull and not self._repo.is_ancestor(old_tip, resolution):
            self._add(self._branch.name, old_tip, merge_plainly(self._repo, resolution, old_tip))
        elif old_tip != self._target.tip and not self._repo.is_ancestor(old_tip, resolution):
            hint = "Delete or rename that branch, and run `backport continue` again."
            raise NeedsPerson(f"{self._branch.name} has another merge, with no pull request.", hint)

    def _take_out_what_was_marked_since(self) -> None:
        """Revert what the open PR has, and what has become release-only. Nothing is left of the others."""
        work = self._direction.own_work
        source = self._target.source
        for commit in self._repo.log(self._tip, exclude=[self._target.tip, *self._squashed], merges=False):
            if commit.sha not in source.commits or not work.is_release_only(commit.sha):
                continue
            name = source.change(commit.sha).name
            reverted = self.job.picker.merger.revert(self._tree, commit)
            if not reverted.clean:
                self._notices.append(
                    f"{name} is release-only. Check that {self._branch.name} has none of it."
                )
            elif reverted.tree != self._tree:
                message = self._with_trailers(f"Keep {name} on the release", [])
                self._tip = self.committer.commit(reverted.tree, self._tip, message).sha

    def _release_to_merge(self) -> ReleaseToMerge:
        direction = self._direction
        release = direction.release
        prepared = find_preparations(release, self._workspace.remote, self._tip, release.tip)
        return ReleaseToMerge(
            work=direction.own_work,
            config=self._workspace.config,
            tags=direction.tags,
            versions=direction.versions,
            squashed=self._squashed,
            preparations=[each.commit.sha for each in prepared],
        )

    def _add(self, name: str, theirs: CommitId, result: ForwardMerge) -> None:
        """Commit a merge, with its proposal if that is accepted. Otherwise it is left open."""
        self._paths += result.paths
        settled = result.settled
        tree = result.merge.tree
        if not result.merge.clean:
            proposal = self._propose(result)
            if not proposal or self._request.accept_proposals not in ("all", proposal.confidence):
                self.open_merge = OpenMerge(name, self._tip, theirs, result, proposal)
                return
            tree = proposal.tree
            settled += marks.proposal_resolutions(proposal.rules, proposal.confidence)
            self._paths = [
                replace(each, rule=each.rule or _by_proposal(proposal, each)) for each in self._paths
            ]
        message = self.message(name, theirs, settled)
        self._tip = self.committer.commit(tree, self._tip, message, merged=theirs).sha

    def message(self, name: str, theirs: CommitId, settled: Sequence[str]) -> str:
        """The message of the commit that merges the branch `name`."""
        trailers = [f"{marks.RESOLVED_TRAILER}: {terminal.text(each)}" for each in settled]
        is_release = name == self._direction.origin.branch
        trailers += [f"{marks.FORWARD_TRAILER}: {theirs}"] if is_release else []
        into = self._direction.into.branch if is_release else self._branch.name
        return self._with_trailers(f"Merge branch '{name}' into {into}", trailers)

    def _with_trailers(self, subject: str, trailers: Sequence[str]) -> str:
        signoff = self._request.signoff or self._workspace.config.signoff
        return wiring.own_message(self.committer, subject, trailers, signoff=signoff)

    def _propose(self, result: ForwardMerge) -> Proposal | None:
        """The merge, as the pick of one commit that has all of the release's side."""
        base = trial_commit(
            self._repo, result.trees.base, self._target.source.branch_point or self._target.tip
        )
        commit = trial_commit(self._repo, result.trees.release, base.sha)
        versions = [tag.version for tag in self._direction.tags]
        shipped = ShippedVersions(lambda: versions, line_numbers(self._target.line))
        advisor = ConflictAdvisor(
            self._target.source, lambda shas: (), self._workspace.config.conflicts, dict, shipped
        )
        return advisor.propose(FailedPick(commit, TreeState.at(result.trees.target), result.merge))

    def _verify(self) -> Verification | None:
        build = self.job.commands.build
        if not build or self._tip in (self._target.tip, self._branch.remote_tip):
            return None
        if build.passes_from_scratch(self._tree) or not build.fails_again(self._tree):
            return Verification("passed", build.runs)
        output = build.result(self._tree).output
        has_good_base = build.passes_from_scratch(self._repo.tree_of(self._target.tip))
        self._notices.append(
            "The merge is not published, because the verify command fails. To repair it, "
            "run this with --no-push in place of --verify, commit on that branch, and run this again."
        )
        return Verification("failed" if has_good_base else "base-failed", build.runs, output)

    def _write(self, recorder: WriteRecorder, outcome: PublishOutcome) -> None:
        workspace = self._workspace
        has_merge = self._tip != self._target.tip
        if not self._pushes:
            if has_merge:
                git = GitWriter(self._repo, workspace.push_remote, recorder)
                keep_locally(git, self._target, self._branch, self._tip)
            return
        plan = ReleasePlan(self._target, batch=True, branches=(), decisions=())
        publication = wiring.make_publication(workspace, self.job, plan, recorder, outcome)
        if has_merge:
            publish_merge(publication, self._branch, self._tip)
            wiring.turn_on_auto_merge(workspace, recorder, outcome)
        delete_merged_branches(publication, self._branches.merged_pulls())

    def _report(self, outcome: PublishOutcome) -> ReleaseReport:
        direction = self._direction
        proposal = self.open_merge.proposal if self.open_merge else None
        return ReleaseReport(
            release=direction.origin.release,
            branch=direction.origin.branch,
            base=self._target.tip,
            tree=None if self.open_merge else self._tree,
            work_branch=None if self._tip == self._target.tip else self._branch.name,
            pull_requests=[*filter(None, [self._branch.pull]), *outcome.opened],
            notices=outcome.notices,
            forward=Forward(direction.into.branch, "merge", self._paths, proposal),
        )

    @property
    def _tree(self) -> TreeId:
        return self._repo.tree_of(self._tip)

    @cached_property
    def committer(self) -> Committer:
        return wiring.make_committer(self._workspace, self._target)


def _by_proposal(proposal: Proposal, path: MergedPath) -> str:
    return f"by proposal: {proposal.rules.get(path.path, '')}"
