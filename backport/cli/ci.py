"""The `ci` command."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from backport.cli.app import PLACE, Outcome, app, command
from backport.cli.output import emit

if TYPE_CHECKING:
    from backport.ci.report import CiReport
    from backport.options import Options


@command("ci", *PLACE, "releases", "all_releases", "branch", "source", "fork", "dry_run")
def ci(
    options: "Options",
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
        Option("--retries", metavar="N", min=0, help="Reruns for each check and head. Default: 3."),
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Also rerun what fails on the release branch, or did not start when asked."),
    ] = False,
    probe: Annotated[
        str | None, Option("--probe", metavar="STAGES", help="Start only a partial run, which never counts.")
    ] = None,
    auto_merge: Annotated[
        str | None,
        Option("--auto-merge", metavar="[squash|merge|rebase]", help="Turn on GitHub's auto-merge."),
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Go on until green, out of reruns or out of time.")
    ] = False,
    timeout: Annotated[
        float, Option("--timeout", metavar="MINUTES", min=0, help="How long --watch goes on.")
    ] = 360,
    interval: Annotated[
        float | None,
        Option("--interval", metavar="SECONDS", min=1, help="Between polls. Default: 30 or more."),
    ] = None,
) -> Outcome:
    """Show the checks, and rerun only what failed or never started."""
    from backport.ci.request import CiRequest
    from backport.commands.ci import ci
    from backport.views.reports.ci import show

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
    with _live_table() if watch and sys.stderr.isatty() else contextlib.nullcontext(_logger()) as on_poll:
        return ci(options, request, on_poll), show


@contextlib.contextmanager
def _live_table() -> Iterator[Callable[["CiReport"], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from backport.errors import hide_secrets
    from backport.views.reports.ci import show

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        yield lambda report: live.update(
            Text.from_ansi(hide_secrets(show(report)), no_wrap=True), refresh=True
        )


def _logger() -> Callable[["CiReport"], None]:
    """For a log: a line when something changed."""
    from backport.views.reports.ci import headline

    last: dict[int, str] = {}

    def log(report: "CiReport") -> None:
        for pull in report.pulls:
            line = f"{headline(pull)}; {len(pull.triggered)} triggered"
            if last.get(pull.pull.number) != line:
                emit(line, err=True)
            last[pull.pull.number] = line

    return log


class _OptionalMethod(TyperCommand):
    """Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from backport.ci.request import ANY_METHOD

        filled = [
            f"{word}={ANY_METHOD}" if word == "--auto-merge" and not following.isalpha() else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, filled)


app.registered_commands[-1].cls = _OptionalMethod
