"""Where a change stands that has a conflict draft: `conflict` while markers remain, and then `queued`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backport.git.refs import RefStore
from backport.history.releases.draft_markers import find_our_markers, markers_on_release, unresolved_paths
from backport.history.releases.release import Release
from backport.model import CommitId, Conflict, Evidence, Pull
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, Reason
from backport.picking.work_branch import change_key, open_drafts
from backport.text import marks


def drafts_of(release: Release, candidate: Candidate) -> list[Pull]:
    """The drafts that a change has had, with the open one first."""
    key = str(change_key(release, candidate))
    names = release.work_branch_names
    return [pull for pull in release.pulls.ours if names.drafted_change(pull.head) == key]


def open_draft_of(release: Release, candidate: Candidate) -> Pull | None:
    return next((pull for pull in drafts_of(release, candidate) if pull.state == "OPEN"), None)


def mark_merged_markers(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes whose markers are on the release branch."""
    messages = (commit.message for commit in release.presence.own.commits.values())
    # After a squash, or if another PR brought a draft's commits, no message may show it.
    if not _has_had_drafts(release) and not any(marks.IN_DRAFT in message for message in messages):
        return list(decisions)
    marked = markers_on_release(release)
    return [_if_marked(decision, marked, Reason.MARKERS_MERGED, release.branch) for decision in decisions]


def mark_drafted(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes whose markers are in an open PR: their conflict draft, or a copy of its commits.

    A change that was not tried is a conflict if it has a draft.
    """
    if not _has_had_drafts(release):
        return list(decisions)
    numbers = {decision.backport_pr for decision in decisions if decision.status == "queued"}
    marked = {}
    for pull in release.pulls.open:
        if pull.number in numbers and release.repo.resolve(pull.head_sha):
            marked[pull.number] = find_our_markers(release.repo, release.tip, pull.head_sha)

    def mark(decision: Decision) -> Decision:
        number = decision.backport_pr
        if number and number in marked:
            copied = _if_marked(decision, marked[number], Reason.MARKERS_COPIED, number)
            return replace(copied, backport_pr=number)
        is_open = decision.is_pending or decision.reason is Reason.CONFLICT
        draft = open_draft_of(release, decision.candidate) if is_open else None
        return decision.in_draft(draft.number) if draft else decision

    return list(map(mark, decisions))


def mark_resolved_in_draft(
    release: Release, remote: RefStore, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark as queued the changes whose drafts a person has finished."""
    drafts = open_drafts(release)
    if not drafts:
        return list(decisions)
    remote.fetch(commits=[pull.head_sha for pull in drafts])

    def mark(decision: Decision) -> Decision:
        draft = open_draft_of(release, decision.candidate) if decision.may_be_queued else None
        if not draft or unresolved_paths(release.repo, release.tip, draft.head_sha):
            return decision
        if not _has_change(release, draft, decision.candidate):
            return decision.with_warnings(f"its draft #{draft.number} has nothing left of it")
        queued = decision.queued(f"#{draft.number}", Evidence("trailer", draft.head_sha), draft)
        return _warn_of_skip_label(release, queued)

    return list(map(mark, decisions))


def _has_had_drafts(release: Release) -> bool:
    return any(map(release.work_branch_names.is_conflict_draft, release.pulls.ours))


def _if_marked(
    decision: Decision, marked: Mapping[CommitId, Sequence[str]], reason: Reason, where: object
) -> Decision:
    """`marked` has the paths with markers, for each change."""
    paths = marked.get(decision.candidate.commit) if decision.candidate.commit else None
    if not paths:
        return decision
    conflicts = tuple(Conflict(path, "content") for path in paths)
    return replace(decision.because(reason, where), conflict=ConflictDetails(conflicts))


def _warn_of_skip_label(release: Release, decision: Decision) -> Decision:
    """We take a skipped pick out of our other PRs. A draft's branch belongs to the people who work on it."""
    candidate = decision.candidate
    labels = release.labels.skip_labels_on(candidate.pull)
    if not labels or candidate.named:
        return decision
    return decision.left_to_person(
        f"it has the label {labels[0]}, but its draft #{decision.backport_pr} still has it: close that PR"
    )


def _has_change(release: Release, draft: Pull, candidate: Candidate) -> bool:
    """False if the person kept only the release's side."""
    repo = release.repo
    base = repo.merge_base(release.tip, draft.head_sha) or release.tip
    if repo.tree_of(base) == repo.tree_of(draft.head_sha):
        return False
    commits = repo.log(draft.head_sha, exclude=[release.tip], oldest_first=True)
    picks = [pick for pick in release.presence.picks_in(commits) if pick.source in candidate.all_commits]
    return not picks or any(not pick.removal or pick.removal.is_unclear for pick in picks)
