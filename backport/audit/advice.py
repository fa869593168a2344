"""Finds the source changes that may repair a backported one without saying so."""

from collections.abc import Collection

from backport.audit.finding import Finding
from backport.history.change import SourceChange
from backport.history.presence import Presence
from backport.history.rewrites import follow_ups_on_release
from backport.model import CommitId


def find_advice(presence: Presence, reported: Collection[CommitId]) -> list[Finding]:
    """A `follow-up` for each whole change that the release lacks, unless it is among the `reported`."""
    source = presence.source
    rewrites = follow_ups_on_release(presence, source.ordinary_commits, skip_named=True)
    taken = presence.find(rewrite.later for rewrite in rewrites)
    advice: dict[CommitId, Finding] = {}
    for later, earlier, path in rewrites:
        whole = source.whole_change(later)
        if later in taken or whole.commit in reported or whole.commit in advice:
            continue
        change = SourceChange(pr=None, commit=later, title="", commits=(later,))
        if presence.source_reverts.final_revert(later) or presence.check_by_picking(change):
            continue
        about = source.whole_change(earlier)
        reason = f"rewrites lines that {about.name} added to {path}"
        advice[whole.commit] = Finding("follow-up", whole, reason, about)
    return list(advice.values())
