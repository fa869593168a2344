"""Checks that a proposal leaves the release's version number and its shipped changelog alone."""

from backport.conflicts.checks.proposal.subject import Finding, Findings, Subject, with_texts
from backport.conflicts.formats.changelog import (
    is_changelog,
    shipped_section_with_new_lines,
    shipped_version_in_path,
)
from backport.conflicts.formats.version_number import changes_version
from backport.history.diffs.paths import is_release_note


def check_version(subject: Subject) -> Findings:
    """Overwriting a version of the release's own is fatal. One that the source had too may be meant."""
    findings = []
    for path, texts in with_texts(subject.changed):
        if changes_version(path, texts.ours, texts.proposed):
            is_its_own = changes_version(path, texts.ours, texts.base)
            findings.append(Finding(f"it changes the release's version number in {path}", fatal=is_its_own))
    return findings


def check_changelog(subject: Subject) -> Findings:
    notes = with_texts([file for file in subject.changed if is_release_note(file.path)])
    if not notes:
        return None
    findings = []
    for path, texts in notes:
        version = shipped_version_in_path(path, texts.ours, texts.proposed, subject.shipped)
        # If the source commit names that version itself, it may be a late addition on purpose.
        is_as_on_source = bool(version and subject.repo.objects.entry(subject.commit.tree, path))
        if not version and is_changelog(path):
            version = shipped_section_with_new_lines(
                path, texts.ours, texts.proposed, texts.theirs, subject.shipped
            )
        if version:
            detail = f"{path} gets an entry under {version}, which has shipped"
            findings.append(Finding(detail, fatal=not is_as_on_source))
    return findings
