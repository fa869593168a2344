"""Where a change stands that has a conflict draft: `conflict` while markers remain, and then `queued`."""

from collections.abc import Sequence
from dataclasses import replace

from backport.git.refs import RefStore
from backport.history.releases.draft_markers import find_our_markers, markers_on_release, unresolved_paths
from backport.history.releases.release import Release
from backport.model import Conflict, Evidence, Pull
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, Reason
from backport.picking.work_branch import change_key


def drafts_of(release: Release, candidate: Candidate) -> list[Pull]:
    """The drafts that a change has had, with the open one first."""
    key = str(change_key(release, candidate))
    names = release.work_branch_names
    return [pull for pull in release.pulls.ours if names.drafted_change(pull.head) == key]


def open_draft_of(release: Release, candidate: Candidate) -> Pull | None:
    return next((pull for pull in drafts_of(release, candidate) if pull.state == "OPEN"), None)


def mark_merged_markers(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes whose markers are on the release branch."""
    marked = markers_on_release(release)
    result = []
    for decision in decisions:
        paths = marked.get(decision.candidate.commit) if decision.candidate.commit else None
        if paths:
            decision = decision.because(Reason.MARKERS_MERGED, release.branch)
            decision = replace(decision, conflict=_in_paths(paths))
        result.append(decision)
    return result


def mark_copied_markers(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Mark the changes that seem queued in a PR which has only taken their draft's commits, with markers."""
    numbers = {decision.backport_pr for decision in decisions if decision.status == "queued"}
    marked = {}
    for pull in release.pulls.open:
        if pull.number in numbers and release.repo.resolve(pull.head_sha):
            marked[pull.number] = find_our_markers(release.repo, release.tip, pull.head_sha)
    result = []
    for decision in decisions:
        number = decision.backport_pr
        commit = decision.candidate.commit
        paths = marked.get(number, {}).get(commit) if number and commit else None
        if paths:
            decision = decision.because(Reason.MARKERS_COPIED, number)
            decision = replace(decision, conflict=_in_paths(paths), backport_pr=number)
        result.append(decision)
    return result


def mark_resolved_in_draft(
    release: Release, remote: RefStore, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark as queued the changes whose drafts a person has finished."""
    drafts = filter(release.work_branch_names.is_conflict_draft, release.pulls.our_open)
    remote.fetch(commits=[pull.head_sha for pull in drafts])
    result = []
    for decision in decisions:
        may_be_queued = decision.is_pending or decision.was_removed
        draft = open_draft_of(release, decision.candidate) if may_be_queued else None
        if draft and not unresolved_paths(release.repo, release.tip, draft.head_sha):
            if _has_change(release, draft, decision.candidate):
                decision = decision.queued(
                    f"#{draft.number}", Evidence("trailer", draft.head_sha), draft.number
                )
                decision = _warn_of_skip_label(release, decision)
            else:
                decision = decision.with_warnings(f"its draft #{draft.number} has nothing left of it")
        result.append(decision)
    return result


def mark_unresolved_in_draft(release: Release, decisions: Sequence[Decision]) -> list[Decision]:
    """Name the open draft of each conflict. A change that was not tried is a conflict if it has one."""
    result = []
    for decision in decisions:
        is_open = decision.is_pending or decision.reason is Reason.CONFLICT
        draft = open_draft_of(release, decision.candidate) if is_open else None
        if draft:
            decision = decision.because(Reason.CONFLICT_IN_DRAFT, draft.number)
            decision = replace(decision, backport_pr=draft.number)
        result.append(decision)
    return result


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


def _in_paths(paths: Sequence[str]) -> ConflictDetails:
    return ConflictDetails(tuple(Conflict(path, "content") for path in paths))
