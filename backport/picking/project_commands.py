"""The project's own commands that a request asks for. The config alone never runs one."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from backport.config.root import Config
from backport.conflicts.resolvers.external import ExternalResolver
from backport.errors import UsageError
from backport.git import Repository
from backport.git.worktree import CommandWorktree
from backport.picking.request import Request
from backport.verify import Build


class ProjectCommands(NamedTuple):
    """The commands for one release. They remember their results, so planning again repeats none."""

    build: Build | None = None
    resolver: ExternalResolver | None = None
    resolver_tries: int = 1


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
    return ProjectCommands(build, resolver, config.conflicts.resolver_tries)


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
