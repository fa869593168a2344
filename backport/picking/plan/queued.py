"""Works out which changes a work branch already has, whether or not they are still requested."""

from collections.abc import Collection, Sequence

from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision, by_commit, commits_of
from backport.picking.plan.filter import queued_on
from backport.picking.plan.select import Selector
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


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
