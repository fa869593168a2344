"""The command line. A command's code is imported when it runs, so that `--help` stays fast."""

import copy
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from backport.cli.app import app
from backport.cli.output import fail
from backport.errors import BackportError, Exit, UsageError

# The modules that add commands, in the order of the help.
for _module in (
    "picking",
    "history",
    "ci",
    "resolve",
    "setup",
):  # fmt: skip
    importlib.import_module(f"backport.cli.{_module}")


def run(arguments: Sequence[str], seen: list[object] | None = None) -> int:
    """Run one command line, and return its exit code. Any failure becomes a message and a hint.

    `seen` receives the report and its view, or the error.
    """
    seen = [] if seen is None else seen
    named = [each for each in app.registered_commands if [each.name] == list(arguments[:1])]
    chosen = copy.copy(app)
    chosen.registered_commands = named or app.registered_commands  # typer takes 2 ms to build each
    try:
        return int(
            chosen(list(arguments) or ["--help"], prog_name="backport", standalone_mode=False, obj=seen) or 0
        )
    except BackportError as error:
        failure = error
    except BrokenPipeError:
        return Exit.DONE
    except Exception as error:
        failure = _unforeseen(error)
    seen[:] = [failure]
    fail(failure, as_json="--json" in arguments)
    return failure.code


def _unforeseen(error: Exception) -> BackportError:
    if hasattr(error, "format_message"):  # from the option parser, whose classes move between typer versions
        command = getattr(getattr(error, "ctx", None), "command_path", "backport")
        return UsageError(error.format_message(), f"See `{command} --help`.")
    if type(error).__name__ == "Abort":
        return UsageError("Stopped.", "Running the command again is safe.")
    if isinstance(error, OSError):
        return BackportError(
            str(error), "Check the path, its permissions and the free space, then run again."
        )
    if os.environ.get("BACKPORT_DEBUG"):
        raise error
    return BackportError(
        f"Unexpected {type(error).__name__}: {error}",
        "This is a fault in backport. Please report it, with the output of a run with BACKPORT_DEBUG=1.",
    )


def main() -> None:
    gc.set_threshold(200_000)  # a history is many small objects and few cycles
    code = run(sys.argv[1:])
    gc.freeze()  # so that leaving does not walk them all
    sys.exit(code)
