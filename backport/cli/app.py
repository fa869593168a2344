"""The list of commands, and the typer application that runs them."""

from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from backport import __version__
from backport.cli import choosing, ci, picking, setup, shipping
from backport.cli.options import PlainHelpCommand
from backport.cli.output import emit

GROUPS: dict[str, dict[str, Callable[..., object]]] = {  # in the order of the help
    "Choose": {
        "suggest": choosing.suggest,
        "dashboard": choosing.dashboard,
        "status": choosing.status,
        "where": choosing.where,
        "audit": choosing.audit,
    },
    "Pick": {"plan": picking.plan, "pick": picking.pick, "drop": picking.drop},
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
