"""Turns the Action's inputs, which arrive as environment variables, into one command."""

import os
import re
import shlex
from typing import Any

from backport import cli
from backport.action import results
from backport.cli.output import fail
from backport.errors import BackportError, Exit, UsageError
from backport.picking.report import PickReport

COMMANDS = ("pick", "plan", "drop", "ci", "audit", "notes", "status", "where", "doctor", "comment")


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _arguments() -> list[str]:
    command, releases = _input("command") or "pick", re.findall(r"[^\s,;]+", _input("releases"))
    if command not in COMMANDS:
        raise UsageError(
            f"The input `command` is {command}.", f"Use one of {', '.join(COMMANDS)}; options go in `args`."
        )
    try:
        more = shlex.split(_input("args"))
    except ValueError as error:
        raise UsageError(f"The input `args` cannot be read: {error}.", "Check its quotes.") from None
    chosen = ["--all-releases"] if releases == ["all"] else [f"--release={release}" for release in releases]
    mode = [f"--mode={_input('mode')}"] if _input("mode") and command in ("pick", "plan", "drop") else []
    return [command, *chosen, *mode, *more]


def _set_committer() -> None:
    if not (committer := _input("committer")):
        return
    if not (found := re.fullmatch(r"([^<>]+?) *<([^<>]+)>", committer)):
        raise UsageError(f"The input `committer` is {committer}.", "Write it as: Name <address@example.com>")
    os.environ.update(GIT_COMMITTER_NAME=found[1], GIT_COMMITTER_EMAIL=found[2])


def run() -> int:
    """The step's exit code. Checks that still run are no failure, and conflicts only on request."""
    seen: list[Any] = []  # the report and its view, or the error
    strict = _input("fail-on-conflict").lower() or "false"
    try:
        if strict not in ("true", "false"):
            raise UsageError(f"The input `fail-on-conflict` is {strict}.", "Use true or false.")
        _set_committer()
        code = Exit(cli.run(_arguments(), seen))
    except UsageError as error:
        fail(error, as_json=False)
        code, seen = error.code, [error]
    if seen and isinstance(seen[0], BackportError):
        results.write_failure(seen[0])
    elif seen:
        results.write(*seen)
        if isinstance(report := seen[0], PickReport) and not any(
            release.error for release in report.releases
        ):
            return code if strict == "true" else Exit.DONE
    return Exit.DONE if code == Exit.PENDING else code
