"""Runs the checks on a proposal, and decides its confidence."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from backport.conflicts.checks.proposal import (
    content,
    dependencies,
    names,
    overlap,
    release,
    second_merge,
    well_formed,
)
from backport.conflicts.checks.proposal.types import CheckFailures, ProposedPick
from backport.model import Confidence, ProposalCheck

_MAX_FAILURES = 5  # shown for one check

# Each check by its name in the output. Those that can discard a proposal come first.
CHECKS: Mapping[str, Callable[[ProposedPick], CheckFailures]] = {
    "markers": well_formed.check_markers,
    "syntax": well_formed.check_syntax,
    "version": release.check_version,
    "changelog": release.check_changelog,
    "complete": content.check_complete,
    "tokens": content.check_tokens,
    "context": content.check_context,
    "overlap": overlap.check_overlap,
    "names": names.check_names,
    "imports": names.check_imports,
    "dependencies": dependencies.check_dependencies,
    "independent-merge": second_merge.check_agreement,
}


class CheckReport(NamedTuple):
    """The result of all checks. With a `rejection`, the proposal must not be offered."""

    confidence: Confidence
    checks: tuple[ProposalCheck, ...]
    rejection: str = ""


def run_checks(pick: ProposedPick) -> CheckReport:
    """Run every check. A proposal is `high` if none fails."""
    results = []
    for name, check in CHECKS.items():
        failures = check(pick)
        for failure in failures or ():
            if failure.fatal:
                return CheckReport("low", (), failure.detail)
        results.append(_result(name, failures))
    has_failure = any(result.state == "failed" for result in results)
    return CheckReport("low" if has_failure else "high", tuple(results))


def _result(name: str, failures: CheckFailures) -> ProposalCheck:
    if failures is None:
        return ProposalCheck(name, "skipped")
    if not failures:
        return ProposalCheck(name, "passed")
    details = list(dict.fromkeys(failure.detail for failure in failures))
    if len(details) > _MAX_FAILURES:
        details[_MAX_FAILURES:] = [f"and {len(details) - _MAX_FAILURES} more"]
    return ProposalCheck(name, "failed", "; ".join(details))
