"""Checks that the resolved files have no conflict markers, and still parse."""

from backport.conflicts.checks.proposal.subject import Finding, Findings, Subject, Texts, with_texts
from backport.conflicts.edits import Lines
from backport.conflicts.formats.syntax import count_errors
from backport.conflicts.markers import blob_has_new_markers


def check_markers(subject: Subject) -> Findings:
    findings = []
    for file in subject.resolved:
        if blob_has_new_markers(subject.repo, file.proposed, file.ours, file.theirs):
            findings.append(Finding(f"{file.path} has conflict markers", fatal=True))
    return findings


def check_syntax(subject: Subject) -> Findings:
    """A command may write anything, so its answer fails if there is no parser to look at it."""
    findings = []
    is_any_parsed = False
    for path, texts in with_texts(subject.resolved):
        errors = count_errors(path, b"".join(texts.proposed))
        if errors is None and subject.from_command:
            findings.append(Finding(f"there is no parser for {path}"))
        is_any_parsed = is_any_parsed or errors is not None
        if errors:
            findings += _new_errors(path, texts, errors)
    return findings if findings or is_any_parsed else None


def _new_errors(path: str, texts: Texts, errors: int) -> list[Finding]:
    """Errors that the two sides have too are the parser's limits, and make it less sure about others."""
    ours = _errors_in(path, texts.ours)
    theirs = _errors_in(path, texts.theirs)
    if errors <= ours + max(0, theirs - _errors_in(path, texts.base)):
        return []
    return [Finding(f"{path} does not parse", fatal=not ours and not theirs)]


def _errors_in(path: str, lines: Lines) -> int:
    if not lines:
        return 0
    return count_errors(path, b"".join(lines)) or 0
