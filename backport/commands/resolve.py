"""`backport resolve`, `continue`, `skip` and `abort`."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backport.conflicts.session.state import ResolveSession, find_sitting, open_sittings
from backport.conflicts.session.worktree import Worktree
from backport.errors import Exit, NeedsPerson, UsageError
from backport.git import Repository
from backport.model import Item, Json, Proposal
from backport.options import Options
from backport.picking.commits import Committer
from backport.picking.infer import infer_release
from backport.picking.job import Job
from backport.picking.report import PickReport
from backport.picking.request import Request
from backport.picking.resolution import ResolutionConflicts
from backport.picking.run import run
from backport.releases.release import Release
from backport.releases.targets import Target, find_targets
from backport.workspace.session import Workspace


@dataclass
class ResolveReport:
    """`state` is `open`, `aborted`, or with --dry-run, `planned`."""

    state: str
    sitting: ResolveSession
    item: Item | None = None
    notices: list[str] = field(default_factory=list)
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {
            "state": self.state,
            "worktree": self.sitting.path,
            "branch": self.sitting.branch,
            "conflicts": [{"path": path, "kind": kind} for path, kind in self.sitting.conflicts.items()],
            "item": self.item and self.item.to_json(),
            "notices": self.notices,
        }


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
    request = request or Request()
    with Workspace(_from_the_clone(options)) as workspace:
        infer_release(workspace, refs[:1])
        target, *others = find_targets(workspace)
        if others:
            raise UsageError("A conflict belongs to one release.", "Give --release once.")
        job = Job(workspace, target, dataclasses.replace(request, refs=refs[:1])).plan()
        if len(named := [item for item in job.report.items if item.named]) != 1:
            raise UsageError(f"{refs[0]} is several changes.", "Name the one that conflicts.")
        [item] = named
        known = (
            s
            for s in open_sittings(workspace.repo).values()
            if (s.name, s.branch) == (item.name, target.branch)
        )
        if (sitting := next(known, None)) and not Worktree(workspace.repo, sitting).exists:
            Worktree(workspace.repo, sitting).remove()
            sitting = None
        report = ResolveReport("open", sitting or _new_sitting(job, item, refs, request, directory), item)
        if options.dry_run:
            return dataclasses.replace(report, state="planned")
        worktree = Worktree(workspace.repo, report.sitting)
        if not sitting:
            committer = Committer(job.release, signoff=request.signoff)
            committer.identity  # noqa: B018 (fail now, if git does not know the user)
            worktree.create()
            worktree.advance(committer, workspace.config.conflicts)
            _offer(worktree, item.proposal)
        if use_proposal:
            worktree.use_proposal()
            report.notices.append("The proposal is applied. Check it before you continue.")
        if regenerate:
            ran = worktree.regenerate(workspace.config.conflicts)
            report.notices += [f"Ran `{command}`." for command in ran] or ["No generated file conflicts."]
        else:
            commands = {path: workspace.config.conflicts.command_for(path) for path in worktree.unmerged()}
            report.notices += [
                f"{path} is generated: --regenerate runs `{run}`." for path, run in commands.items() if run
            ]
        return report


def _from_the_clone(options: Options) -> Options:
    """A conflict's worktree has the release's config, if any, and will go: work from the clone instead."""
    with Repository(options.directory) as repo:
        if not (inside := open_sittings(repo).get(repo.git_dir)):
            return options
    config = options.config and options.find(options.config).absolute()
    return dataclasses.replace(options, directory=inside.restored_options().directory, config=config)


def _new_sitting(
    job: Job, item: Item, refs: Sequence[str], request: Request, directory: Path | None
) -> ResolveSession:
    if item.status != "conflict":
        hint = "`backport pick` takes it." if item.status == "clean" else "There is nothing to resolve."
        raise UsageError(
            f"{item.name} does not conflict: it is {item.status}{f' ({item.reason})' * bool(item.reason)}.",
            hint,
        )
    plan, repo, options = job.plans[0], job.repo, job.workspace.options
    folder = re.sub(r"[^\w.]+", "-", f"{job.release.branch[:80]}-{item.name}")
    path = directory.absolute() if directory else repo.common_dir / "backport" / folder
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} exists.", "Give --worktree a new directory.")
    place: Json = {
        "directory": repo.directory,
        "config": options.config and options.find(options.config).absolute(),
    }
    place |= {"branch": job.release.branch, "releases": [job.release.name]}
    return ResolveSession(
        path=str(path),
        name=item.name,
        title=item.title,
        branch=job.release.branch,
        refs=[
            str(item.pr) if item.pull else item.commit or "" if len(item.commits) == 1 else refs[0],
            *refs[1:],
        ],
        options=dataclasses.asdict(options) | place,
        flags={"mode": request.mode, "no_push": request.no_push, "signoff": request.signoff},
        start=plan.lane.tip,
        todo=plan.engine.lacking(item) if item.stuck_at in item.commits else [item.stuck_at or ""],
        conflicts={conflict.path: conflict.kind for conflict in item.conflicts},
    )


def _offer(worktree: Worktree, proposal: Proposal | None) -> None:
    worktree.sitting.proposal = dataclasses.asdict(proposal) if proposal else None
    worktree.save()


def _find(options: Options, ref: str | None) -> tuple[ResolveSession, Options]:
    """The open conflict, with the options of its `resolve` wherever none are given now."""
    with Repository(options.directory) as repo:
        sitting = find_sitting(repo, ref, options)
    keys = ("dry_run", "offline", "source", "source_repo", "repo", "remote", "config")
    given = {key: value for key in keys if (value := getattr(options, key))}
    return sitting, dataclasses.replace(sitting.restored_options(), **given)


def continue_(options: Options, ref: str | None = None) -> ResolveReport | PickReport:
    """Commit the resolution, pick what was blocked behind it, and update the pull request."""
    sitting, options = _find(options, ref)
    with Workspace(options) as workspace:
        worktree, [target] = Worktree(workspace.repo, sitting), find_targets(workspace)
        if not worktree.exists:
            raise UsageError(
                f"The worktree {sitting.path} is gone.", "Run `backport abort`, and start again."
            )
        committer = Committer(Release(workspace, target), signoff=sitting.flags["signoff"])
        if options.dry_run:
            return ResolveReport(
                "planned", sitting, notices=["Would commit the resolution, and update the work branch."]
            )
        worktree.conclude(committer)
        notices = []
        while not (stuck := worktree.advance(committer, workspace.config.conflicts)):
            try:
                return _hand_over(workspace, worktree)
            except ResolutionConflicts as moved:
                if moved.tip == sitting.start:
                    raise
                worktree.move_to(moved.tip)
                notices = [
                    "The work branch moved meanwhile, and your resolution conflicts with what it gained."
                ]
        if not sitting.copying:
            advisor = Job(
                workspace, Target(target.release, target.branch, target.tip), Request()
            ).planner.advisor
            _offer(worktree, advisor.propose(stuck.onto, stuck.commit.sha, stuck.merge))
        notices = notices or [f"Its next commit conflicts too: {stuck.commit.subject}"]
        return ResolveReport("open", sitting, notices=notices, exit_code=Exit.PERSON)


def _hand_over(workspace: Workspace, worktree: Worktree) -> PickReport:
    """The worktree goes only once the work branch has the person's result."""
    sitting, commits = worktree.sitting, worktree.commits()
    if workspace.repo.commit(worktree.head).tree == workspace.repo.commit(sitting.start).tree:
        raise NeedsPerson(
            f"The resolution leaves nothing of {sitting.name}.", "Leave it out with `backport skip --force`."
        )
    request = Request(
        refs=sitting.refs, resolution=commits, also_labels=bool(workspace.github), **sitting.flags
    )
    report = run(workspace, request, publish=True)
    if not report.releases[0].error:
        worktree.remove()
    return report


def skip(options: Options, ref: str | None = None, *, force: bool = False) -> PickReport:
    """Leave the change out for good, and pick the rest."""
    sitting, options = _find(options, ref)
    with Workspace(options) as workspace:
        worktree = _expendable(workspace.repo, sitting, force, "skip")
        request = Request(
            drops=sitting.refs[:1], refs=sitting.refs[1:], also_labels=bool(workspace.github), **sitting.flags
        )
        report = run(workspace, request, publish=True)
        if not options.dry_run and not report.releases[0].error:
            worktree.remove()
        return report


def abort(options: Options, ref: str | None = None, *, force: bool = False) -> ResolveReport:
    """Remove the worktree, and change nothing else."""
    sitting, options = _find(options, ref)
    with Repository(options.directory) as repo:
        worktree = _expendable(repo, sitting, force, "abort")
        if options.dry_run:
            return ResolveReport("planned", sitting, notices=[f"Would remove {sitting.path}."])
        worktree.remove()
    return ResolveReport("aborted", sitting)


def _expendable(repo: Repository, sitting: ResolveSession, force: bool, command: str) -> Worktree:
    worktree = Worktree(repo, sitting)
    if not force and worktree.has_work:
        hint = f"`backport continue` takes it. `backport {command} --force` throws it away."
        raise NeedsPerson(f"{sitting.path} holds work of yours.", hint)
    return worktree
