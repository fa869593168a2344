"""What one run of `plan` or `pick` is asked to do, and which of the project's commands it may run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple

from backport.config.root import Config, Mode
from backport.conflicts.resolvers.external import ExternalResolver
from backport.errors import UsageError
from backport.git import Repository
from backport.git.worktree import CommandWorktree
from backport.model import CommitId, Item
from backport.picking.verify import Build


@dataclass(frozen=True, kw_only=True)
class Request:
    """The request of `plan` and `pick`. The first fields are the command-line options of those names."""

    refs: Sequence[str] = ()
    mode: Mode | None = None
    with_prerequisites: bool = False
    accept_proposals: Literal["high", "all"] | None = None
    diff: bool = False
    rebuild: bool = False
    strict: bool = False
    no_push: bool = False
    signoff: bool = False
    draft: bool = False
    verify: bool = False
    verify_command: str | None = None  # in place of the configured one; it implies `verify`
    prerequisites_for: Sequence[str] = ()  # REFs that get this remedy, whatever the others get
    proposal_for: Sequence[str] = ()
    resolver: bool = False
    resolver_command: str | None = None  # in place of the configured one; it implies `resolver`
    # Is given a release's name and its planned items, and returns the commits of those to leave out.
    choose: Callable[[str, list[Item]], Collection[str]] | None = None
    drops: Sequence[str] = ()  # REFs to take out, and keep out
    also_labels: bool = False  # consult the labels although there are REFs or drops
    resolution: Sequence[CommitId] = ()  # a person's commits for the first REF, to put on the work branch
    takes_nothing: bool = False  # look at no label, and keep the work branch's picks as they are

    @property
    def by_label(self) -> bool:
        """Whether the run looks at labels."""
        return self.also_labels or not (self.refs or self.drops or self.takes_nothing)


class ProjectCommands(NamedTuple):
    """The commands for one release. They remember their results, so planning again repeats none."""

    build: Build | None = None
    resolver: ExternalResolver | None = None


def check_commands(config: Config, request: Request) -> None:
    """Raise if the request asks for a command that is not set."""
    _verify_command(config, request)
    _resolver_command(config, request)


def make_commands(
    repo: Repository, config: Config, request: Request, open_worktree: Callable[[str], CommandWorktree]
) -> ProjectCommands:
    """`open_worktree` is given a purpose, and is called only when a command has to run."""
    timeout = config.verify.timeout_minutes * 60
    build = None
    if command := _verify_command(config, request):
        build = Build(command, timeout, cache(partial(open_worktree, "build")))
    resolver = None
    if command := _resolver_command(config, request):
        resolver = ExternalResolver(repo, command, timeout, cache(partial(open_worktree, "resolve")))
    return ProjectCommands(build, resolver)


def _verify_command(config: Config, request: Request) -> str | None:
    hint = "Set `command` in [backport.verify], or give one with --verify-command."
    if request.verify_command is not None:
        return _require(request.verify_command, "--verify", hint)
    return _require(config.verify.command, "--verify", hint) if request.verify else None


def _resolver_command(config: Config, request: Request) -> str | None:
    hint = "Set `resolver` in [backport.conflicts], or give one with --resolver-command."
    if request.resolver_command is not None:
        return _require(request.resolver_command, "--resolver", hint)
    return _require(config.conflicts.resolver, "--resolver", hint) if request.resolver else None


def _require(command: str, flag: str, hint: str) -> str:
    if not command.strip() or "\0" in command:
        raise UsageError(f"There is no command for {flag}.", hint)
    return command
