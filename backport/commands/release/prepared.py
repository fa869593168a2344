"""Finds the commits of `prepare` on a release branch, even after a squash merge has discarded them."""

from collections.abc import Sequence

from backport.git.refs import RefStore
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull
from backport.picking.publish.pr_body import PREPARES
from backport.text import marks

_TRAILER = f"{marks.PREPARE_TRAILER}: "


def may_be_prepared(release: Release, end: CommitId) -> bool:
    """A quick test of whether `prepare` has ever run on this branch. It fetches nothing."""
    if _merged_rounds(release):
        return True
    exclude = [release.source.tip]
    return bool(release.repo.log(end, release.tip, exclude=exclude, containing=[_TRAILER], limit=1))


def prepare_commits(release: Release, remote: RefStore, start: CommitId, end: CommitId) -> list[Commit]:
    """The commits of `prepare` after `start`, newest first. A squashed round's are read from its PR."""
    repo = release.repo
    rounds = {pull.merge_commit: pull for pull in _merged_rounds(release)}
    found = []
    for commit in repo.log(end, exclude=[release.source.tip, start]):
        pull = rounds.get(commit.sha)
        if marks.prepared_version(commit.message):
            found.append(commit)
        elif pull and not commit.is_merge:
            remote.fetch(commits=[pull.head_sha])
            found += repo.log(pull.head_sha, exclude=commit.parents, containing=[_TRAILER])
    return found


def prepared_versions(commits: Sequence[Commit]) -> list[str]:
    """The versions that these commits prepare, each once."""
    versions = [marks.prepared_version(commit.message) for commit in commits]
    return list(dict.fromkeys(filter(None, versions)))


def _merged_rounds(release: Release) -> list[Pull]:
    return [pull for pull in release.pulls.our_merged if PREPARES in pull.body and pull.head_sha]
