"""Works out which changes a work branch, or another open pull request, already has."""

from collections.abc import Collection, Sequence

from backport.git.refs import RefStore
from backport.history.presence import Extent, PickedCommit, Removal
from backport.history.releases.release import Release
from backport.history.undoing import combine_removals
from backport.model import CommitId, Evidence, Pull
from backport.picking.plan.decision import (
    Candidate,
    Decision,
    Obstacle,
    Reason,
    by_commit,
    commits_of,
)
from backport.picking.plan.select import Selector
from backport.picking.work_branch import WorkBranch

_MAX_OTHER_PULLS = 100  # each costs a fetch and a comparison; a release branch has far fewer


def changes_on_branch(
    release: Release,
    selector: Selector,
    branch: WorkBranch,
    decisions: Sequence[Decision],
    unwanted: Collection[CommitId],
) -> list[Decision]:
    """A decision for each change that the branch has, in the branch's order.

    Where one of `decisions` is about the change, that is the one. `unwanted` commits are to be taken out.
    """
    sources = [pick.source for pick in branch.unreverted_picks if release.repo.resolve(pick.source)]
    # To drop one commit takes its whole PR out, so the PR is looked up.
    requested = [each for each in decisions if each.candidate.pull or not each.candidate.to_drop]
    owners = by_commit(each for each in requested if each.status in ("queued", "present"))
    incomplete = [each.candidate for each in requested if each.is_pending or each.was_removed]
    being_completed = commits_of(incomplete).difference(unwanted)
    unknown = [sha for sha in sources if sha not in owners and sha not in being_completed]
    on_branch = set(sources)
    found: dict[Candidate, Decision] = {}
    for sha, candidate in selector.whole_changes(unknown).items():
        if not release.presence.is_complete(candidate, on_branch):
            candidate = selector.of_commit(sha)
        if candidate not in found:
            found[candidate] = queued_on(branch, Decision(candidate))
        owners[sha] = found[candidate]
    return list(dict.fromkeys(owners[sha] for sha in sources if sha in owners))


def has_open_drafts(release: Release) -> bool:
    return any(map(release.work_branch_names.is_conflict_draft, release.pulls.our_open))


def unclear(release: Release, decision: Decision, where: str, removal: Removal) -> Decision:
    """The decision for a change that someone may or may not have wanted out. A skip label says they did."""
    pull = decision.candidate.pull
    skip_labels = release.labels.skip_labels_on(pull)
    if skip_labels:
        return decision.because(Reason.SKIP_LABEL, skip_labels[0])
    reason = Reason.LOST_IN_MERGE if removal.extent is Extent.LOST_IN_MERGE else Reason.PARTLY_UNDONE
    return decision.because(reason, where, removal.commit[:10], release.labels.skip)


def mark_queued_on_branch(
    release: Release, branch: WorkBranch, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark the changes that a work branch has, or has taken out."""
    number = branch.pull.number if branch.pull else None
    return _mark_by_picks(release, decisions, branch.picks, branch.display_name, number)


def _mark_by_picks(
    release: Release,
    decisions: Sequence[Decision],
    picks: Sequence[PickedCommit],
    where: str,
    number: int | None,
) -> list[Decision]:
    """`where` names the work branch with these picks, and `number` is its PR."""
    kept = {pick.source: pick for pick in picks if not pick.removal}
    removed = {pick.source: pick.removal for pick in picks if pick.removal and pick.source not in kept}
    result = []
    for decision in decisions:
        candidate = decision.candidate
        removals = [removed[sha] for sha in (*candidate.commits, candidate.merge_commit) if sha in removed]
        if _may_be_queued(decision) and release.presence.is_complete(candidate, kept):
            last = [pick for pick in kept.values() if pick.source in candidate.all_commits][-1]
            decision = decision.queued(where, _evidence_of(last), number)
        elif decision.is_pending and removals and not candidate.named:
            removal = combine_removals(removals, is_part_kept=not candidate.all_commits.isdisjoint(kept))
            if removal.is_unclear:
                decision = unclear(release, decision, where, removal)
            else:
                decision = decision.because(Reason.DROPPED)
        result.append(decision)
    return result


def _may_be_queued(decision: Decision) -> bool:
    """A change that the release took out may have been picked again."""
    return decision.is_pending or decision.was_removed


def _evidence_of(pick: PickedCommit) -> Evidence:
    return Evidence("trailer" if pick.has_trailer else "content", pick.commit.sha)


def queued_on(branch: WorkBranch, decision: Decision) -> Decision:
    """The decision for a change that a work branch has."""
    last = branch.unreverted_picks_of(decision.candidate)[-1]
    return decision.queued(
        branch.display_name, _evidence_of(last), branch.pull.number if branch.pull else None
    )


def mark_queued_elsewhere(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch] = ()
) -> list[Decision]:
    """Mark the changes that another open PR brings: one of ours, or a ready one by someone who may push.

    `remote` has the PRs' commits. The PRs of the `own` work branches are not looked at.
    """
    result = _mark_queued_in_others(release, remote, decisions, own)
    if not has_open_drafts(release):
        return result
    from backport.picking.plan.drafted import mark_resolved_in_draft  # late: few runs need it

    return mark_resolved_in_draft(release, remote, result)


def _mark_queued_in_others(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch]
) -> list[Decision]:
    result = list(decisions)
    others = _other_open_pulls(release, own)
    if not others or not any(map(_may_be_queued, decisions)):
        return result
    remote.fetch(commits=[pull.head_sha for pull in others])
    for pull in others:
        wanted = [decision.candidate for decision in result if _may_be_queued(decision)]
        where = f"#{pull.number}"
        if release.work_branch_names.is_ours(pull):
            result = _mark_by_picks(
                release, result, release.presence.added_by(pull.head_sha).picks(), where, pull.number
            )
            continue
        brought = release.presence.completed_by(pull.head_sha, wanted)
        if brought and release.pulls.author_may_push(pull):
            for index, decision in enumerate(result):
                if decision.candidate in brought:
                    result[index] = decision.queued(where, brought[decision.candidate], pull.number)
    return result


def _other_open_pulls(release: Release, own: Sequence[WorkBranch]) -> list[Pull]:
    own_numbers = {branch.pull.number for branch in own if branch.pull}
    others = []
    for pull in release.pulls.open:
        if pull in release.pulls.our_open and release.work_branch_names.is_conflict_draft(pull):
            continue
        if pull.number not in own_numbers and (release.work_branch_names.is_ours(pull) or not pull.draft):
            others.append(pull)
    others.sort(key=lambda pull: not pull.trusted)
    return others[:_MAX_OTHER_PULLS]


def why_no_new_picks(pull: Pull | None, freeze_label: str) -> Obstacle | None:
    """Why nothing may be added to an open backport PR, if that is so."""
    if pull and pull.merging:
        return Obstacle(Reason.ROUND_MERGING, (pull.number,))
    if pull and pull.has_label(freeze_label):
        return Obstacle(Reason.ROUND_FROZEN, (pull.number,))
    return None
