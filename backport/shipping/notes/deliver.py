"""What `notes` is asked and reports, and its delivery: into a changelog, or a draft release on GitHub."""

import datetime
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from backport.changelog.headings import Markup
from backport.changelog.sections import Changelog
from backport.errors import Exit, UsageError
from backport.github.client import GitHubClient
from backport.github.releases import Release, find_release
from backport.github.writer import GitHubWriter
from backport.model import Json
from backport.recorder import WriteRecorder
from backport.shipping.notes import formats
from backport.shipping.notes.formats import Notes, SectionStyle, from_template, learn_style
from backport.shipping.notes.refresh import NO_CHANGES, checksums, is_unedited, lost_lines, refresh
from backport.shipping.notes.span import Span
from backport.text import marks, terminal
from backport.text.document import Document, size_of
from backport.text.other_formats import document
from backport.text.terminal import count

MAX_BODY_LENGTH = 125_000  # GitHub's limit
_KIND = "release-notes"
_GENERATED = "generated"  # the mark with a checksum of each line that we wrote
_START = marks.mark(_KIND)
_END = marks.mark("end")


@dataclass(frozen=True, kw_only=True)
class NotesRequest:
    """The request of `notes`. Each field is the option of that name; `start` is --from, and `end` is --to."""

    start: str | None = None
    end: str | None = None
    tag: str | None = None
    pending: bool = False
    format: str | None = None
    columns: Sequence[str] = ()
    template: Path | None = None
    changelog: Path | None = None
    draft_release: bool = False
    force: bool = False


@dataclass(frozen=True)
class Written:
    """A place where the notes were put, or with --dry-run, would be."""

    kind: str  # changelog or draft-release
    place: str  # a path, a URL or a tag
    action: str  # create, update or keep


@dataclass
class NotesReport:
    """The notes, as values and as `text` in the format that was asked for."""

    branch: str
    span: Span
    notes: Notes
    dry_run: bool
    text: str = ""
    writes: list[Written] = field(default_factory=list)
    exit_code: Exit = Exit.DONE
    day: datetime.date = field(default_factory=datetime.date.today)  # for a new heading in the changelog

    def to_json(self) -> Json:
        return {
            "branch": self.branch,
            "version": self.span.version,
            "tag": self.span.tag,
            "previous_tag": self.span.previous.name if self.span.previous else None,
            "from": self.span.start,
            "to": self.span.end,
            "entries": [entry.to_json() for entry in self.notes.entries],
            "sections": self.notes.sections,
            "contributors": self.notes.contributors,
            "writes": [vars(written) for written in self.writes],
            "dry_run": self.dry_run,
        }


def deliver(report: NotesReport, request: NotesRequest, github: GitHubClient | None) -> NotesReport:
    """The report with its text and its writes. Everything is checked before anything is written."""
    path = request.changelog
    usual_format = "rst" if path and path.suffix.lower() == ".rst" else "markdown"
    text = _render(report, request, usual_format if path or request.draft_release else "table")
    data = _updated_changelog(path, report, request, usual_format) if path else b""
    draft = None
    if request.draft_release and github:
        body = _render(report, request, "markdown")
        draft = prepare_draft(github, report.span.tag, report.branch, body, force=request.force)

    recorder = WriteRecorder(dry_run=report.dry_run)
    writes = []
    if path:
        writes.append(_save_changelog(path, data, recorder))
    if draft and github:
        writes.append(Written("draft-release", draft.save(GitHubWriter(github, recorder)), draft.action))
    return replace(report, text=text, writes=writes)


def _render(report: NotesReport, request: NotesRequest, usual: str, style: SectionStyle | None = None) -> str:
    """In the user's template or format, or else in the one that is `usual` for the place."""
    notes = report.notes
    style = style or SectionStyle()
    if request.template:
        return from_template(notes, request.template)
    match request.format or usual:
        case "table":
            return formats.as_table(notes, formats.choose_columns(request.columns))
        case "markdown":
            return SectionStyle(style.level).render(notes)
        case "rst":
            return SectionStyle(rule=style.rule, markup=Markup.RST).render(notes)
        case "csv":
            return formats.as_csv(notes, formats.choose_columns(request.columns))
        case _:
            return document(report.to_json())


def _updated_changelog(path: Path, report: NotesReport, request: NotesRequest, usual_format: str) -> bytes:
    """The changelog with the notes in it. Raises if written text would be lost, unless that is forced."""
    notes = report.notes
    changelog = Changelog(_read(path), str(path))
    style = learn_style(changelog, notes.version)
    if request.template or request.format not in (None, usual_format):
        body = _render(report, request, usual_format, style)
    else:
        body = style.render(notes)
    body = body.strip("\n") or NO_CHANGES
    if problem := changelog.why_not_writable(notes.version, body):
        hint = "Leave out --changelog to print the notes, and write the section yourself."
        raise UsageError(f"Cannot write a section in {path}: {problem}.", hint)
    lost = lost_lines(changelog.text(changelog.find(notes.version)), body)
    if lost and not request.force:
        raise UsageError(
            f"The section for {notes.version} in {path} has {count(len(lost), 'line')} that these notes "
            f"would remove. The first is: {terminal.text(lost[0].strip(), terminal.WIDTH)}",
            "Give --force to replace the section, or leave out --changelog to print the notes.",
        )
    return changelog.with_section(notes.version, body, report.day).data


def _read(path: Path) -> bytes:
    """A file that does not exist yet is empty, provided that its directory exists."""
    try:
        return path.read_bytes() if path.exists() or not path.parent.is_dir() else b""
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}.", "Check the name after --changelog."
        ) from None


def _write(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that a full disk cannot cost the old text."""
    draft = path.with_name(f".{path.name}.backport")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _save_changelog(path: Path, data: bytes, recorder: WriteRecorder) -> Written:
    action = "update" if path.exists() else "create"
    if path.exists() and path.read_bytes() == data:
        return Written("changelog", str(path), "keep")
    recorder.write(f"{action} {path}", lambda: _write(path.resolve(), data))
    return Written("changelog", str(path), action)


class Draft(NamedTuple):
    """The draft release as it should be. `existing` is the one that GitHub has now."""

    tag: str
    branch: str
    body: str
    existing: Release | None

    @property
    def action(self) -> str:
        if not self.existing:
            return "create"
        return "keep" if self.body == self.existing.body else "update"

    def save(self, github: GitHubWriter) -> str:
        """Create or update the draft. Returns its URL, or the tag if a dry run did not create it."""
        if not self.existing:
            created = github.create_draft_release(self.tag, self.branch, self.body)
            return created.url if created else self.tag
        if self.action == "update":
            github.update_draft_release(self.existing, self.branch, self.body)
        return self.existing.url


def prepare_draft(
    github: GitHubClient,
    tag: str,
    branch: str,
    notes: str,
    *,
    listed: str | None = None,
    force: bool = False,
) -> Draft:
    """Check that the notes can go into the draft of this tag. Writes nothing.

    Notes that a person has edited are only refreshed, unless `force` is set. `listed` has the entries
    for that, if `notes` is in other words.
    """
    existing = find_release(github, tag)
    if existing and not existing.draft:
        hint = "A published release is never changed. Name the next version with --tag."
        raise UsageError(f"The release {existing.tag} is already published.", hint)
    if len(notes) > MAX_BODY_LENGTH:
        hint = "Narrow the range with --from, or use --changelog."
        raise UsageError(f"The notes are longer than the {MAX_BODY_LENGTH:,} characters of a release.", hint)
    body = with_notes(existing.body if existing else "", notes, listed or notes, force=force)
    return Draft(tag, branch, body, existing)


def without_marks(body: str) -> str:
    """The text that a reader of the release sees."""
    return marks.without_marks(body).strip("\r\n")


def with_notes(body: str, notes: str, listed: str, *, force: bool) -> str:
    """Update our block, or add it at the end. People's edits inside it stay there, unless `force` is set."""
    document = Document(marks.on_own_lines(body, _START), "The draft release", MAX_BODY_LENGTH)
    text = generated = notes
    for block in document.blocks(_KIND)[:1]:
        if marks.kind_of(document.lines[block[-1]]) != "end":  # then nothing tells our text from theirs
            document = document.claim(block[:1])
            continue
        document = document.claim(block)
        old = "\n".join(document.lines[block.start : block.stop])
        if not force:
            text, generated = _refreshed(old, notes, listed)
    record = marks.mark(_GENERATED, *checksums(generated))
    ending = [record, _END] if size_of([text, record]) <= document.room else [_END]
    return document.update([[_START], [text], ending])


def _refreshed(old_block: str, notes: str, listed: str) -> tuple[str, str]:
    """The new notes with whatever people did to the old ones, and the part of that which we generated."""
    current = without_marks(old_block)
    records = marks.read(old_block, _GENERATED)
    known = records[0] if records else []
    is_ours = is_unedited(current, known) if records else not lost_lines(current, f"{notes}\n{listed}")
    return (notes, notes) if is_ours else (refresh(current, listed, known), listed)
