"""Runs the checks on a proposal, and decides its confidence."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from backport.conflicts.checks.proposal import (
    content,
    dependencies,
    names,
    release,
    second_merge,
    well_formed,
)
from backport.conflicts.checks.proposal.subject import Findings, Subject
from backport.model import Confidence, ProposalCheck

_MAX_FINDINGS = 5  # shown for one check

# Each check by its name in the output. Those that can discard a proposal come first.
CHECKS: Mapping[str, Callable[[Subject], Findings]] = {
    "markers": well_formed.check_markers,
    "syntax": well_formed.check_syntax,
    "version": release.check_version,
    "changelog": release.check_changelog,
    "complete": content.check_complete,
    "tokens": content.check_tokens,
    "context": content.check_context,
    "names": names.check_names,
    "imports": names.check_imports,
    "dependencies": dependencies.check_dependencies,
    "independent-merge": second_merge.check_agreement,
}


class Judgement(NamedTuple):
    """The result of all checks. With a `rejection`, the proposal must not be offered."""

    confidence: Confidence
    checks: tuple[ProposalCheck, ...]
    rejection: str = ""


def judge(subject: Subject) -> Judgement:
    """A proposal is `high` if no check fails."""
    results = []
    for name, check in CHECKS.items():
        findings = check(subject)
        for finding in findings or ():
            if finding.fatal:
                return Judgement("low", (), finding.detail)
        results.append(_result(name, findings))
    has_failure = any(result.state == "failed" for result in results)
    return Judgement("low" if has_failure else "high", tuple(results))


def _result(name: str, findings: Findings) -> ProposalCheck:
    if findings is None:
        return ProposalCheck(name, "skipped")
    if not findings:
        return ProposalCheck(name, "passed")
    details = list(dict.fromkeys(finding.detail for finding in findings))
    if len(details) > _MAX_FINDINGS:
        details[_MAX_FINDINGS:] = [f"and {len(details) - _MAX_FINDINGS} more"]
    return ProposalCheck(name, "failed", "; ".join(details))
