"""The command line. A command imports its code only when it runs, so that start-up stays fast."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from backport.cli.app import build_app
from backport.cli.output import Outcome, fail
from backport.errors import BackportError, Exit, UsageError

GC_THRESHOLD = 200_000  # a history is many small objects and few cycles, so collect rarely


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
    """Have SIGTERM unwind the stack, as Ctrl-C does, so that each `finally` and `with` cleans up."""
    signal.signal(signal.SIGTERM, _exit)


def _exit(number: int, _frame: FrameType | None) -> None:
    # A second signal must not interrupt the clean-up. Child processes would inherit SIG_IGN.
    signal.signal(number, lambda *_: None)
    raise SystemExit(128 + number)  # the code that a shell reports for this signal
