"""What `notes` is asked to do, and what it reports."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backport.errors import Exit
from backport.model import Json
from backport.shipping.notes.formats import Notes
from backport.shipping.notes.span import Span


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
