"""Everything that the command line prints leaves through here."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import typer

from backport.errors import BackportError, hide_secrets
from backport.views.text import terminal


def emit(output: str, *, err: bool = False) -> None:
    """Print lines. Colour reaches only a terminal."""
    stream = sys.stderr if err else sys.stdout
    if err or os.environ.get("GITHUB_ACTIONS"):
        output = terminal.log_safe(output)
    encoding = stream.encoding or "utf-8"
    output = hide_secrets(output).encode(encoding, "replace").decode(encoding)
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    typer.echo(output, err=err, color=colour, nl=not output.endswith("\n"))


def fail(error: BackportError, *, as_json: bool) -> None:
    if as_json:
        from backport.views.text.document import document

        emit(document({"error": error.to_json()}))
    message, hint = terminal.lines(error.message), terminal.lines(error.hint)
    emit(f"{terminal.style('error:', 'red')} {message}\n{terminal.style('hint:', 'cyan')} {hint}", err=True)


@contextlib.contextmanager
def progress() -> Iterator[None]:
    """Show the `backport` logger on stderr: warnings as lines, and on a terminal the rest as a spinner."""
    import logging

    status: Any = None
    if sys.stderr.isatty():
        from rich.console import Console

        status = Console(stderr=True).status("")

    class Show(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if status and (record.levelno >= logging.WARNING or not record.msg):
                status.stop()  # an empty message clears the line, before a prompt or a live table
            if record.levelno >= logging.WARNING:
                emit(f"{terminal.style('warning:', 'yellow')} {terminal.text(record.getMessage())}", err=True)
            elif status and record.msg:
                from rich.text import Text

                status.update(Text(terminal.text(record.getMessage(), 70)))
                status.start()

    logger, handler = logging.getLogger("backport"), Show()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        if status:
            status.stop()
