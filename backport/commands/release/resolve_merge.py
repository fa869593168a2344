"""`resolve` and `continue` for the conflict of a forward merge."""

from dataclasses import asdict, replace
from pathlib import Path

from backport.commands.release.forward_merge import MergeRun, OpenMerge
from backport.commands.workspace.directions import Direction, named_directions
from backport.commands.workspace.load import Workspace
from backport.errors import Exit, NeedsPerson, UsageError
from backport.git.merge import paths_with_new_markers
from backport.model import CommitId
from backport.picking.publish.commits import with_trailers
from backport.picking.report import PickReport
from backport.picking.request import Request
from backport.picking.resolve.conflict_worktree import ConflictWorktree, how_resolved
from backport.picking.resolve.state import (
    MergeInProgress,
    ResolveReport,
    ResolveSession,
    following_flags,
    open_sessions,
    pinned_options,
    worktree_path,
)
from backport.text import marks


def open_merge(
    workspace: Workspace, into: str | None, request: Request, directory: Path | None
) -> tuple[ConflictWorktree, OpenMerge | None]:
    """The worktree of the merge. If it has yet to be created, also the conflict to open in it."""
    direction, *others = named_directions(workspace, into)
    if others:
        raise UsageError("A conflict belongs to one release.", "Give --release once.")
    origin = direction.origin
    name = f"the merge into {direction.into.branch}"
    for session in open_sessions(workspace.repo).values():
        if (session.name, session.branch) == (name, origin.branch):
            worktree = ConflictWorktree(workspace.repo, session)
            if worktree.files.exists:
                return worktree, None
            worktree.files.remove()
    run = MergeRun(direction, replace(request, rebuild=True))
    run.plan()
    if not run.open_merge:
        message = f"The merge of {origin.branch} into {direction.into.branch} has no conflict."
        raise UsageError(
            message, "For a pick, give the REF that conflicts. Otherwise run `backport forward`."
        )
    session = ResolveSession(
        path=str(worktree_path(workspace.repo, origin.branch, name, directory)),
        name=name,
        title=f"Merge {origin.branch} into {direction.into.branch}",
        branch=origin.branch,
        refs=[],
        options=asdict(pinned_options(workspace.options, workspace.repo, origin.release, origin.branch)),
        flags=following_flags(request),
        start=run.open_merge.ours,
        todo=[],
        conflicts={each.path: each.kind for each in run.open_merge.result.merge.conflicts},
        merge=_in_progress(direction, run.open_merge),
    )
    return ConflictWorktree(workspace.repo, session), run.open_merge


def show_conflict(worktree: ConflictWorktree, conflict: OpenMerge) -> None:
    worktree.open_merge(
        conflict.ours, conflict.theirs, conflict.result.merge, f"Merge branch '{conflict.name}'"
    )
    worktree.offer(conflict.proposal)


def continue_merge(
    workspace: Workspace, worktree: ConflictWorktree, request: Request
) -> ResolveReport | PickReport:
    """The worktree is removed only once the work branch has the person's result."""
    session = worktree.session
    assert session.merge
    [direction] = named_directions(workspace, session.merge["into"])
    run = MergeRun(direction, replace(request, refs=(), also_labels=False))
    run.plan(_commit(worktree, run, session.merge))
    if run.open_merge:
        session.merge = _in_progress(direction, run.open_merge)
        show_conflict(worktree, run.open_merge)
        notice = "The work branch moved meanwhile, and your resolution conflicts with its new commits."
        return ResolveReport("open", session, notices=[notice], exit_code=Exit.PERSON)
    report = run.publish()
    if not report.error and not report.blocked:
        worktree.files.remove()
    return PickReport([report], workspace.options, request, published=True)


def _in_progress(direction: Direction, conflict: OpenMerge) -> MergeInProgress:
    return {
        "into": direction.into.branch,
        "name": conflict.name,
        "commit": conflict.theirs,
        "settled": conflict.result.settled,
    }


def _commit(worktree: ConflictWorktree, run: MergeRun, merge: MergeInProgress) -> CommitId:
    """Commit the person's files. Commits that they made stay."""
    repo = worktree.repo
    session = worktree.session
    files = worktree.files
    tip = files.head()
    is_committed = repo.is_ancestor(merge["commit"], tip)
    if not repo.is_ancestor(session.head, tip) or not (is_committed or files.is_merging()):
        hint = "Start again after `backport abort --force`."
        raise NeedsPerson(f"The merge is no longer in progress in {session.path}.", hint)
    tree = worktree.resolved_tree()
    marked = paths_with_new_markers(repo, repo.tree_of(session.start), tree, repo.tree_of(merge["commit"]))
    if marked:
        raise NeedsPerson(
            f"Conflict markers are left in {', '.join(marked)}.", f"Edit them in {session.path}."
        )
    has_only_the_merge = repo.commit(tip).parents == (session.head, merge["commit"])
    if not is_committed or (
        has_only_the_merge and not marks.trailers(repo.commit(tip).message, marks.RESOLVED_TRAILER)
    ):
        how = how_resolved(session, tree)
        by_hand = (
            [f"{path}: {marks.BY_HAND}" for path in session.conflicts] if how == (marks.BY_HAND,) else how
        )
        message = run.message(merge["name"], merge["commit"], [*merge["settled"], *by_hand])
        if is_committed:
            message = with_trailers(repo.commit(tip).message, message.splitlines()[2:])
        tip = run.committer.commit(
            tree, session.head if is_committed else tip, message, merged=merge["commit"]
        ).sha
    elif tree != repo.tree_of(tip):
        tip = run.committer.commit(tree, tip, f"Adapt {session.name}\n").sha
    files.reset(tip)
    session.worked = True
    worktree.save()
    return tip
