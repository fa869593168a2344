"""Opens a conflict for a person to resolve, or returns to one that is open."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from backport.config.root import ConflictsConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.options import Options
from backport.picking.plan.decision import Candidate, Decision, Reason, ReleasePlan
from backport.picking.plan.select import Selector
from backport.picking.publish.commits import Committer
from backport.picking.request import Request
from backport.picking.resolve.conflict_worktree import ConflictWorktree
from backport.picking.resolve.lookup import covers
from backport.picking.resolve.state import ResolveSession, open_sessions


def find_open(
    repo: Repository, change: Candidate, branch: str, source_repo: str | None
) -> ResolveSession | None:
    """The session for this change and release branch. One whose worktree was deleted is cleared away."""
    for session in open_sessions(repo).values():
        if session.branch != branch or not covers(session, change, source_repo):
            continue
        files = ConflictWorktree(repo, session).files
        if files.exists:
            return session
        files.remove()
    return None


def new_session(
    plan: ReleasePlan,
    decision: Decision,
    selector: Selector,
    options: Options,
    request: Request,
    directory: Path | None,
    *,
    repositories: Sequence[str],
) -> ResolveSession:
    """The session for a planned conflict. `request.refs` are the change, and those to pick after it."""
    candidate = decision.candidate
    if decision.status != "conflict" or not decision.conflict:
        raise _no_conflict(decision)
    if decision.reason is Reason.MARKERS_MERGED:
        hint = f"Remove them in a pull request against {plan.release.branch}."
        raise UsageError(f"The conflict markers of {candidate.name} are merged already.", hint)
    if decision.reason is Reason.MARKERS_COPIED:
        message = f"The conflict markers of {candidate.name} are in #{decision.backport_pr}."
        raise UsageError(message, "Remove them on its branch.")
    release = plan.release
    repo = release.repo
    path = directory.absolute() if directory else _default_path(repo, release.branch, candidate.name)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} exists.", "Give --worktree a new directory.")
    # `continue` may run from anywhere, and days later: pin what the options mean now.
    pinned = dataclasses.replace(
        options,
        directory=repo.directory,
        config=absolute_config(options),
        branch=release.branch,
        releases=[release.name],
    )
    [numbered] = selector.with_numbers([candidate.summary()])
    return ResolveSession(
        path=str(path),
        name=candidate.name,
        title=candidate.title,
        branch=release.branch,
        refs=[_lasting_ref(candidate, request.refs[0]), *request.refs[1:]],
        options=dataclasses.asdict(pinned),
        flags=_following_flags(request),
        start=plan.branches[0].branch.tip,
        todo=list(decision.conflict.commits_to_pick),
        conflicts={conflict.path: conflict.kind for conflict in decision.conflict.conflicts},
        pr=numbered.pr,
        commits=sorted(candidate.all_commits),
        repositories=list(repositories),
    )


def start(
    worktree: ConflictWorktree, decision: Decision, committer: Committer, config: ConflictsConfig
) -> None:
    """Create the worktree of a new session, with the conflict open in it."""
    _ = committer.identity  # fail before anything is created, if git does not know the user
    worktree.create()
    worktree.advance(committer, config)
    worktree.offer(decision.conflict.proposal if decision.conflict else None)


def prepare_files(
    worktree: ConflictWorktree, config: ConflictsConfig, *, use_proposal: bool, regenerate: bool
) -> list[str]:
    """Apply the proposal and rebuild generated files, if asked to. Returns notices for the person."""
    notices = []
    if use_proposal:
        worktree.use_proposal()
        notices.append("The proposal is applied. Check it before you continue.")
    if regenerate:
        commands = worktree.regenerate(config)
        return notices + ([f"Ran `{command}`." for command in commands] or ["No generated file conflicts."])
    for path in worktree.files.unmerged_paths():
        command = config.command_for(path)
        if command:
            notices.append(f"{path} is generated: --regenerate runs `{command}`.")
    return notices


def absolute_config(options: Options) -> Path | None:
    return options.find(options.config).absolute() if options.config else None


def _following_flags(request: Request) -> dict[str, object]:
    """The options of the pick that ends the session."""
    flags: dict[str, object] = {"mode": request.mode, "no_push": request.no_push, "signoff": request.signoff}
    if request.verify or request.verify_command:
        flags.update(verify=request.verify, verify_command=request.verify_command)
    return flags


def _default_path(repo: Repository, branch: str, name: str) -> Path:
    """A directory inside `.git` that no other conflict uses. `release/1.2` and `release-1.2` look alike."""
    folder = re.sub(r"[^\w.]+", "-", f"{branch[:80]}-{name}")
    in_use = {Path(session.path) for session in open_sessions(repo).values()}
    path = repo.common_dir / "backport" / folder
    attempt = 1
    while path in in_use:
        attempt += 1
        path = path.with_name(f"{folder}_{attempt}")
    return path


def _lasting_ref(candidate: Candidate, typed: str) -> str:
    """A REF that will still name this change later, which a branch name or `HEAD~2` might not."""
    if candidate.pull:
        return str(candidate.pr)
    if len(candidate.commits) == 1:
        return candidate.summary().commit
    return typed


def _no_conflict(decision: Decision) -> UsageError:
    state = decision.status
    why = f" ({decision.explanation})" if decision.explanation else ""
    hint = "Use `backport pick` to pick it." if state == "clean" else "There is nothing to resolve."
    return UsageError(f"{decision.candidate.name} does not conflict: it is {state}{why}.", hint)
