"""Prints reports, errors and progress. Everything that the command line prints goes through here."""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO

import typer

from backport.credentials import environment_without_tokens
from backport.errors import BackportError, hide_secrets
from backport.model import Report
from backport.text import terminal
from backport.text.other_formats import document


class Outcome(NamedTuple):
    """What a command returns: its report, and the function that turns the report into text."""

    report: Report
    view: Callable[..., str]


def emit(output: str, *, err: bool = False) -> None:
    """Print text to stdout or stderr, without secrets. Only a terminal gets the colours and links."""
    stream = sys.stderr if err else sys.stdout
    if err or os.environ.get("GITHUB_ACTIONS"):
        output = terminal.log_safe(output)
    encoding = stream.encoding or "utf-8"
    output = hide_secrets(output).encode(encoding, "replace").decode(encoding)
    colour = _has_colours(stream)
    if not colour or os.environ.get("TERM") == "linux":  # that console prints the codes of a link
        output = terminal.without_links(output)
    typer.echo(output, err=err, color=colour, nl=not output.endswith("\n"))


def _has_colours(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def page(output: str) -> None:
    """Show a long text in the user's pager, on stderr like the rest of a dialog."""
    pager = os.environ.get("PAGER") or next(filter(shutil.which, ("less", "more")), None)
    if not pager:
        emit(output, err=True)
        return
    env = {"LESS": "FRXK", **environment_without_tokens()}  # as git sets it, and Ctrl-C quits
    shown = hide_secrets(output if _has_colours(sys.stderr) else terminal.unstyled(output))
    subprocess.run(pager, shell=True, input=f"{shown}\n", errors="replace", stdout=sys.stderr, env=env)


def show_report(outcome: Outcome, *, as_json: bool) -> None:
    """Print a report as JSON or as text."""
    output = document(outcome.report.to_json()) if as_json else outcome.view(outcome.report)
    if output:
        emit(output)


def fail(error: BackportError, *, as_json: bool) -> None:
    """Print an error to stderr, and with `as_json` also to stdout."""
    if as_json:
        emit(document({"error": error.to_json()}))
    emit(f"{terminal.style('error:', 'red')} {terminal.lines(error.message)}", err=True)
    emit(f"{terminal.style('hint:', 'cyan')} {terminal.lines(error.hint)}", err=True)


@contextlib.contextmanager
def progress() -> Iterator[None]:
    """Show the messages of the `backport` logger on stderr, while the block runs."""
    logger = logging.getLogger("backport")
    handler = _ProgressHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.hide_spinner()


def hide_spinner() -> None:
    """Make room for a prompt."""
    logging.getLogger("backport").info("")


class _ProgressHandler(logging.Handler):
    """Prints warnings as lines. On a terminal, it shows other messages next to a spinner.

    An empty message hides the spinner, to make room for a prompt or a live table.
    """

    def __init__(self) -> None:
        super().__init__()
        self._spinner = None
        if sys.stderr.isatty():
            from rich.console import Console

            self._spinner = Console(stderr=True).status("")

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.hide_spinner()
            emit(f"{terminal.style('warning:', 'yellow')} {terminal.text(record.getMessage())}", err=True)
        elif not record.msg:
            self.hide_spinner()
        elif self._spinner:
            from rich.text import Text

            self._spinner.update(Text(terminal.text(record.getMessage()), no_wrap=True, overflow="ellipsis"))
            self._spinner.start()

    def hide_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
