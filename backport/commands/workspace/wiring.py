"""Builds the tools for planning and publishing from a workspace. This is where online and offline part ways.

What only some config needs is imported when it is used, so that a plain `pick` starts fast.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from backport.changelog.shipped import ShippedVersions
from backport.ci.bots import first_triggers
from backport.commands.workspace.connection import slug_of
from backport.commands.workspace.find_targets import find_forward_port_labels
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import existing_labels, load_release, new_label, tag_family
from backport.conflicts.advisor import ConflictAdvisor
from backport.git.commits import signing_is_on
from backport.git.refs import Branch
from backport.git.writer import GitWriter
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import NO_COMMIT, CommitId
from backport.picking.plan.decision import ReleasePlan
from backport.picking.plan.job import PickJob, ProjectCommands
from backport.picking.plan.select import GitHubSelector, Selector
from backport.picking.publish.commits import Committer, UpstreamLinks
from backport.picking.publish.publication import Publication, PublishOutcome
from backport.picking.request import Request, resolver_command, verify_command
from backport.picking.work_branch import OfflineWorkBranches, WorkBranches
from backport.recorder import WriteRecorder
from backport.versions import line_numbers

if TYPE_CHECKING:
    from backport.ci.poller import CiPoller
    from backport.ci.request import CiRequest
    from backport.git.worktree import CommandWorktree
    from backport.picking.build_record import BuildRecord


def make_selector(workspace: Workspace, release: Release) -> Selector:
    source_name = workspace.source.name
    remote = workspace.source_remote
    if not workspace.connection:
        # Offline, nothing says which remote a REF's repository is, so that of any remote will do.
        slugs = [workspace.project.upstream or workspace.project.slug, *map(slug_of, workspace.remote_urls)]
        return Selector(release.source, source_name, remote.address.tracking, list(filter(None, slugs)))
    github = workspace.connection.source_github
    # After a rename, the options or the remote's URL may still have the old name.
    slugs = [github.slug, workspace.project.upstream or slug_of(remote.address.url)]
    return GitHubSelector(release, source_name, github, remote, list(filter(None, slugs)))


def make_work_branches(workspace: Workspace, release: Release) -> WorkBranches:
    kind = WorkBranches if workspace.connection else OfflineWorkBranches
    return kind(release, workspace.push_remote, workspace.naming, workspace.source.name)


def make_advisor(
    workspace: Workspace, release: Release, resolved_pulls: Callable[[], dict[str, CommitId]] = dict
) -> ConflictAdvisor:
    """`resolved_pulls` gives further tips, by name, among whose commits a resolution may be found."""

    def tagged_versions() -> list[str]:
        return [tag.version for tag in tag_family(workspace, release.name, release.tip).tags]

    def fetch_other_branches() -> dict[str, CommitId]:
        return workspace.release_branches.fetch_neighbours(release.branch) | resolved_pulls()

    return ConflictAdvisor(
        release.source,
        release.presence.find_present,
        workspace.config.conflicts,
        fetch_other_branches,
        ShippedVersions(tagged_versions, line_numbers(release.line)),
    )


def make_project_commands(
    workspace: Workspace, target: Target, request: Request, record: BuildRecord | None = None
) -> ProjectCommands:
    branch = Branch(target.branch or "", target.tip or NO_COMMIT)
    timeout = workspace.config.verify.timeout_minutes * 60

    verify = verify_command(workspace.config, request)
    resolve = resolver_command(workspace.config, request)
    if not verify and not resolve:
        return ProjectCommands()

    from backport.conflicts.resolvers.external import ExternalResolver
    from backport.picking.verify import Build

    worktree_for = partial(lazy_worktree, workspace, branch)
    return ProjectCommands(
        Build(verify, timeout, worktree_for("build"), record, target.release) if verify else None,
        ExternalResolver(workspace.repo, resolve, timeout, worktree_for("resolve")) if resolve else None,
    )


def lazy_worktree(workspace: Workspace, branch: Branch, purpose: str) -> Callable[[], CommandWorktree]:
    """The worktree for a project's command. It is opened only when that has to run."""
    from backport.picking.verify import open_worktree

    remote_url = workspace.remote.address.url if workspace.connection else None
    return cache(partial(open_worktree, workspace.repo, branch, remote_url, purpose))


def make_job(workspace: Workspace, release: Release, request: Request, commands: ProjectCommands) -> PickJob:
    newer = None
    if workspace.config.newest_first:
        from backport.picking.plan.newer_lines import NewerLines

        newer = NewerLines(
            release,
            workspace.remote,
            partial(_load_next_line, workspace),
            partial(_request_labels, workspace),
        )
    return PickJob(
        release=release,
        request=request,
        config=workspace.config,
        remote=workspace.remote,
        selector=make_selector(workspace, release),
        work_branches=make_work_branches(workspace, release),
        advisor=make_advisor(workspace, release, newer.resolved_pulls if newer else dict),
        commands=commands,
        newer_lines=newer,
        own_work=workspace.own_work if request.takes_own_work else None,
    )


def _load_next_line(workspace: Workspace, release: Release) -> Release | None:
    """The line that users of a release upgrade to. None for changes that come from a release branch."""
    source_name = workspace.source.name
    if workspace.naming.of_branch(source_name):
        return None
    newer = workspace.find_neighbours(release).newer
    return load_release(workspace, newer[0]) if newer else None


def _request_labels(workspace: Workspace, release: Release) -> Sequence[str]:
    """The labels that ask for a release. Empty if milestones select its changes, or the user's own flags."""
    options = workspace.options
    if not workspace.connection or workspace.config.milestone or options.labels or options.milestone:
        return []
    shared = workspace.naming.shared_labels(release.name, release.branch)
    return [*(existing_labels(workspace, release.name) or [new_label(workspace, release.name)]), *shared]


def make_committer(
    workspace: Workspace, release: Release, *, signoff: bool = False, is_trial: bool = False
) -> Committer:
    """A trial's commits are never pushed. They are not signed, since that may ask for a passphrase."""
    connection = workspace.connection
    links = UpstreamLinks(workspace.project.upstream, release.source, connection and connection.source_github)
    return Committer(
        workspace.repo,
        links,
        login=connection.overview.viewer if connection else None,
        sign=signing_is_on(workspace.repo) and not (is_trial or workspace.options.dry_run),
        signoff=signoff or workspace.config.signoff,
    )


def own_message(committer: Committer, subject: str, trailers: Sequence[str], *, signoff: bool) -> str:
    """The message of a commit that is no pick."""
    signed = [f"Signed-off-by: {committer.identity.person}"] if signoff else []
    return "\n".join([subject, "", *trailers, *signed]).rstrip() + "\n"


def make_publication(
    workspace: Workspace, job: PickJob, plan: ReleasePlan, recorder: WriteRecorder, outcome: PublishOutcome
) -> Publication:
    config = workspace.config
    connection = workspace.require_connection()
    forward_port_labels = find_forward_port_labels(workspace) if config.pull_request.copy_labels else []
    return Publication(
        job=job,
        plan=plan,
        options=workspace.options,
        naming=workspace.naming,
        committer=make_committer(workspace, plan.release, signoff=job.request.signoff),
        git=GitWriter(workspace.repo, workspace.push_remote, recorder),
        github=GitHubWriter(connection.github, recorder),
        reader=connection.github,
        viewer=connection.overview.viewer,
        given_labels=[*workspace.options.labels, *forward_port_labels],
        first_triggers=partial(first_triggers, config.ci),
        outcome=outcome,
    )


def load_poller(
    workspace: Workspace, recorder: WriteRecorder | None = None, request: CiRequest | None = None
) -> CiPoller:
    """Without a `recorder`, it only reads."""
    from backport.ci.auto_merge import PullContents
    from backport.ci.poller import CiPoller
    from backport.ci.request import CiRequest

    connection = workspace.require_connection()
    config = workspace.config
    contents = PullContents(
        workspace.repo, workspace.remote, config, workspace.naming, workspace.source_name, connection.fork
    )
    recorder = recorder or WriteRecorder(dry_run=True)
    return CiPoller(connection.github, request or CiRequest(), recorder, contents)


def turn_off_auto_merge(
    workspace: Workspace, plan: ReleasePlan, recorder: WriteRecorder, outcome: PublishOutcome
) -> None:
    """Turn ours off for the PRs that this run's `--verify` did not pass."""
    for branch in plan.branches:
        pull = branch.branch.pull
        if pull and pull.merging and branch.verification and branch.verification.state != "passed":
            outcome.notices += load_poller(workspace, recorder).disable_unsafe_auto_merge(pull)


def turn_on_auto_merge(workspace: Workspace, recorder: WriteRecorder, outcome: PublishOutcome) -> None:
    """Turn it on for the PRs that were opened, if the config asks."""
    if workspace.config.pull_request.auto_merge:
        opened = [pull for pull in outcome.opened if pull.number not in outcome.drafts.values()]
        outcome.notices += load_poller(workspace, recorder).enable_auto_merge(opened)
