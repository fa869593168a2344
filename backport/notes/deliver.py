"""Renders finished notes, and puts them in a changelog or a draft release."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backport.errors import UsageError
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.notes import changelog_update, formats
from backport.notes.changelog import ChangelogFile, is_rst
from backport.notes.changelog_style import SectionStyle
from backport.notes.draft import prepare_draft
from backport.notes.report import NotesReport, NotesRequest, Written
from backport.notes.template import from_template
from backport.recorder import WriteRecorder
from backport.views.text import terminal
from backport.views.text.other_formats import document

_MAX_QUOTE_WIDTH = 80
_TOP_LEVEL = SectionStyle(level=2, rule="-")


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
                return formats.as_markdown(notes, style.level)
            case "rst":
                return formats.as_rst(notes, style.rule)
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
    usual_format = "rst" if path and is_rst(path.name) else "markdown"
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
    changelog = ChangelogFile(changelog_update.read(path), str(path))
    if request.template or request.format not in (None, usual_format):
        body = renderer.render(usual_format, changelog.style(notes.version))
    else:
        body = changelog.render(notes)
    lost = changelog_update.lost_lines(changelog.section(notes.version) or "", body)
    if lost and not request.force:
        count = "1 line" if len(lost) == 1 else f"{len(lost)} lines"
        raise UsageError(
            f"The section for {notes.version} in {path} has {count} that these notes would remove. "
            f"The first is: {terminal.text(lost[0].strip(), _MAX_QUOTE_WIDTH)}",
            "Give --force to replace the section, or leave out --changelog to print the notes.",
        )
    return changelog.with_section(notes.version, body, renderer.report.day)


def _save_changelog(path: Path, data: bytes, recorder: WriteRecorder) -> Written:
    action = "update" if path.exists() else "create"
    if path.exists() and path.read_bytes() == data:
        return Written("changelog", str(path), "keep")
    recorder.write(f"{action} {path}", lambda: changelog_update.write(path, data))
    return Written("changelog", str(path), action)
