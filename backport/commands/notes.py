"""`backport notes`: release notes that name the original changes."""

from dataclasses import replace

from backport.commands.release.upcoming import collect_notes, find_span, find_upcoming
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import load_release
from backport.errors import UsageError
from backport.history.releases.release import Release
from backport.options import Options
from backport.shipping.notes import formats
from backport.shipping.notes.deliver import NotesReport, NotesRequest, Written, deliver
from backport.shipping.notes.span import Span

__all__ = ["NotesReport", "NotesRequest", "Written", "notes"]


def notes(options: Options, request: NotesRequest) -> NotesReport:
    """Write the notes of one release."""
    _check(options, request)
    if options.offline and request.end and not (options.branch or options.releases):
        options = replace(options, branch=request.end)
    if request.changelog:
        request = replace(request, changelog=options.directory / request.changelog)
    if request.template:
        request = replace(request, template=options.find(request.template))
    with open_workspace(options) as workspace:
        release = load_release(workspace, find_targets(workspace)[0])
        span = find_span(workspace, release, request.start, request.end, request.tag)
        is_tagged = span.tag in workspace.remote.tags and not (request.end or request.tag)
        if request.pending and is_tagged and (following := _following(workspace, release, span)):
            span = find_span(workspace, release, request.start, None, following)
        found = collect_notes(workspace, release, span, pending=request.pending)
        report = NotesReport(release.branch, span, found, options.dry_run)
        github = workspace.connection.github if workspace.connection else None
        return deliver(report, request, github)


def _following(workspace: Workspace, release: Release, span: Span) -> str | None:
    """The tag of the version that the open PRs are for, when the branch's tip has shipped."""
    if not release.pulls.fetch_ready(workspace.remote):
        return None
    following = find_upcoming(workspace, release, span.end, span.version).following()
    return following.tag if following else None


def _check(options: Options, request: NotesRequest) -> None:
    if len(options.releases) > 1:
        raise UsageError("Notes are for one release.", "Give --release once.")
    if request.format not in (None, *formats.FORMATS):
        hint = f"Choose from {', '.join(formats.FORMATS)}, or give --template FILE."
        raise UsageError(f"--format {request.format}: there is no such format.", hint)
    if request.format and request.template:
        raise UsageError("--template cannot be combined with --format.", "Leave out --format.")
    if request.format in ("csv", "json") and (request.changelog or request.draft_release):
        raise UsageError(
            f"--format {request.format} cannot be used in a changelog or a release.",
            "Use markdown, rst or table.",
        )
    if request.force and not (request.changelog or request.draft_release):
        raise UsageError("--force applies only to --changelog and --draft-release.", "Leave it out.")
    if options.offline and (request.pending or request.draft_release):
        flag = "--pending" if request.pending else "--draft-release"
        raise UsageError(f"{flag} needs GitHub.", "Leave out --offline.")
    formats.choose_columns(request.columns)  # raises for an unknown one
