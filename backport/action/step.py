"""The Action's step: turns its inputs, which arrive as environment variables, into one command."""

import os
import re
import shlex

from backport import cli
from backport.action import results
from backport.cli.output import Outcome, fail
from backport.errors import BackportError, Exit, UsageError
from backport.github.tokens import ENTERPRISE_VARIABLES
from backport.model import Report
from backport.picking.report import PickReport, ReleaseReport

COMMANDS = (
    "pick",
    "plan",
    "drop",
    "ci",
    "audit",
    "notes",
    "status",
    "where",
    "doctor",
    "comment",
    "suggest",
    "dashboard",
    "cut",
    "prepare",
    "ready",
    "ship",
)
_COMMANDS_WITH_MODE = ("pick", "plan", "drop")
_RELEASE = re.compile(r"[^\s,;]+")  # one of a list with spaces, commas or semicolons between
_COMMITTER = re.compile(r"(?P<name>[^<>]+?) *<(?P<email>[^<>]+)>")


def run() -> int:
    """Run the command, write the step's outputs and summary, and return the step's exit code."""
    arguments = []
    try:
        fail_on_conflict = _boolean_input("fail-on-conflict")
        _set_committer()
        _prefer_token_input()
        arguments = _arguments()
        result = cli.execute(arguments)
    except BackportError as error:
        fail(error, as_json="--json" in arguments)
        results.write_failure(error)
        return error.code
    if not isinstance(result, Outcome):
        return result
    results.write(result)
    return _exit_code(result.report, fail_on_conflict)


def _exit_code(report: Report, fail_on_conflict: bool) -> Exit:
    """Running checks do not fail the step, and conflicts and broken picks fail it only on request."""
    if report.exit_code == Exit.PENDING:
        return Exit.DONE
    if isinstance(report, PickReport) and not fail_on_conflict:
        has_error = any(release.error for release in report.releases)
        if not has_error and not any(map(_leaves_failing_branch, report.releases)):
            return Exit.DONE
    return report.exit_code


def _leaves_failing_branch(release: ReleaseReport) -> bool:
    """Whether the verify command fails for another reason than picks that were left out."""
    has_failed_elsewhere = release.verification is not None and release.verification.output is not None
    return has_failed_elsewhere or any(
        item.verification and item.status == "queued" for item in release.items
    )


def _input(name: str) -> str:
    variable = "INPUT_" + name.upper().replace("-", "_")
    return os.environ.get(variable, "").strip()


def _boolean_input(name: str) -> bool:
    value = _input(name).lower() or "false"
    if value not in ("true", "false"):
        raise UsageError(f"The input `{name}` is {value}.", "Use true or false.")
    return value == "true"


def _arguments() -> list[str]:
    """The command line that the inputs describe."""
    command = _input("command") or "pick"
    if command not in COMMANDS:
        hint = f"Use one of {', '.join(COMMANDS)}; options go in `args`."
        raise UsageError(f"The input `command` is {command}.", hint)
    arguments = [command]
    releases = _RELEASE.findall(_input("releases"))
    if command == "cut":  # it takes the version as an argument
        arguments += releases
    elif releases == ["all"]:
        arguments.append("--all-releases")
    else:
        arguments += [f"--release={release}" for release in releases]
    mode = _input("mode")
    if mode and command in _COMMANDS_WITH_MODE:
        arguments.append(f"--mode={mode}")
    arguments += _verify_arguments(command)
    try:
        arguments += shlex.split(_input("args"))
    except ValueError as error:
        raise UsageError(f"The input `args` cannot be read: {error}.", "Check its quotes.") from None
    return arguments


def _verify_arguments(command: str) -> list[str]:
    arguments = []
    if _input("verify-command"):
        arguments.append(f"--verify-command={_input('verify-command')}")
    if _boolean_input("verify"):
        arguments.append("--verify")
    if arguments and command not in ("pick", "plan"):
        raise UsageError(f"The command `{command}` cannot verify.", "Give these inputs only to pick or plan.")
    return arguments


def _prefer_token_input() -> None:
    """On GitHub Enterprise Server, a token in the job's environment would win over the input `token`."""
    if os.environ.get("GITHUB_TOKEN"):
        for name in ENTERPRISE_VARIABLES:
            os.environ.pop(name, None)


def _set_committer() -> None:
    committer = _input("committer")
    if not committer:
        return
    match = _COMMITTER.fullmatch(committer)
    if not match:
        raise UsageError(f"The input `committer` is {committer}.", "Write it as: Name <address@example.com>")
    os.environ.update(GIT_COMMITTER_NAME=match["name"], GIT_COMMITTER_EMAIL=match["email"])
