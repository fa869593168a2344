"""`backport notes`: release notes that name the original changes."""

import logging
from dataclasses import replace

from backport.errors import UsageError
from backport.notes import details, formats
from backport.notes.categories import read_categories
from backport.notes.deliver import deliver
from backport.notes.formats import Notes
from backport.notes.people import contributors, with_people
from backport.notes.report import NotesReport, NotesRequest, Written
from backport.notes.sections import arrange
from backport.notes.span import Span, SpanFinder
from backport.notes.span_entries import entries_in, pending_entries
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.releases.release import Release
from backport.workspace.find_targets import find_targets
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import load_release

__all__ = ["NotesReport", "NotesRequest", "Written", "notes"]

log = logging.getLogger(__name__)


def notes(options: Options, request: NotesRequest) -> NotesReport:
    """Write the notes of one release."""
    _check(options, request)
    columns = formats.choose_columns(request.columns)
    if options.offline and request.end and not (options.branch or options.releases):
        options = replace(options, branch=request.end)
    if request.changelog:
        request = replace(request, changelog=options.directory / request.changelog)
    if request.template:
        request = replace(request, template=options.find(request.template))
    with open_workspace(options) as workspace:
        release = load_release(workspace, find_targets(workspace)[0])
        finder = SpanFinder(release, workspace.remote, workspace.source.name)
        span = finder.find(request.start, request.end, request.tag)
        found = _read_notes(workspace, release, span, pending=request.pending)
        report = NotesReport(release.branch, span, found, options.dry_run)
        github = workspace.connection.github if workspace.connection else None
        return deliver(report, request, columns, github, WriteRecorder(dry_run=report.dry_run))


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
    if options.offline and (request.pending or request.draft_release):
        flag = "--pending" if request.pending else "--draft-release"
        raise UsageError(f"{flag} needs GitHub.", "Leave out --offline.")


def _read_notes(workspace: Workspace, release: Release, span: Span, *, pending: bool) -> Notes:
    log.info("Reading %s since %s", release.branch, span.start_name)
    repo = workspace.repo
    config = workspace.config.notes
    entries = details.with_backport_prs(release.pulls.merged, entries_in(release, span))
    if pending:
        entries += pending_entries(release, workspace.remote, entries)
    categories = read_categories(repo, config, [span.end, workspace.source.tip])
    if workspace.connection:
        pulls = details.read_pulls(
            repo, workspace.connection.github, workspace.connection.source_github, entries
        )
    else:
        pulls = {}
        categories = categories._replace(sections=())  # with no labels, a catch-all would take everything
    entries = with_people(repo, workspace.source.tip, config.bots, details.with_details(repo, entries, pulls))
    entries, sections = arrange(entries, categories)
    return Notes(span.version, entries, sections, contributors(entries), workspace.project.upstream or "")
