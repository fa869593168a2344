"""The commands that help to choose changes: `suggest`, `dashboard`, `audit`, `where` and `status`."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from backport.cli.options import RELEASE_OPTIONS, REPOSITORY_OPTIONS, SELECTION_OPTIONS, with_options
from backport.cli.output import Outcome
from backport.options import Options

_DATE_FORMATS = ["%Y-%m-%d"]
_SUGGESTIONS_ON_A_SCREEN = 10


@with_options(*RELEASE_OPTIONS, "all_releases", "dry_run", "verbose")
def suggest(
    options: Options,
    start: Annotated[
        str | None, Option("--from", metavar="REV", help="Only changes after this source revision.")
    ] = None,
    limit: Annotated[
        int | None,
        Option("--limit", metavar="N", help="How many. 0 lists all. Default: 10, or 20 with --json."),
    ] = None,
    paths: Annotated[
        list[str] | None, Option("--path", metavar="GLOB", help="Only changes to these paths. Repeatable.")
    ] = None,
    with_labels: Annotated[
        list[str] | None, Option("--label", metavar="L", help="Only PRs with this label. Repeatable.")
    ] = None,
    since: Annotated[
        datetime | None,
        Option("--since", metavar="DATE", formats=_DATE_FORMATS, help="Merged on or after YYYY-MM-DD."),
    ] = None,
    until: Annotated[
        datetime | None,
        Option("--until", metavar="DATE", formats=_DATE_FORMATS, help="Merged on or before YYYY-MM-DD."),
    ] = None,
    accept: Annotated[
        list[str] | None, Option("--accept", metavar="REF", help="Label it for the release. Repeatable.")
    ] = None,
    reject: Annotated[
        list[str] | None, Option("--reject", metavar="REF", help="Keep it out of the release. Repeatable.")
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Show each diff, and ask what to do.")
    ] = False,
    as_json: bool = False,
) -> Outcome:
    """Rank the changes that a release lacks and nobody has decided on."""
    from backport.cli.dialogs import terminal_question
    from backport.cli.reports.choosing import show_suggest
    from backport.commands.suggest import suggest
    from backport.picking.suggest.suggestion import SuggestRequest

    if limit is None:
        limit = SuggestRequest.limit if as_json else _SUGGESTIONS_ON_A_SCREEN
    request = SuggestRequest(
        start=start,
        limit=limit,
        paths=paths or (),
        with_labels=with_labels or (),
        since=since.date() if since else None,
        until=until.date() if until else None,
        accept=accept or (),
        reject=reject or (),
    )
    return Outcome(suggest(options, request, terminal_question() if interactive else None), show_suggest)


@with_options(*REPOSITORY_OPTIONS, "releases", "all_releases", "branch", "source", "fork", "dry_run")
def dashboard(
    options: Options,
    limit: Annotated[
        int, Option("--limit", metavar="N", min=0, max=100, help="How many suggestions to show.")
    ] = 10,
) -> Outcome:
    """Keep one issue for each release up to date, and label the suggestions that are ticked there."""
    from backport.cli.reports.choosing import show_dashboard
    from backport.commands.dashboard import dashboard

    return Outcome(dashboard(options, limit=limit), show_dashboard)


@with_options(*SELECTION_OPTIONS, "verbose")
def audit(options: Options) -> Outcome:
    """List what a release is missing, or should not contain."""
    from backport.cli.reports.choosing import show_audit
    from backport.commands.audit import audit

    return Outcome(audit(options), show_audit)


@with_options(*RELEASE_OPTIONS)
def where(
    options: Options, ref: Annotated[str, Argument(metavar="REF", help="123, #123, a URL or a SHA.")]
) -> Outcome:
    """Show which release branches and tags contain a change."""
    from backport.cli.reports.choosing import show_where
    from backport.commands.where import where

    return Outcome(where(options, ref), show_where)


@with_options(*SELECTION_OPTIONS, "verbose")
def status(options: Options) -> Outcome:
    """Show the status of labelled pull requests in every active release."""
    from backport.cli.reports.choosing import show_status
    from backport.commands.status import status

    return Outcome(status(options), show_status)
