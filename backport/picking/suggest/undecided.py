"""Lists the source changes that a release lacks, and that nobody has decided on."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from backport.config.patterns import matches
from backport.git.refs import RefStore
from backport.history.landings import is_branch_merge
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Reason
from backport.picking.plan.drafts import mark_drafted
from backport.picking.plan.select import MAX_CHANGES, Selector, in_source_order
from backport.picking.plan.standing import Exclusions, mark_present, mark_queued_elsewhere
from backport.picking.suggest.suggestion import SuggestRequest

_DEFAULT_CHANGES = 1000  # the newest, unless the request says where to start


class Undecided(NamedTuple):
    """The changes, oldest first, and a notice if older ones were not looked at."""

    candidates: list[Candidate]
    notices: list[str]


def find_undecided(
    release: Release,
    selector: Selector,
    remote: RefStore,
    request: SuggestRequest,
    start: CommitId | None,
    is_rejected: Callable[[Candidate], bool],
) -> Undecided:
    """`start` is the commit of `request.start`."""
    landings = _landings(release, request, start)
    limit = MAX_CHANGES if start or request.since else _DEFAULT_CHANGES
    notices = []
    if len(landings) > limit:
        notices.append(
            f"Only the newest {limit:,} of {len(landings):,} changes were ranked. "
            "Choose others with --from, --since and --until."
        )
    whole = selector.whole_changes(landings[-limit:]).values()
    requested = {pull.number for pull in release.requests.pulls}
    candidates = [
        candidate
        for candidate in in_source_order(release.source, whole)
        if candidate.commits and candidate.pr not in requested and _has_label(candidate, request)
    ]
    decisions = mark_present(release, [candidate for candidate in candidates if not is_rejected(candidate)])
    decisions = mark_queued_elsewhere(release, remote, decisions)
    decisions = mark_drafted(release, Exclusions(release).mark(decisions))
    still_open = [each for each in decisions if each.is_pending or each.reason is Reason.NOT_APPROVED]
    return Undecided([decision.candidate for decision in still_open], notices)


def _landings(release: Release, request: SuggestRequest, start: CommitId | None) -> list[CommitId]:
    """The commits on the source's first-parent line that pass the filters by date and path, oldest first."""
    source = release.source
    landings = [sha for sha in source.commits if source.landing(sha) == sha]
    landings = [sha for sha in landings if not is_branch_merge(source.commits[sha])]
    if start:
        after_start = release.repo.reachable([source.tip], exclude=start)
        landings = [sha for sha in landings if sha in after_start]
    landings = [sha for sha in landings if _is_within_dates(source.commits[sha].time, request)]
    if not request.paths:
        return landings
    globs = list(request.paths)
    changes = release.repo.changes(landings)
    return [sha for sha in landings if any(matches(globs, file.path) for file in changes[sha])]


def _is_within_dates(time: int, request: SuggestRequest) -> bool:
    day = datetime.fromtimestamp(time, UTC).date()
    return (request.since or day) <= day <= (request.until or day)


def _has_label(candidate: Candidate, request: SuggestRequest) -> bool:
    if not request.with_labels:
        return True
    return candidate.pull is not None and any(map(candidate.pull.has_label, request.with_labels))
