"""The typer application, and the options that its commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from backport import __version__
from backport.cli.output import emit, progress

if TYPE_CHECKING:
    from backport.model import Report

Outcome = tuple["Report", Callable[[Any], str]]  # a report, and the function that turns it into text

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _text(flag: str, metavar: str, help: str, kind: Any = str) -> tuple[Any, None]:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=help, show_default=False)], None


def _switch(flag: str, help: str) -> tuple[Any, bool]:
    return Annotated[bool, Option(flag, help=help)], False


_SHARED: dict[str, tuple[Any, Any]] = {
    "releases": _text("--release", "X", "The release, such as 1.24. Repeatable.", list[str]),
    "all_releases": _switch("--all-releases", "Every release that a label names, less the retired ones."),
    "branch": _text("--branch", "REV", "The release branch, named outright."),
    "source": _text("--source", "REV", "The development branch. Default: the default branch."),
    "labels": _text("--label", "L", "Take PRs with this label. Repeatable.", list[str]),
    "milestone": _text("--milestone", "M", "Take PRs in this milestone."),
    "repo": _text("--repo", "OWNER/NAME", "Default: GITHUB_REPOSITORY, else the remote's URL."),
    "remote": _text("--remote", "NAME", "Default: upstream if there is one, else origin."),
    "source_repo": _text("--source-repo", "OWNER/NAME", "The changes come from this upstream repository."),
    "fork": _switch("--fork", "Work branches go to your fork, and the PR upstream."),
    "offline": _switch("--offline", "Git history only: no API, fetch, push or token."),
    "dry_run": _switch("--dry-run", "Show the writes, and make none."),
    "directory": _text("-C", "DIR", "Run in this clone.", Path),
    "config": _text("--config", "FILE", "Default: .github/backport.toml, else config.toml.", Path),
    "as_json": _switch("--json", "Print one JSON document."),
}
PLACE = ("repo", "remote", "directory", "config")
RELEASE = ("releases", "branch", "source", "source_repo", "offline", *PLACE)
CHOICE = (*RELEASE, "all_releases", "labels", "milestone")


def command(name: str, *shared: str) -> Callable[[Callable[..., Outcome]], None]:
    """Add a command that takes `--json` and these shared options, which reach it as `options`."""

    def register(function: Callable[..., Outcome]) -> None:
        own = inspect.signature(function).parameters

        def invoke(context: typer.Context, as_json: bool, **arguments: Any) -> None:
            from backport.options import Options
            from backport.views.text.document import document

            given = {key: value for key in set(shared) if (value := arguments.pop(key)) is not None}
            arguments |= {"as_json": as_json} if "as_json" in own else {}
            with progress():
                report, view = function(Options(**given), **arguments)
            context.ensure_object(list).extend([report, view])
            if output := document(report.to_json()) if as_json else view(report):
                emit(output)
            raise typer.Exit(report.exit_code)

        parameters = [own["options"].replace(name="context", annotation=typer.Context)]
        parameters += [parameter for key, parameter in own.items() if key not in ("options", "as_json")]
        parameters += [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for key, (annotation, default) in _SHARED.items()
            if key in (*shared, "as_json")
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, help=inspect.getdoc(function))(invoke)

    return register


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"backport {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Cherry-pick labelled pull requests onto release branches. Start with `backport demo`."""
