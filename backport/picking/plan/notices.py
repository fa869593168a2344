"""What a person should know about the picks and work branches, beyond the outcome of each change."""

from collections.abc import Iterator, Sequence

from backport.history.links import LinkKind, Links
from backport.history.messages.reverts import reverted_commits
from backport.history.presence import Presence
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull
from backport.picking.plan.decision import BranchPlan, Decision, ReleasePlan, by_commit, commits_of
from backport.picking.plan.job import PickJob
from backport.picking.work_branch import WorkBranch, without_drafts
from backport.text import marks


def find_notices(job: PickJob, plan: ReleasePlan) -> Iterator[str]:
    if job.own_changes:
        yield from job.own_changes.notices
    for branch_plan in plan.branches:
        yield from _about_branch(job.release, branch_plan)
    if not job.is_batch and job.request.by_label:
        yield from _about_unrequested_pulls(plan)
    planned = commits_of(decision.candidate for decision in plan.decisions)
    for candidate in (*job.prerequisites_for, *job.proposal_for):
        if candidate.all_commits.isdisjoint(planned):
            yield f"{candidate.name} is not requested, so its remedy was not used. Name it as a REF too."


def _about_branch(release: Release, plan: BranchPlan) -> Iterator[str]:
    repo = release.repo
    branch = plan.branch
    if plan.rebuilt:
        yield f"The rebuild replaces {branch.name}. To recover it, use its old tip, {branch.tip}."
    for commit in _former_release_commits(release, branch):
        yield (
            f'{branch.display_name} has {commit.sha[:10]} "{commit.subject}", which seems to have been '
            f"force-pushed off {release.branch}. A merge would bring it back. Revert it on {branch.name} "
            "if it must stay out."
        )
    if not branch.commits and plan.state.steps and plan.state.tree == plan.state.start:
        yield f"The picks for {branch.name} cancel each other out, so there is nothing to merge."
    if plan.stale:
        yield f"{branch.display_name} conflicts with {release.branch}, which moved: use `pick --rebuild`."
    if branch.pull and plan.dropped and plan.state.tree == repo.tree_of(branch.base):
        yield f"{branch.display_name} is left with no change. It stays open."
    if branch.unpushed and branch.local_tip and not repo.is_ancestor(branch.local_tip, branch.tip):
        yield (
            f"Your local {branch.name} was never pushed, and the remote's differs. It is not used "
            "until you rebase it on that."
        )


def _about_unrequested_pulls(plan: ReleasePlan) -> Iterator[str]:
    release = plan.release
    in_use = {decision.backport_pr for decision in plan.decisions}
    in_use.update(each.branch.pull.number for each in plan.branches if each.branch.pull)
    for pull in without_drafts(release, release.pulls.our_open):
        if pull.number not in in_use and not _is_from_another_source(release, pull):
            yield f"#{pull.number} has nothing that is still to be picked. It stays open."


def _is_from_another_source(release: Release, pull: Pull) -> bool:
    """The development branch may have open forward-ports from several release branches."""
    listed = tuple(row.short_sha for row in marks.listed_changes(pull.body))
    return bool(listed) and not any(sha.startswith(listed) for sha in release.source.commits)


def _former_release_commits(release: Release, branch: WorkBranch) -> list[Commit]:
    """Git keeps no record of them, so this goes by three signs. It may name a commit that a person added."""
    by_sha = {commit.sha: commit for commit in branch.commits}
    tips: list[CommitId] = []
    # 1. A pull request was merged into the release with this commit.
    tips += [pull.merge_commit for pull in release.pulls.merged if pull.merge_commit in by_sha]
    # 2. Someone merged the release into the work branch.
    for commit in branch.commits:
        if commit.is_merge and _names_release(commit, release.branch):
            tips += commit.parents[1:]
    # 3. It comes before our first pick, which we put on the release's tip.
    first_pick = next((commit for commit in branch.commits if marks.picked_from(commit.message)), None)
    if first_pick:
        tips += first_pick.parents

    former: set[CommitId] = set()
    while tips:
        sha = tips.pop()
        if sha in by_sha and sha not in former:
            former.add(sha)
            tips += by_sha[sha].parents
    for commit in branch.commits:
        former.difference_update(reverted_commits(commit.message))
    return [commit for commit in branch.commits if commit.sha in former and not commit.is_merge]


def _names_release(merge: Commit, release_branch: str) -> bool:
    """Whether a subject is like `Merge branch 'rel-1.24' into ...`."""
    merged = merge.subject.partition(" into ")[0]
    return f"'{release_branch}'" in merged or f"/{release_branch}'" in merged


def with_follow_up_warnings(presence: Presence, decisions: Sequence[Decision]) -> list[Decision]:
    source = presence.source
    picks = by_commit(each for each in decisions if each.status in ("clean", "queued", "conflict"))
    requested = commits_of(each.candidate for each in decisions if each.status != "skipped")
    found = list(_follow_ups(Links(source, presence.diffs), list(picks)))
    found = [each for each in found if requested.isdisjoint([each[1], source.landing(each[1])])]
    taken = presence.find(later for _, later, _ in found)
    warnings: dict[Decision, dict[str, str]] = {}
    for earlier, later, verb in found:
        candidate = picks[earlier].candidate
        name = source.change(later).name
        lack = "not among the picks" if candidate.named else "not labelled"
        if later not in taken:
            warning = f"{candidate.name} was {verb} by {name}, which is {lack}"
            warnings.setdefault(picks[earlier], {}).setdefault(name, warning)
    return [decision.with_warnings(*warnings.get(decision, {}).values()) for decision in decisions]


def _follow_ups(links: Links, picks: Sequence[CommitId]) -> Iterator[tuple[CommitId, CommitId, str]]:
    """Each pick with a later commit, and what that did to it. The most telling come first."""
    for sha in picks:
        if revert := links.final_revert(sha):
            yield sha, revert, "reverted"
    blames = [link for link in links.stated(about=picks) if link.kind is LinkKind.BLAMES]
    for link in (*blames, *links.rewrites(set(picks))):
        if link.earlier in picks and not links.final_revert(link.later):
            yield link.earlier, link.later, "fixed" if link.kind is LinkKind.BLAMES else "partly rewritten"
