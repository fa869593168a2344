"""`backport doctor`: checks git, the config, the token, permissions, branches, labels and rules."""

from dataclasses import dataclass, field, replace

from backport.commands.workspace import wiring
from backport.commands.workspace.connection import Connection, connect
from backport.commands.workspace.find_targets import (
    fetch_targets,
    find_stray_labels,
    find_targets,
    names_a_release,
)
from backport.commands.workspace.load import Workspace, load_workspace, open_clone
from backport.commands.workspace.load_release import find_selection, load_release
from backport.errors import Exit, UsageError
from backport.git import git_version
from backport.history.releases.branches import Target
from backport.history.releases.naming import STRAY_ADVICE, describe_strays
from backport.model import Json
from backport.options import Options
from backport.picking.publish.pull_request import ACTIONS_TOKEN_NOTICE
from backport.setup.checks import (
    PUSH,
    WRITE_ACCESS,
    CheckList,
    CommandAccess,
    check_rules,
    command_access,
    try_reads,
)


@dataclass
class Checkup(CheckList):
    """Every check that could be made, in order, and which commands the token can run."""

    commands: list[CommandAccess] = field(default_factory=list)  # empty without a connection

    @property
    def exit_code(self) -> Exit:
        return Exit.PERSON if any(check.state == "failed" for check in self.checks) else Exit.DONE

    def to_json(self) -> Json:
        return {
            "checks": [vars(check) for check in self.checks],
            "commands": [vars(command) for command in self.commands],
        }


def doctor(options: Options) -> Checkup:
    """Check the set-up, as far as each failure allows. It writes nothing."""
    checkup = Checkup()
    with checkup.checking("git"):
        major, minor = git_version()
        checkup.passed("git", f"version {major}.{minor}")
        with checkup.checking("config"):
            if options.offline or not _examine_online(checkup, options):
                with open_clone(replace(options, offline=True)) as clone:
                    _check_workspace(checkup, load_workspace(clone, None))
    return checkup


def _examine_online(checkup: Checkup, options: Options) -> bool:
    """Returns false if GitHub cannot be reached, which leaves the checks that work offline."""
    with open_clone(options) as clone:
        connection = None
        with checkup.checking("token"):
            connection = connect(clone.repo, clone.remotes, options)
        if connection:
            _check_workspace(checkup, load_workspace(clone, connection))
        return connection is not None


def _check_workspace(results: Checkup, workspace: Workspace) -> None:
    results.passed("config", workspace.config_name or "none, so the defaults apply")
    if workspace.connection:
        _check_token(results, workspace.connection)
        results.commands = _check_commands(results, workspace, workspace.connection)
    with results.checking("branch"):
        for target in _targets(workspace):
            if target.error:
                results.add("branch", "failed", target.error.message, target.error.hint)
            elif not target.branch:
                results.add("branch", "warning", f"{target.release} has no branch yet.")
            else:
                _check_release(results, workspace, target)
        strays = find_stray_labels(workspace)
        if strays:
            results.add("label", "warning", describe_strays(strays), STRAY_ADVICE)


def _check_token(results: CheckList, connection: Connection) -> None:
    viewer = connection.overview.viewer
    slug = connection.github.slug
    results.passed("token", f"{viewer} can read {slug}")
    if viewer == "github-actions":
        results.add("token", "warning", "It is the workflow's own token.", ACTIONS_TOKEN_NOTICE)


def _check_commands(results: CheckList, workspace: Workspace, connection: Connection) -> list[CommandAccess]:
    can_push = _check_push(results, workspace, connection)
    tip = connection.remote.branches.get(connection.overview.default_branch)
    if not tip:  # an empty repository has nothing to read
        return []
    failures = try_reads(connection.overview, tip)
    results.checks += failures.values()
    if not failures:
        results.passed("reads", "the token can make every read that the commands need")
    failed = set(failures)
    if not can_push:
        failed.add(PUSH)
    if _is_read_only(connection):
        failed.add(WRITE_ACCESS)
    commands = command_access(failed)
    possible = [command.name for command in commands if command.can_run]
    impossible = [command.name for command in commands if not command.can_run]
    if possible:
        results.passed("commands", f"can run {', '.join(possible)} (writes to the API were not tried)")
    if impossible:
        results.add("commands", "warning", f"The token cannot run {', '.join(impossible)}.")
    return commands


def _is_read_only(connection: Connection) -> bool:
    return connection.overview.permission in ("READ", "TRIAGE")


def _check_push(results: CheckList, workspace: Workspace, connection: Connection) -> bool:
    """Returns whether the remote accepts pushes."""
    viewer = connection.overview.viewer
    slug = connection.github.slug
    with results.checking("rights"):
        if _is_read_only(connection) and not connection.fork:
            raise UsageError(f"{viewer} cannot push to {slug}.", "Ask for write access, or use --fork.")
        connection.push_remote.check_push_access(workspace.source.tip)
        results.passed("rights", f"{connection.push_remote.address.name} accepts pushes")
        return True
    return False


def _targets(workspace: Workspace) -> list[Target]:
    """The releases that were named, or else the newest."""
    if names_a_release(workspace):
        return find_targets(workspace)
    releases = workspace.release_branches.all()
    if not releases:
        hint = 'Set `branch = "rel-{release}"` or the like in the config.'
        raise UsageError("No branch is named like a release.", hint)
    return fetch_targets(workspace, [workspace.target_of(list(releases)[-1])])


def _check_release(results: CheckList, workspace: Workspace, target: Target) -> None:
    results.passed(
        "branch", f"{target.release} is {target.branch}, and changes come from {workspace.source.name}"
    )
    release = load_release(workspace, target)
    committer = wiring.make_committer(workspace, release)
    with results.checking("identity"):
        identity = str(committer.identity.person)
        if committer.sign:
            committer.commit(workspace.repo.tree_of(target.tip), target.tip, "Try the key\n")
            identity += ", signing"
        results.passed("identity", identity)
    connection = workspace.connection
    if not connection:
        return
    with results.checking("label"):
        selection = find_selection(workspace, target)
        results.passed("label", ", ".join(selection.labels) or f"the milestone {selection.milestone}")
    with results.checking("rules"):
        work_branches = wiring.make_work_branches(workspace, release)
        branch = work_branches.for_batch()
        if not branch.pull:
            work_branches.check_can_create(branch.name)
        in_fork = bool(connection.fork)
        results.checks += check_rules(
            connection.github, branch.name, target.branch, in_fork=in_fork, signs=committer.sign
        )
