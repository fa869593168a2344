"""Lets the program clean up when it is told to stop."""

import signal
from types import FrameType


def exit_on_sigterm() -> None:
    """Have SIGTERM unwind the stack, as Ctrl-C does, so that each `finally` and `with` cleans up."""
    signal.signal(signal.SIGTERM, _exit)


def _exit(number: int, _frame: FrameType | None) -> None:
    # A second signal must not interrupt the clean-up. Child processes would inherit SIG_IGN.
    signal.signal(number, lambda *_: None)
    raise SystemExit(128 + number)  # the code that a shell reports for this signal
