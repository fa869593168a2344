"""Checks that a proposal leaves the release's version number and its shipped changelog alone."""

from backport.conflicts.checks.proposal.types import CheckFailure, CheckFailures, ProposedPick, with_texts
from backport.conflicts.formats.changelog import (
    is_changelog,
    shipped_section_with_new_lines,
    shipped_version_in_path,
)
from backport.conflicts.formats.version_number import changes_version
from backport.history.diffs.paths import is_release_note


def check_version(pick: ProposedPick) -> CheckFailures:
    """Overwriting a version of the release's own is fatal. One that the source had too may be meant."""
    failures = []
    for path, texts in with_texts(pick.changed):
        if changes_version(path, texts.ours, texts.proposed):
            is_its_own = changes_version(path, texts.ours, texts.base)
            failures.append(
                CheckFailure(f"it changes the release's version number in {path}", fatal=is_its_own)
            )
    return failures


def check_changelog(pick: ProposedPick) -> CheckFailures:
    notes = with_texts([file for file in pick.changed if is_release_note(file.path)])
    if not notes:
        return None
    failures = []
    for path, texts in notes:
        version = shipped_version_in_path(path, texts.ours, texts.proposed, pick.shipped)
        # If the source commit names that version itself, it may be a late addition on purpose.
        is_as_on_source = bool(version and pick.repo.objects.entry(pick.commit.tree, path))
        if not version and is_changelog(path):
            version = shipped_section_with_new_lines(
                path, texts.ours, texts.proposed, texts.theirs, pick.shipped
            )
        if version:
            detail = f"{path} gets an entry under {version}, which has shipped"
            failures.append(CheckFailure(detail, fatal=not is_as_on_source))
    return failures
