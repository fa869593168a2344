"""Checks that the resolved files have no conflict markers, and still parse."""

from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedPick,
    Texts,
    with_texts,
)
from backport.conflicts.edits import Lines
from backport.conflicts.formats.syntax import count_errors
from backport.conflicts.markers import blob_has_new_markers


def check_markers(pick: ProposedPick) -> CheckFailures:
    failures = []
    for file in pick.resolved:
        if blob_has_new_markers(pick.repo, file.proposed, file.ours, file.theirs):
            failures.append(CheckFailure(f"{file.path} has conflict markers", fatal=True))
    return failures


def check_syntax(pick: ProposedPick) -> CheckFailures:
    """A command may write anything, so its answer fails if there is no parser to look at it."""
    failures = []
    is_any_parsed = False
    for path, texts in with_texts(pick.resolved):
        errors = count_errors(path, b"".join(texts.proposed))
        if errors is None and pick.from_command:
            failures.append(CheckFailure(f"there is no parser for {path}"))
        is_any_parsed = is_any_parsed or errors is not None
        if errors:
            failures += _new_errors(path, texts, errors)
    return failures if failures or is_any_parsed else None


def _new_errors(path: str, texts: Texts, errors: int) -> list[CheckFailure]:
    """Errors that the two sides have too are the parser's limits, and make it less sure about others."""
    ours = _errors_in(path, texts.ours)
    theirs = _errors_in(path, texts.theirs)
    if errors <= ours + max(0, theirs - _errors_in(path, texts.base)):
        return []
    return [CheckFailure(f"{path} does not parse", fatal=not ours and not theirs)]


def _errors_in(path: str, lines: Lines) -> int:
    if not lines:
        return 0
    return count_errors(path, b"".join(lines)) or 0
