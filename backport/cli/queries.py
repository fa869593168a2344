"""The commands that show what releases contain: `notes`, `audit`, `where` and `status`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backport.cli.output import Outcome
from backport.cli.shared_options import RELEASE_OPTIONS, SELECTION_OPTIONS, with_options
from backport.options import Options


@with_options(*RELEASE_OPTIONS, "dry_run")
def notes(
    options: Options,
    start: Annotated[
        str | None,
        Option("--from", metavar="REV", help="Default: the previous release tag, or the branch point."),
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="REV", help="Default: the branch's tip.")] = None,
    tag: Annotated[
        str | None,
        Option("--tag", metavar="TAG", help="Default: the tag on the tip, or the next patch version."),
    ] = None,
    pending: Annotated[bool, Option("--pending", help="Include the changes in open backport PRs.")] = False,
    format: Annotated[
        str | None, Option("--format", metavar="F", help="table (the default), markdown, rst, csv or json.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            "--columns", metavar="A,B", help="Add author, labels, date, release-commit, backport-pr, section."
        ),
    ] = None,
    template: Annotated[
        Path | None, Option("--template", metavar="FILE", help="Your own Jinja template.")
    ] = None,
    changelog: Annotated[
        Path | None, Option("--changelog", metavar="FILE", help="Insert or refresh this version's section.")
    ] = None,
    draft_release: Annotated[
        bool, Option("--draft-release", help="Create or update the draft GitHub release.")
    ] = False,
    force: Annotated[
        bool,
        Option("--force", help="With --changelog or --draft-release: replace notes that a person edited."),
    ] = False,
) -> Outcome:
    """Write release notes that name the original changes."""
    from backport.commands.notes import NotesRequest, notes
    from backport.views.reports.notes import show

    request = NotesRequest(
        start=start,
        end=end,
        tag=tag,
        pending=pending,
        format=format,
        columns=columns or (),
        template=template,
        changelog=changelog,
        draft_release=draft_release,
        force=force,
    )
    return Outcome(notes(options, request), show)


@with_options(*SELECTION_OPTIONS, "verbose")
def audit(options: Options) -> Outcome:
    """List what a release is missing, or should not contain."""
    from backport.commands.audit import audit
    from backport.views.reports.audit import show

    return Outcome(audit(options), show)


@with_options(*RELEASE_OPTIONS)
def where(
    options: Options, ref: Annotated[str, Argument(metavar="REF", help="123, #123, a URL or a SHA.")]
) -> Outcome:
    """Show which release branches and tags contain a change."""
    from backport.commands.where import where
    from backport.views.reports.where import show

    return Outcome(where(options, ref), show)


@with_options(*SELECTION_OPTIONS, "verbose")
def status(options: Options) -> Outcome:
    """Show the status of labelled pull requests in every active release."""
    from backport.commands.status import status
    from backport.views.reports.status import show

    return Outcome(status(options), show)
