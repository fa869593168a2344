"""Works out which changes a work branch already has, whether or not they are still requested."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from backport import marks
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision, by_commit, commits_of
from backport.picking.plan.filter import queued_on
from backport.picking.plan.select import Selector
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


def with_unmarked_picks(
    release: Release, selector: Selector, branch: WorkBranch, decisions: Sequence[Decision]
) -> WorkBranch:
    """The branch, with the picks that have no trailer because a person made or squashed them."""
    with_trailer = {pick.source for pick in branch.unreverted_picks}
    wanted = [each.candidate for each in decisions if each.is_pending or each.was_removed]
    not_found = [each for each in wanted if not release.presence.is_complete(each, with_trailer)]
    listed = _listed_without_trailer(release, selector, branch, decisions)
    if not listed and not not_found:
        return branch
    # Where two changes make the same lines, the listed one counts, or else the newer.
    by_priority = [*reversed(listed), *reversed(not_found)]
    return replace(branch, picks=tuple(release.presence.picks_in(branch.commits, by_priority)))


def _listed_without_trailer(
    release: Release, selector: Selector, branch: WorkBranch, decisions: Sequence[Decision]
) -> list[Candidate]:
    """The changes in the PR's table that no trailer on the branch names."""
    if not branch.pull or not branch.pull.trusted:
        return []
    with_trailer = {pick.source[:10] for pick in branch.picks}
    shas = []
    for row in marks.listed_changes(branch.pull.body):
        if row.short_sha in with_trailer:
            continue
        sha = release.repo.resolve(row.short_sha)
        if sha and any(part[:10] not in with_trailer for part in selector.merged_by(sha)):
            shas.append(sha)
    requested = {decision.candidate.commit: decision.candidate for decision in decisions}
    others = selector.whole_changes([sha for sha in shas if sha not in requested])
    return [requested.get(sha) or others[sha] for sha in shas]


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
