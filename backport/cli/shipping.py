"""The commands at the two ends of a release: `cut`, `prepare`, `notes`, `ready` and `ship`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from backport.cli.options import RELEASE_OPTIONS, REPOSITORY_OPTIONS, SELECTION_OPTIONS, with_options
from backport.cli.output import Outcome, emit, hide_spinner
from backport.options import Options

if TYPE_CHECKING:
    from backport.commands.release.reports import ShipReport


VersionOption = Annotated[
    str | None,
    Option("--version", metavar="V", help="The version. Default: the prepared one, else the next."),
]
SkipOption = Annotated[
    list[str] | None,
    Option("--skip", metavar="CHECK", help="picks, audit, changes, version, changelog or ci. Repeatable."),
]


@with_options(*REPOSITORY_OPTIONS, "branch", "source", "dry_run")
def cut(
    options: Options,
    version: Annotated[str, Argument(metavar="VERSION", help="Such as 1.25, or 1.24.3.")],
    start: Annotated[
        str | None,
        Option("--from", metavar="REV", help="Default: the line's last tag, else the source branch."),
    ] = None,
) -> Outcome:
    """Create a release's branch and label, and carry over the requests that missed the previous one."""
    from backport.cli.reports.shipping import show_cut
    from backport.commands.cut import cut

    return Outcome(cut(options, version, start=start), show_cut)


@with_options(*RELEASE_OPTIONS, "fork", "dry_run", "verbose")
def prepare(
    options: Options,
    version: VersionOption = None,
    build_changelog: Annotated[
        bool, Option("--build-changelog", help="Run the project's fragment tool, or `changelog_command`.")
    ] = False,
    changelog_command: Annotated[
        str | None, Option("--changelog-command", metavar="CMD", help="Write it with this shell command.")
    ] = None,
    no_push: Annotated[bool, Option("--no-push", help="Leave the work branch local.")] = False,
    draft: Annotated[bool, Option("--draft", help="Open a new pull request as a draft.")] = False,
) -> Outcome:
    """Add the version bump and the changelog section to the backport PR."""
    from backport.cli.reports.shipping import show_prepare
    from backport.commands.prepare import prepare
    from backport.commands.release.reports import PrepareRequest

    request = PrepareRequest(
        version=version,
        build_changelog=build_changelog,
        changelog_command=changelog_command,
        no_push=no_push,
        draft=draft,
    )
    return Outcome(prepare(options, request), show_prepare)


@with_options(*SELECTION_OPTIONS, "dry_run")
def ready(
    options: Options,
    version: VersionOption = None,
    skip: SkipOption = None,
    pending: Annotated[
        bool, Option("--pending", help="Judge as if the open backport PRs were merged.")
    ] = False,
) -> Outcome:
    """Say whether a release can be tagged, and how to fix what is in the way."""
    from backport.cli.reports.shipping import show_ready
    from backport.commands.release.reports import ReadyRequest
    from backport.commands.ship import ready

    return Outcome(
        ready(options, ReadyRequest(version=version, skip=skip or (), pending=pending)), show_ready
    )


@with_options(
    *REPOSITORY_OPTIONS, "releases", "branch", "source", "source_repo", "labels", "milestone", "dry_run"
)
def ship(
    options: Options,
    version: VersionOption = None,
    skip: SkipOption = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first. Only a terminal is asked.")] = False,
    draft: Annotated[
        bool | None,
        Option("--draft/--no-draft", help="Tag, and leave the release a draft. A later `ship` publishes it."),
    ] = None,
    also_tag: Annotated[
        list[str] | None,
        Option("--also-tag", metavar="NAME", help="A further tag for the commit. Repeatable."),
    ] = None,
    notify: Annotated[bool, Option("--notify", help="Tell the source PRs which version has them.")] = False,
    next_version: Annotated[
        bool, Option("--next-version", help="Open a PR that sets the next development version.")
    ] = False,
    carry_changelog: Annotated[
        bool, Option("--carry-changelog", help="Open a PR that copies the section to the source branch.")
    ] = False,
) -> Outcome:
    """Tag a release that is ready, and publish it on GitHub."""
    from backport.cli.reports.shipping import show_ship
    from backport.commands.release.reports import ShipRequest
    from backport.commands.ship import ship

    request = ShipRequest(
        version=version,
        skip=skip or (),
        draft=draft,
        also_tag=also_tag or (),
        notify=notify,
        next_version=next_version,
        carry_changelog=carry_changelog,
    )
    asks = not yes and sys.stdin.isatty()
    return Outcome(ship(options, request, _confirm if asks else None), show_ship)


def _confirm(report: "ShipReport") -> bool:
    from backport.cli.reports.shipping import describe_shipment

    hide_spinner()
    emit(describe_shipment(report), err=True)
    return typer.confirm("Ship it?", err=True)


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
    from backport.cli.reports.shipping import show_notes
    from backport.commands.notes import NotesRequest, notes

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
    return Outcome(notes(options, request), show_notes)
