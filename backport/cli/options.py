"""The options that several commands share, the decorator that adds them to a command, and a command's help.

Numbers, choices and the help are handled here, because typer's own text for them differs between versions.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import BadParameter, Option
from typer.core import TyperCommand

from backport.cli.output import Outcome, progress, show_report
from backport.options import Options

Command = Callable[..., Outcome]

# Groups of the options below, for `with_options`.
REPOSITORY_OPTIONS = ("repo", "remote", "directory", "config")
RELEASE_OPTIONS = (*REPOSITORY_OPTIONS, "releases", "branch", "source", "source_repo", "offline")
SELECTION_OPTIONS = (*RELEASE_OPTIONS, "all_releases", "labels", "milestone")

# The options that most people need, which a long help lists first.
_REMEDIES = ("--prerequisites-for", "--proposal-for", "--verify")
_COMMON_OPTIONS = {
    "plan": ("--release", "--all-releases", *_REMEDIES, "--diff", "--offline", "--verbose"),
    "pick": ("--release", "--all-releases", *_REMEDIES, "--dry-run", "--offline", "--verbose"),
    "forward": ("--release", "--all-releases", "--into", "--method", "--dry-run", "--verbose"),
    "resolve": ("--release", "--interactive", "--use-proposal", "--offline"),
    "suggest": ("--release", "--limit", "--accept", "--reject", "--interactive", "--verbose"),
    "ci": ("--release", "--watch", "--auto-merge", "--dry-run"),
}


def _declarations(
    *,
    releases: Annotated[
        list[str] | None, Option("--release", metavar="X", help="The release, such as 1.24. Repeatable.")
    ] = None,
    all_releases: Annotated[
        bool, Option("--all-releases", help="All labelled releases except retired ones.")
    ] = False,
    branch: Annotated[
        str | None, Option("--branch", metavar="REV", help="The release branch, by its exact name.")
    ] = None,
    source: Annotated[
        str | None,
        Option("--source", metavar="REV", help="The development branch. Default: the default branch."),
    ] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="L", help="Select PRs with this label. Repeatable.")
    ] = None,
    milestone: Annotated[
        str | None, Option("--milestone", metavar="M", help="Select PRs in this milestone.")
    ] = None,
    repo: Annotated[
        str | None,
        Option("--repo", metavar="OWNER/NAME", help="Default: GITHUB_REPOSITORY, else the remote's URL."),
    ] = None,
    remote: Annotated[
        str | None, Option("--remote", metavar="NAME", help="Default: upstream if there is one, else origin.")
    ] = None,
    source_repo: Annotated[
        str | None,
        Option("--source-repo", metavar="OWNER/NAME", help="Take the changes from this upstream repository."),
    ] = None,
    fork: Annotated[
        bool, Option("--fork", help="Push work branches to your fork, and open the PR upstream.")
    ] = False,
    offline: Annotated[
        bool, Option("--offline", help="Use only git history: no API, fetch, push or token.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would be written, and write nothing.")
    ] = False,
    directory: Annotated[Path | None, Option("-C", metavar="DIR", help="Run in this clone.")] = None,
    config: Annotated[
        Path | None,
        Option("--config", metavar="FILE", help="Default: .github/backport.toml, else config.toml."),
    ] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="List everything, with all details.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Never called. Each parameter declares a shared option, named like its field of `Options`."""


_SHARED = inspect.signature(_declarations).parameters


def with_options(*names: str, flags: Sequence[inspect.Parameter] = ()) -> Callable[[Command], Command]:
    """Give a command these shared options and `--json`, and print the report that it returns.

    The command gets the shared options as one `Options`, in its first parameter. Its other parameters
    are its own options. If one is called `as_json`, that gets the value of `--json`. With
    `--verbose`, the report's view is called with `verbose=True`. Those of the further `flags` that have a
    value are passed by keyword.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        fields = [name for name in names if name != "verbose"]

        @functools.wraps(command)
        def run(**values: Any) -> Outcome:
            options = Options(**_given(values, fields))
            own_values = {name: value for name, value in values.items() if name in own}
            with progress():
                outcome = command(options, **own_values, **_given(values, [each.name for each in flags]))
            if values.get("verbose"):
                outcome = outcome._replace(view=functools.partial(outcome.view, verbose=True))
            show_report(outcome, as_json=values["as_json"])
            return outcome

        parameters = [own[name] for name in own if name not in ("options", "as_json", "flags")]
        parameters += flags
        parameters += [_SHARED[name] for name in _SHARED if name in (*names, "as_json")]
        # Typer finds a command's options in these two attributes.
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _given(values: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if values[name] is not None}


def choice_option(flag: str, literal: Any, *, help: str) -> Any:
    """An option that takes one of the values of a `Literal` type."""
    choices: tuple[str, ...] = get_args(literal)

    def parse(text: str) -> str:
        if text not in choices:
            raise BadParameter(f"{text!r} is not one of {', '.join(map(repr, choices))}.")
        return text

    def complete() -> list[str]:
        return list(choices)

    return Option(flag, metavar="|".join(choices), parser=parse, autocompletion=complete, help=help)


def number_option(flag: str, kind: type[int] | type[float], *, minimum: int, metavar: str, help: str) -> Any:
    """An option that takes a number of at least `minimum`."""
    expected = "a whole number" if kind is int else "a number"

    def parse(text: str) -> float:
        try:
            number = kind(text)
        except ValueError:
            number = math.nan
        if number >= minimum:  # never true for NaN
            return number
        raise BadParameter(f"{text!r} is not {expected} of {minimum} or more.")

    return Option(flag, metavar=metavar, parser=parse, help=help)


class PlainHelpCommand(TyperCommand):
    """Shows each argument exactly as its `metavar` spells it. Typer would add brackets and a Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *[argument.metavar for argument in self._parameters(ctx, "argument")]]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [
            (argument.metavar, argument.help or "") for argument in self._parameters(ctx, "argument")
        ]
        options = {option.opts[0]: option.get_help_record(ctx) for option in self._parameters(ctx, "option")}
        common = [options.pop(flag) for flag in _COMMON_OPTIONS.get(self.name or "", ())]
        sections = {
            "Arguments": arguments,
            "Common options": common,
            "More options" if common else "Options": list(options.values()),
        }
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def _parameters(self, ctx: Any, kind: str) -> list[Any]:
        return [parameter for parameter in self.get_params(ctx) if parameter.param_type_name == kind]
