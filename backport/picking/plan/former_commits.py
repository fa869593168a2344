"""Finds commits that a work branch got from the release, and that were force-pushed off the release since.

Merging the work branch would bring them back.
"""

from backport import marks
from backport.history.reverts import reverted_commits
from backport.model import Commit, CommitId
from backport.picking.work_branch import WorkBranch
from backport.releases.release import Release


def former_release_commits(release: Release, branch: WorkBranch) -> list[Commit]:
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
