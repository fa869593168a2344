"""`backport resolve`, `continue`, `skip` and `abort`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from backport.commands.release.keep_current import keep_changelog_current
from backport.commands.release.resolve_merge import continue_merge, open_merge, show_conflict
from backport.commands.workspace import wiring
from backport.commands.workspace.directions import swap_for_own_change
from backport.commands.workspace.find_targets import find_targets, infer_release
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import load_release
from backport.commands.workspace.run_picks import load_job, run
from backport.errors import Exit, NeedsPerson, UsageError
from backport.git import Repository
from backport.model import CommitId, Item
from backport.options import Options
from backport.picking.plan.branch_planner import ResolutionConflicts
from backport.picking.plan.planner import make_plan
from backport.picking.report import PickReport, to_item
from backport.picking.request import Request, check_commands
from backport.picking.resolve.conflict_worktree import ConflictWorktree, commit_resolution
from backport.picking.resolve.lookup import find_open, find_session
from backport.picking.resolve.state import (
    ResolveReport,
    ResolveSession,
    absolute_config,
    new_session,
    open_sessions,
)
from backport.recorder import WriteRecorder

# The options that `continue`, `skip` and `abort` may give in place of those of the `resolve`.
_OVERRIDABLE = ("dry_run", "offline", "source", "source_repo", "repo", "remote", "config")

Choice = Literal["proposal", "prerequisites", "by-hand", "later"]


def resolve(
    options: Options,
    refs: Sequence[str],
    request: Request | None = None,
    *,
    directory: Path | None = None,
    use_proposal: bool = False,
    regenerate: bool = False,
) -> ResolveReport:
    """Open the conflict of the first REF, or return to it. The other REFs are picked after it."""
    request = replace(request or Request(), refs=refs[:1])
    with open_workspace(_from_the_clone(options)) as workspace:
        workspace = infer_release(swap_for_own_change(workspace, refs[0], needs_round=False), refs[:1])
        target, *others = find_targets(workspace)
        if others:
            raise UsageError("A conflict belongs to one release.", "Give --release once.")
        # The build waits for `continue`, since there is nothing to verify yet.
        commands = wiring.make_project_commands(workspace, target, request)._replace(build=None)
        job = load_job(workspace, target, request, commands)
        plan = make_plan(job, {})
        named = [decision for decision in plan.decisions if decision.candidate.named]
        if len(named) != 1:
            raise UsageError(f"{refs[0]} names several changes.", "Name the one that conflicts.")
        [decision] = named
        existing = find_open(workspace.repo, decision.candidate, target.branch, options.source_repo)
        session = existing or new_session(job, plan, decision, workspace.options, refs, directory)

        worktree = ConflictWorktree(workspace.repo, session)

        def create() -> None:
            committer = wiring.make_committer(workspace, plan.release, signoff=request.signoff)
            proposal = decision.conflict.proposal if decision.conflict else None
            worktree.create(committer, workspace.config.conflicts, job.advisor.guard(), proposal)

        report = _open(workspace, worktree, None if existing else create, use_proposal, regenerate)
        return replace(report, item=to_item(decision))


def resolve_merge(
    options: Options,
    into: str | None,
    request: Request | None = None,
    *,
    directory: Path | None = None,
    use_proposal: bool = False,
    regenerate: bool = False,
) -> ResolveReport:
    """Open the conflicts of `forward --method merge`, or return to them."""
    with open_workspace(_from_the_clone(options)) as workspace:
        worktree, conflict = open_merge(workspace, into, request or Request(), directory)

        create = partial(show_conflict, worktree, conflict) if conflict else None
        return _open(workspace, worktree, create, use_proposal, regenerate)


def _open(
    workspace: Workspace,
    worktree: ConflictWorktree,
    create: Callable[[], None] | None,
    use_proposal: bool,
    regenerate: bool,
) -> ResolveReport:
    """Create the worktree if it is new, and put in the proposal and the generated files, as asked."""

    def write() -> ResolveReport:
        if create:
            create()
        notices = []
        if use_proposal:
            worktree.use_proposal()
            notices.append("The proposal is applied. Check it before you continue.")
        config = workspace.config.conflicts
        notices += worktree.regenerate(config) if regenerate else worktree.generator_hints(config)
        return ResolveReport("open", worktree.session, notices=notices)

    report = WriteRecorder(dry_run=workspace.options.dry_run).write_unlisted(write)
    return report or ResolveReport("planned", worktree.session)


def continue_(
    options: Options, ref: str | None = None, *, verify: bool = False, verify_command: str | None = None
) -> ResolveReport | PickReport:
    """Commit the resolution, pick what was blocked behind it, and update the pull request."""
    session, options = _find(options, ref)
    with open_workspace(options) as workspace:
        worktree = ConflictWorktree(workspace.repo, session)
        if not worktree.files.exists:
            raise UsageError(
                f"The worktree {session.path} is gone.", "Run `backport abort`, and start again."
            )
        request = _following_pick(workspace, session)
        if verify or verify_command is not None:  # in place of those that `resolve` was given
            request = replace(request, verify=verify, verify_command=verify_command)
        check_commands(workspace.config, request)
        recorder = WriteRecorder(dry_run=options.dry_run)
        finish = continue_merge if session.merge else _continue
        report = recorder.write_unlisted(lambda: finish(workspace, worktree, request))
        notice = "Would commit the resolution, and update the work branch."
        return report or ResolveReport("planned", session, notices=[notice])


def skip(options: Options, ref: str | None = None, *, force: bool = False) -> PickReport:
    """Leave the change out for good, and pick the rest."""
    session, options = _find(options, ref)
    if session.merge:
        raise UsageError("A merge cannot skip a change.", "Keep the target's lines, or run `backport abort`.")
    with open_workspace(options) as workspace:
        worktree = _disposable_worktree(workspace.repo, session, "skip", force=force)
        request = replace(_following_pick(workspace, session), drops=session.refs[:1], refs=session.refs[1:])
        report = run(workspace, request, publish=True, finish=keep_changelog_current)
        if not report.releases[0].error:
            WriteRecorder(dry_run=options.dry_run).write_unlisted(worktree.files.remove)
        return report


def abort(options: Options, ref: str | None = None, *, force: bool = False) -> ResolveReport:
    """Remove the worktree, and change nothing else."""
    session, options = _find(options, ref)
    with Repository(options.directory) as repo:
        worktree = _disposable_worktree(repo, session, "abort", force=force)

        def remove() -> ResolveReport:
            worktree.files.remove()
            return ResolveReport("aborted", session)

        report = WriteRecorder(dry_run=options.dry_run).write_unlisted(remove)
        return report or ResolveReport("planned", session, notices=[f"Would remove {session.path}."])


def _continue(
    workspace: Workspace, worktree: ConflictWorktree, request: Request
) -> ResolveReport | PickReport:
    """Go on until the work branch has the result, or there is another conflict for the person."""
    session = worktree.session
    [target] = find_targets(workspace)
    release = load_release(workspace, target)
    committer = wiring.make_committer(workspace, release, signoff=session.flags["signoff"])
    commit_resolution(worktree, committer)
    notice = None
    advisor = wiring.make_advisor(workspace, release)
    while not (failure := worktree.advance(committer, workspace.config.conflicts, advisor.guard())):
        try:
            return _publish_resolution(workspace, worktree, request)
        except ResolutionConflicts as moved:
            if moved.tip == session.start:
                raise
            worktree.move_to(moved.tip)
            notice = "The work branch moved meanwhile, and your resolution conflicts with its new commits."
    if not session.copying:
        worktree.offer(advisor.propose(failure))
    notice = notice or f"Its next commit conflicts too: {failure.commit.subject}"
    return ResolveReport("open", session, notices=[notice], exit_code=Exit.PERSON)


def _publish_resolution(workspace: Workspace, worktree: ConflictWorktree, request: Request) -> PickReport:
    """The worktree is removed only once the work branch has the person's result."""
    session = worktree.session
    if workspace.repo.tree_of(worktree.files.head()) == workspace.repo.tree_of(session.start):
        hint = "Leave it out with `backport skip --force`."
        raise NeedsPerson(f"With this resolution, the pick of {session.name} is empty.", hint)
    report = run(
        workspace,
        replace(request, resolution=worktree.commits()),
        publish=True,
        finish=keep_changelog_current,
    )
    if not report.releases[0].error:
        worktree.files.remove()
    return report


def _following_pick(workspace: Workspace, session: ResolveSession) -> Request:
    """The pick that ends a session. Online it also takes the labelled PRs, which may have been blocked."""
    return Request(refs=session.refs, also_labels=workspace.connection is not None, **session.flags)


def _from_the_clone(options: Options) -> Options:
    """When run inside a conflict's worktree, work from its clone: the worktree has the wrong config."""
    with Repository(options.directory) as repo:
        inside = open_sessions(repo).get(repo.git_dir)
    if not inside:
        return options
    return replace(options, directory=inside.restored_options().directory, config=absolute_config(options))


def _find(options: Options, ref: str | None) -> tuple[ResolveSession, Options]:
    """The open conflict, and the options of its `resolve` wherever none are given now."""
    with Repository(options.directory) as repo:
        session = find_session(repo, ref, options)
    given = {key: getattr(options, key) for key in _OVERRIDABLE if getattr(options, key)}
    return session, replace(session.restored_options(), **given)


def _disposable_worktree(
    repo: Repository, session: ResolveSession, command: str, *, force: bool
) -> ConflictWorktree:
    """The session's worktree. Raises if removing it would lose work, unless that is forced."""
    worktree = ConflictWorktree(repo, session)
    if not force and worktree.has_work():
        hint = f"Use `backport continue` to keep them, or `backport {command} --force` to discard them."
        raise NeedsPerson(f"{session.path} contains changes that you made.", hint)
    return worktree


# `resolve --interactive` asks about each conflict in turn, then carries out the answers.


class ConflictView(NamedTuple):
    """A conflict, with the diffs that help to decide about it. The proposal's is in the item."""

    item: Item
    diff: str  # of the change itself
    prerequisites_diff: str


class Dialog(Protocol):
    """The person who decides. A method may raise to stop with nothing written."""

    def choose(self, conflict: ConflictView) -> Choice:
        """What to do about one conflict."""

    def confirm(self, to_pick: Sequence[Item]) -> None:
        """Called before these changes are picked and published."""

    def show(self, picked: PickReport) -> None:
        """Called with what became of the other changes, before a conflict is opened."""


def walk_through_conflicts(options: Options, request: Request, dialog: Dialog) -> PickReport | ResolveReport:
    """Pick with the chosen remedies. The first conflict that is chosen for `by-hand` is opened afterwards."""
    with open_workspace(options) as workspace:
        if request.refs:
            workspace = infer_release(workspace, request.refs[:1])
        request, report, by_hand = _ask_about_each(workspace, request, dialog)
        to_pick = [item for item in report.releases[0].items if item.status == "clean"]
        if to_pick:
            dialog.confirm(to_pick)
            report = run(workspace, request, publish=True, finish=keep_changelog_current)
    if not by_hand or report.releases[0].error:
        return report
    if to_pick:
        dialog.show(report)
    return resolve(options, [by_hand], replace(request, prerequisites_for=(), proposal_for=()))


def _ask_about_each(
    workspace: Workspace, request: Request, dialog: Dialog
) -> tuple[Request, PickReport, str | None]:
    """Plan again after each remedy, since it may resolve or change the conflicts that follow."""
    asked: set[CommitId | None] = set()
    by_hand = None
    report = _plan_with_diffs(workspace, request)
    while item := _next_conflict(report, asked):
        asked.add(item.commit)
        prerequisites = item.prerequisites.commits if item.prerequisites else ()
        view = ConflictView(
            item, workspace.repo.diff_of_commits(item.commits), workspace.repo.diff_of_commits(prerequisites)
        )
        choice = dialog.choose(view)
        if choice == "proposal":
            request = replace(request, proposal_for=[*request.proposal_for, item.ref])
        elif choice == "prerequisites":
            request = replace(request, prerequisites_for=[*request.prerequisites_for, item.ref])
        else:
            if choice == "by-hand":
                by_hand = by_hand or item.ref
            continue
        report = _plan_with_diffs(workspace, request)
    return request, report, by_hand


def _plan_with_diffs(workspace: Workspace, request: Request) -> PickReport:
    report = run(workspace, replace(request, diff=True), publish=False, tries_remedies=False)
    if len(report.releases) != 1:
        raise UsageError("Conflicts are resolved for one release at a time.", "Give --release once.")
    return report


def _next_conflict(report: PickReport, asked: set[CommitId | None]) -> Item | None:
    for item in report.releases[0].items:
        if item.status == "conflict" and item.remedy != "blocked" and item.commit not in asked:
            return item
    return None
