"""`backport notes`: release notes that name the original changes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from backport.errors import Exit, UsageError
from backport.git.refs import RefStore
from backport.history.commit_range import CommitRange
from backport.model import Json
from backport.notes import changelog as changelogs
from backport.notes import formats
from backport.notes.collect import collect
from backport.notes.details import contributors, describe, name_backports
from backport.notes.entry import Entry
from backport.notes.formats import Notes
from backport.notes.sections import arrange
from backport.notes.span import Span, find_span
from backport.options import Options
from backport.releases.release import Release
from backport.views.text.document import document
from backport.workspace.find_targets import find_targets
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import load_release

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class NotesRequest:
    """Each field is the option of that name. `start` is `--from`, and `end` is `--to`."""

    start: str | None = None
    end: str | None = None
    tag: str | None = None
    pending: bool = False
    format: str | None = None
    columns: Sequence[str] = ()
    template: Path | None = None
    changelog: Path | None = None
    draft_release: bool = False


@dataclass(frozen=True)
class Written:
    kind: str  # changelog or draft-release
    place: str
    action: str  # create, update or keep


@dataclass
class NotesReport:
    branch: str
    span: Span
    notes: Notes
    dry_run: bool
    text: str = ""
    writes: list[Written] = field(default_factory=list)
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {
            "branch": self.branch,
            "version": self.span.version,
            "tag": self.span.tag,
            "from": self.span.start,
            "to": self.span.end,
            "entries": [entry.to_json() for entry in self.notes.entries],
            "sections": self.notes.sections,
            "contributors": self.notes.contributors,
            "writes": [vars(written) for written in self.writes],
            "dry_run": self.dry_run,
        }


def notes(options: Options, request: NotesRequest) -> NotesReport:
    _check(options, request)
    columns = formats.choose_columns(request.columns)
    if options.offline and request.end and not (options.branch or options.releases):
        options = replace(options, branch=request.end)
    with open_workspace(options) as workspace:
        target = find_targets(workspace)[0]
        release = load_release(workspace, target)
        span = find_span(workspace, target, request.start, request.end, request.tag)
        _log.info("Reading %s since %s", release.branch, span.start_name)
        entries = _entries(release, span)
        name_backports(release.pulls.merged, entries)
        entries = describe(
            workspace, entries + _pending(release, workspace.remote, entries) if request.pending else entries
        )
        entries, sections = arrange(workspace, entries, span.end)
        found = Notes(span.version, entries, sections, contributors(entries), options.source_repo or "")
        report = NotesReport(release.branch, span, found, options.dry_run)
        _deliver(workspace, report, request, columns)
        return report


def _check(options: Options, request: NotesRequest) -> None:
    if len(options.releases) > 1:
        raise UsageError("Notes are for one release.", "Give --release once.")
    if request.format not in (None, *formats.FORMATS):
        hint = f"Choose from {', '.join(formats.FORMATS)}, or give --template FILE."
        raise UsageError(f"--format {request.format}: there is no such format.", hint)
    if request.format and request.template:
        raise UsageError("--template is a format of its own.", "Leave out --format.")
    if request.format in ("csv", "json") and (request.changelog or request.draft_release):
        raise UsageError(f"--format {request.format} is not for readers.", "Use markdown, rst or table.")
    if options.offline and (request.pending or request.draft_release):
        flag = "--pending" if request.pending else "--draft-release"
        raise UsageError(f"{flag} needs GitHub.", "Leave out --offline.")


def _entries(release: Release, span: Span) -> list[Entry]:
    repo = release.source.repo
    base = CommitRange(repo, span.end, span.start).cut or span.start
    source = CommitRange(repo, release.source.tip, base)
    entries = collect(release.presence.of_range(source, span.end, span.start))
    if repo.is_ancestor(span.start, span.end):
        return entries
    shipped = release.presence.of_range(source, span.start).held(
        entry.commit for entry in entries
    )  # by an older release's branch
    return [entry for entry in entries if entry.commit not in shipped]


def _pending(release: Release, remote: RefStore, entries: list[Entry]) -> list[Entry]:
    listed, pending = {sha for entry in entries for sha in entry.commits}, []
    for pull in release.pulls.fetch_finished(remote):
        for entry in collect(release.presence.added_by(pull.head_sha)):
            if listed.isdisjoint(entry.commits):
                listed.update(entry.commits)
                pending.append(replace(entry, pending=True, backport_pr=pull.number))
    return pending


def _deliver(workspace: Workspace, report: NotesReport, request: NotesRequest, columns: list[str]) -> None:
    """Everything is checked before anything is written."""
    found, options = report.notes, workspace.options

    def text(usual: str, level: int = 2, rule: str = "-") -> str:
        if request.template:
            return formats.from_template(found, options.find(request.template))
        return {
            "table": lambda: formats.as_table(found, columns),
            "markdown": lambda: formats.as_markdown(found, level),
            "rst": lambda: formats.as_rst(found, rule),
            "csv": lambda: formats.as_csv(found, columns),
            "json": lambda: document(report.to_json()),
        }[request.format or usual]()

    path, data, draft = request.changelog and options.directory / request.changelog, b"", None
    usual = "rst" if path and changelogs.is_rst(path) else "markdown"
    report.text = text(usual if path or request.draft_release else "table")
    if path:
        data = changelogs.updated(path, found.version, lambda style: text(usual, *style))
        action = "create" if not path.exists() else "keep" if data == path.read_bytes() else "update"
        report.writes.append(Written("changelog", str(path), action))
    if request.draft_release and workspace.connection:
        from backport.notes.draft import Draft

        draft = Draft(workspace.connection.github, report.span.tag, report.branch, text("markdown"))
    if path and not options.dry_run and report.writes[0].action != "keep":
        changelogs.write(path, data)
    if draft:
        if not options.dry_run:
            draft.save()
        report.writes.append(
            Written("draft-release", draft.release.url if draft.release else draft.tag, draft.action)
        )
