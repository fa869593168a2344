"""Delivers release notes: into a changelog, or a draft release on GitHub."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from backport.changelog.headings import Markup
from backport.changelog.sections import Changelog
from backport.errors import UsageError
from backport.github.client import GitHubClient
from backport.github.releases import Release, find_release
from backport.github.writer import GitHubWriter
from backport.recorder import WriteRecorder
from backport.shipping.notes import formats
from backport.shipping.notes.changelog_style import SectionStyle, learn_style
from backport.shipping.notes.formats import from_template
from backport.shipping.notes.refresh import NO_CHANGES, checksums, is_unedited, lost_lines, refresh
from backport.shipping.notes.report import NotesReport, NotesRequest, Written
from backport.text import marks, terminal
from backport.text.document import Document, size_of
from backport.text.other_formats import document

_TOP_LEVEL = SectionStyle()

MAX_BODY_LENGTH = 125_000  # GitHub's limit
_KIND = "release-notes"
_GENERATED = "generated"  # the mark with a checksum of each line that we wrote
_START = marks.mark(_KIND)
_END = marks.mark("end")


@dataclass(frozen=True)
class _Renderer:
    """Renders in the user's template or format, or else in the one that is usual for the place."""

    report: NotesReport
    request: NotesRequest
    columns: Sequence[str]

    def render(self, usual_format: str, style: SectionStyle = _TOP_LEVEL) -> str:
        notes = self.report.notes
        if self.request.template:
            return from_template(notes, self.request.template)
        match self.request.format or usual_format:
            case "table":
                return formats.as_table(notes, self.columns)
            case "markdown":
                return SectionStyle(style.level).render(notes)
            case "rst":
                return SectionStyle(rule=style.rule, markup=Markup.RST).render(notes)
            case "csv":
                return formats.as_csv(notes, self.columns)
            case _:
                return document(self.report.to_json())


def deliver(
    report: NotesReport,
    request: NotesRequest,
    columns: Sequence[str],
    github: GitHubClient | None,
    recorder: WriteRecorder,
) -> NotesReport:
    """The report with its text and its writes. Everything is checked before anything is written."""
    renderer = _Renderer(report, request, columns)
    path = request.changelog
    usual_format = "rst" if path and path.suffix.lower() == ".rst" else "markdown"
    text = renderer.render(usual_format if path or request.draft_release else "table")
    data = _updated_changelog(path, renderer, usual_format) if path else b""
    draft = None
    if request.draft_release and github:
        draft = prepare_draft(
            github, report.span.tag, report.branch, renderer.render("markdown"), force=request.force
        )

    writes = []
    if path:
        writes.append(_save_changelog(path, data, recorder))
    if draft and github:
        writes.append(Written("draft-release", draft.save(GitHubWriter(github, recorder)), draft.action))
    return replace(report, text=text, writes=writes)


def _updated_changelog(path: Path, renderer: _Renderer, usual_format: str) -> bytes:
    """The changelog with the notes in it. Raises if written text would be lost, unless that is forced."""
    request = renderer.request
    notes = renderer.report.notes
    changelog = Changelog(_read(path), str(path))
    style = learn_style(changelog, notes.version)
    if request.template or request.format not in (None, usual_format):
        body = renderer.render(usual_format, style)
    else:
        body = style.render(notes)
    body = body.strip("\n") or NO_CHANGES
    if problem := changelog.why_not_writable(notes.version, body):
        hint = "Leave out --changelog to print the notes, and write the section yourself."
        raise UsageError(f"Cannot write a section in {path}: {problem}.", hint)
    lost = lost_lines(changelog.text(changelog.find(notes.version)), body)
    if lost and not request.force:
        count = "1 line" if len(lost) == 1 else f"{len(lost)} lines"
        raise UsageError(
            f"The section for {notes.version} in {path} has {count} that these notes would remove. "
            f"The first is: {terminal.text(lost[0].strip(), terminal.WIDTH)}",
            "Give --force to replace the section, or leave out --changelog to print the notes.",
        )
    return changelog.with_section(notes.version, body, renderer.report.day).data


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
