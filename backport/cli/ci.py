"""The `ci` command."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from backport.cli.options import REPOSITORY_OPTIONS, PlainHelpCommand, number_option, with_options
from backport.cli.output import Outcome, emit
from backport.errors import hide_secrets
from backport.options import Options

if TYPE_CHECKING:
    from backport.ci.report import CiReport


@with_options(
    *REPOSITORY_OPTIONS, "releases", "all_releases", "branch", "source", "fork", "dry_run", "verbose"
)
def ci(
    options: Options,
    pulls: Annotated[
        list[str] | None, Argument(metavar="[PR]...", help="Default: the release's open backport PRs.")
    ] = None,
    providers: Annotated[
        list[str] | None,
        Option("--provider", metavar="NAME", help="azp, bot, prow, actions or your own. Repeatable."),
    ] = None,
    pipelines: Annotated[
        list[str] | None, Option("--pipeline", metavar="NAME", help="A pipeline that must pass. Repeatable.")
    ] = None,
    retries: Annotated[
        int | None,
        number_option(
            "--retries", int, minimum=0, metavar="N", help="Reruns of a check on one commit. Default: 3."
        ),
    ] = None,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Also start checks that fail on the release branch, did not start, or are held back.",
        ),
    ] = False,
    probe: Annotated[
        str | None, Option("--probe", metavar="STAGES", help="Start only a partial run, which never counts.")
    ] = None,
    auto_merge: Annotated[
        str | None,
        Option("--auto-merge", metavar="[squash|merge|rebase]", help="Turn on GitHub's auto-merge."),
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Repeat until all checks pass, or reruns or time run out.")
    ] = False,
    timeout: Annotated[
        float,
        number_option("--timeout", float, minimum=0, metavar="MINUTES", help="The time limit for --watch."),
    ] = 360,
    interval: Annotated[
        float | None,
        number_option(
            "--interval", float, minimum=1, metavar="SECONDS", help="Time between polls. Default: 30 or more."
        ),
    ] = None,
) -> Outcome:
    """Show the checks, and rerun only what failed or never started."""
    from backport.ci.request import CiRequest
    from backport.cli.reports.ci import show
    from backport.commands.ci import ci

    request = CiRequest(
        pulls=pulls or (),
        providers=providers or (),
        pipelines=pipelines or (),
        retries=retries,
        force=force,
        probe=probe,
        auto_merge=auto_merge,
        watch=watch,
        timeout=timeout,
        interval=interval,
    )
    display = _live_table if watch and sys.stderr.isatty() else _log_lines
    with display() as on_poll:
        return Outcome(ci(options, request, on_poll), show)


@contextlib.contextmanager
def _live_table() -> Iterator[Callable[["CiReport"], None]]:
    """For a terminal: redraws the report after each poll."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from backport.cli.reports.ci import show

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:

        def redraw(report: "CiReport") -> None:
            live.update(Text.from_ansi(hide_secrets(show(report)), no_wrap=True), refresh=True)

        yield redraw


@contextlib.contextmanager
def _log_lines() -> Iterator[Callable[["CiReport"], None]]:
    """For a log: prints a line about a pull request whenever its state changes."""
    from backport.cli.reports.ci import headline

    last_lines: dict[int, str] = {}

    def log(report: "CiReport") -> None:
        for pull_report in report.pulls:
            number = pull_report.pull.number
            line = f"{headline(pull_report)}; {len(pull_report.triggered)} triggered"
            if last_lines.get(number) != line:
                emit(line, err=True)
            last_lines[number] = line

    yield log


class CiParser(PlainHelpCommand):
    """Allows `--auto-merge` without a value, which typer itself cannot do."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from backport.ci.request import ANY_METHOD

        words = []
        for word, following in itertools.pairwise([*args, ""]):
            if word == "--auto-merge" and not following.isalpha():
                word = f"--auto-merge={ANY_METHOD}"
            words.append(word)
        return super().parse_args(ctx, words)
