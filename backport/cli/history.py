"""The commands that say what releases hold: `notes`, `audit`, `where` and `status`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from backport.cli.app import CHOICE, RELEASE, Outcome, command

if TYPE_CHECKING:
    from backport.options import Options


@command("notes", *RELEASE, "dry_run")
def notes(
    options: "Options",
    start: Annotated[
        str | None,
        Option("--from", metavar="REV", help="Default: the previous release tag, or the branch point."),
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="REV", help="Default: the branch's tip.")] = None,
    tag: Annotated[
        str | None,
        Option("--tag", metavar="TAG", help="The version's tag. Default: the tip's, or the next patch."),
    ] = None,
    pending: Annotated[bool, Option("--pending", help="Add what open backport PRs hold.")] = False,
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
        Path | None, Option("--changelog", metavar="FILE", help="Insert or replace this version's section.")
    ] = None,
    draft_release: Annotated[
        bool, Option("--draft-release", help="Create or update the draft GitHub release.")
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
    )
    return notes(options, request), show


@command("audit", *CHOICE)
def audit(options: "Options") -> Outcome:
    """List what a release still lacks, or should not hold."""
    from backport.commands.audit import audit
    from backport.views.reports.audit import show

    return audit(options), show


@command("where", *RELEASE)
def where(
    options: "Options", ref: Annotated[str, Argument(metavar="REF", help="123, #123, a URL or a SHA.")]
) -> Outcome:
    """Show which release branches and tags hold a change."""
    from backport.commands.where import where
    from backport.views.reports.where import show

    return where(options, ref), show


@command("status", *CHOICE)
def status(options: "Options") -> Outcome:
    """Show labelled pull requests against every active release."""
    from backport.commands.status import status
    from backport.views.reports.status import show

    return status(options), show
