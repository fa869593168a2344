"""The list of commands, and the typer application that runs them."""

from typing import Annotated

import typer

from backport import __version__
from backport.cli import ci, picking, queries, resolve, setup, shipping, suggest
from backport.cli.help import PlainHelpCommand
from backport.cli.output import emit

COMMANDS = {  # in the order of the help
    "suggest": suggest.suggest,
    "dashboard": suggest.dashboard,
    "plan": picking.plan,
    "pick": picking.pick,
    "drop": picking.drop,
    "notes": queries.notes,
    "audit": queries.audit,
    "where": queries.where,
    "status": queries.status,
    "ci": ci.ci,
    "resolve": resolve.resolve,
    "continue": resolve.continue_,
    "skip": resolve.skip,
    "abort": resolve.abort,
    "cut": shipping.cut,
    "prepare": shipping.prepare,
    "ready": shipping.ready,
    "ship": shipping.ship,
    "init": setup.init,
    "doctor": setup.doctor,
    "smoke-test": setup.smoke_test,
    "comment": setup.comment,
    "demo": setup.demo,
}
_PARSERS = {"ci": ci.CiParser}


def build_app(command: str | None = None) -> typer.Typer:
    """The application with this one command, or with all of them if there is no such command.

    Typer prepares every option of every command before it runs one, which takes noticeable time.
    """
    app = typer.Typer(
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
