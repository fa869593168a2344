"""The program: its list of commands, and how one is run.

A command imports its code only when it runs, so that start-up stays fast.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from backport import __version__
from backport.cli import choosing, ci, picking, setup, shipping
from backport.cli.options import PlainHelpCommand
from backport.cli.output import Outcome, emit, fail
from backport.errors import BackportError, Exit, UsageError

GC_THRESHOLD = 200_000  # a history is many small objects and few cycles, so collect rarely

GROUPS: dict[str, dict[str, Callable[..., object]]] = {  # in the order of the help
    "Choose": {
        "suggest": choosing.suggest,
        "dashboard": choosing.dashboard,
        "status": choosing.status,
        "where": choosing.where,
        "audit": choosing.audit,
    },
    "Pick": {"plan": picking.plan, "pick": picking.pick, "drop": picking.drop, "forward": picking.forward},
    "Resolve": {
        "resolve": picking.resolve,
        "continue": picking.continue_,
        "skip": picking.skip,
        "abort": picking.abort,
    },
    "Test": {"ci": ci.ci},
    "Ship": {
        "cut": shipping.cut,
        "prepare": shipping.prepare,
        "notes": shipping.notes,
        "ready": shipping.ready,
        "ship": shipping.ship,
    },
    "Set up": {
        "demo": setup.demo,
        "init": setup.init,
        "doctor": setup.doctor,
        "smoke-test": setup.smoke_test,
        "comment": setup.comment,
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
_PARSERS = {"ci": ci.CiParser}


def main() -> None:
    """The entry point of the `backport` program."""
    gc.set_threshold(GC_THRESHOLD)
    exit_on_sigterm()
    code = run(sys.argv[1:])
    gc.freeze()  # so that Python does not walk all those objects when it exits
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, print its report or error, and return its exit code."""
    try:
        result = execute(arguments)
    except BackportError as error:
        fail(error, as_json="--json" in arguments)
        return error.code
    if isinstance(result, Outcome):
        return result.report.exit_code
    return result


def execute(arguments: Sequence[str]) -> Outcome | int:
    """Run one command line and print its report. Every failure is raised as a `BackportError`.

    Returns the report with its view, or just an exit code when there is none, as for `--help`.
    """
    words = list(arguments) or ["--help"]
    app = build_app(words[0])
    try:
        result: Outcome | int | None = app(words, prog_name="backport", standalone_mode=False)
    except BackportError:
        raise
    except BrokenPipeError:
        return Exit.DONE
    except Exception as error:
        raise _as_backport_error(error) from error
    return result or Exit.DONE


def _as_backport_error(error: Exception) -> BackportError:
    """Give a message and a hint to an exception from typer, from the system or from a bug."""
    # Typer's exception classes move between its versions, so they are not tested with `isinstance`.
    if hasattr(error, "format_message"):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "backport"
        return UsageError(error.format_message(), f"See `{command} --help`.")
    if type(error).__name__ == "Abort":
        return UsageError("Stopped.", "Running the command again is safe.")
    if isinstance(error, OSError):
        hint = "Check the path, its permissions and the free space, then run again."
        return BackportError(str(error), hint)
    if os.environ.get("BACKPORT_DEBUG"):
        raise error
    return BackportError(
        f"Unexpected {type(error).__name__}: {error}",
        "This is a bug in backport. Please report it, with the output of a run with BACKPORT_DEBUG=1.",
    )


def exit_on_sigterm() -> None:
    """Have SIGTERM and a closed terminal unwind the stack, as Ctrl-C does, so that each `with` cleans up."""
    signal.signal(signal.SIGTERM, _exit)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it
        signal.signal(signal.SIGHUP, _exit)


def _exit(number: int, _frame: FrameType | None) -> None:
    # A second signal must not interrupt the clean-up. Child processes would inherit SIG_IGN.
    signal.signal(number, lambda *_: None)
    raise SystemExit(128 + number)  # the code that a shell reports for this signal


class _GroupedHelp(TyperGroup):
    """Lists the commands by job, each with the whole of its description."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in GROUPS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), each.__doc__ or "") for name, each in commands.items()]
                )


def build_app(command: str | None = None) -> typer.Typer:
    """The application with this one command, or with all of them if there is no such command.

    Typer prepares every option of every command before it runs one, which takes noticeable time.
    """
    app = typer.Typer(
        cls=_GroupedHelp,
        callback=_program,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    names = [command] if command in COMMANDS else list(COMMANDS)
    for name in names:
        app.command(name, cls=_PARSERS.get(name, PlainHelpCommand))(COMMANDS[name])
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"backport {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Cherry-pick labelled pull requests onto release branches. Start with `backport demo`."""
