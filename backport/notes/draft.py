"""Keeps the notes in a draft GitHub release."""

from typing import NamedTuple

from backport import marks
from backport.errors import UsageError
from backport.github.client import GitHubClient
from backport.github.releases import Release, find_release
from backport.github.writer import GitHubWriter
from backport.notes import refresh
from backport.notes.changelog_update import lost_lines
from backport.text.document import Document, size_of

MAX_BODY_LENGTH = 125_000  # GitHub's limit
_KIND = "release-notes"
_GENERATED = "generated"  # the mark with a checksum of each line that we wrote
_START = marks.mark(_KIND)
_END = marks.mark("end")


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
            github.update_draft_release(self.existing, self.body)
        return self.existing.url


def prepare_draft(
    github: GitHubClient, tag: str, branch: str, notes: str, *, listed: str | None = None, force: bool = False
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
    record = marks.mark(_GENERATED, *refresh.checksums(generated))
    ending = [record, _END] if size_of([text, record]) <= document.room else [_END]
    return document.update([[_START], [text], ending])


def _refreshed(old_block: str, notes: str, listed: str) -> tuple[str, str]:
    """The new notes with whatever people did to the old ones, and the part of that which we generated."""
    current = without_marks(old_block)
    records = marks.read(old_block, _GENERATED)
    known = records[0] if records else []
    is_unedited = (
        refresh.is_unedited(current, known) if records else not lost_lines(current, f"{notes}\n{listed}")
    )
    return (notes, notes) if is_unedited else (refresh.refresh(current, listed, known), listed)
