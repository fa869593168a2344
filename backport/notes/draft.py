"""Keeps the notes in a draft GitHub release."""

import re
from typing import NamedTuple

from backport import marks
from backport.errors import UsageError
from backport.github.client import GitHubClient
from backport.github.releases import Release, find_release
from backport.github.writer import GitHubWriter
from backport.notes import refresh
from backport.notes.changelog_update import lost_lines

MAX_BODY_LENGTH = 125_000
_SPARE = 2_000  # for marks, and a few lines around them
_KIND = "release-notes"
_GENERATED = "generated"  # the mark with a checksum of each line that we wrote
_START = marks.mark(_KIND)
_END = marks.mark("end")
# Where a person typed on the line of a mark. A mark counts only on a line of its own.
_TEXT_BESIDE_MARK = re.compile(rf"(?<=[^\n])(?={_START}|{_END})|(?:(?<={_START})|(?<={_END}))(?=[^\r\n])")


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
    body = _with_notes(existing.body if existing else "", notes, listed or notes, force=force)
    if len(body) > MAX_BODY_LENGTH:
        hint = "Narrow the range with --from, or use --changelog."
        raise UsageError(f"The notes are longer than the {MAX_BODY_LENGTH:,} characters of a release.", hint)
    return Draft(tag, branch, body, existing)


def without_marks(body: str) -> str:
    """The text that a reader of the release sees."""
    return "\n".join(line for line in body.split("\n") if not marks.kind_of(line)).strip()


def _our_block(text: str, generated: str) -> list[str]:
    record = marks.mark(_GENERATED, *refresh.checksums(generated))
    fits = len(text) + len(record) < MAX_BODY_LENGTH - _SPARE
    return [_START, "", text, "", record, _END] if fits else [_START, "", text, "", _END]


def _refreshed_block(old: marks.Block, notes: str, listed: str) -> list[str]:
    """Our block with the new notes, and with whatever people did to the old ones."""
    text = "\n".join(line.rstrip("\r") for line in old.lines)
    current = without_marks(text)
    records = marks.read(text, _GENERATED)
    known = records[0] if records else []
    is_unedited = (
        refresh.is_unedited(current, known) if records else not lost_lines(current, f"{notes}\n{listed}")
    )
    if is_unedited:
        return _our_block(notes, notes)
    return _our_block(refresh.refresh(current, listed, known), listed)


def _with_notes(body: str, notes: str, listed: str, *, force: bool) -> str:
    """Update our block, or add it at the end. What a person wrote around it stays."""
    ours = _our_block(notes, notes)
    blocks = marks.split_blocks(_TEXT_BESIDE_MARK.sub("\n", body), _KIND)
    old = next((block for block in blocks if block.mark), None)
    if not old:
        return "\n".join([body, "", *ours] if body else ours)
    lines = []
    for block in blocks:
        if block is not old:
            lines += block.lines
        elif old.is_closed:
            lines += ours if force else _refreshed_block(old, notes, listed)
        else:  # someone removed the end mark, so nothing tells our text from theirs
            lines += [*ours, *old.lines[1:]]
    return "\n".join(lines)
