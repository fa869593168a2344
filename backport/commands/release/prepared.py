"""Finds the commits of `prepare` on a release branch, even after a squash merge has discarded them."""

import re
from typing import NamedTuple

from backport.git import Repository
from backport.git.refs import RefStore
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull
from backport.picking.publish.pr_body import PREPARES
from backport.text import marks

_TRAILER = f"{marks.PREPARE_TRAILER}: "
_PICKED = re.compile(r"\(cherry picked from commit\s+([0-9a-f]{40,64})\)")


def may_be_prepared(release: Release, end: CommitId) -> bool:
    """A quick test of whether `prepare` has ever run on this branch. It fetches nothing."""
    if _merged_rounds(release):
        return True
    exclude = [release.source.branch_point or release.source.tip]
    return bool(release.repo.log(end, release.tip, exclude=exclude, containing=[_TRAILER], limit=1))


class Prepared(NamedTuple):
    commit: Commit
    version: str


def find_preparations(release: Release, remote: RefStore, start: CommitId, end: CommitId) -> list[Prepared]:
    """The commits of `prepare` after `start`, newest first. A squashed round's are read from its PR."""
    repo = release.repo
    rounds = {pull.merge_commit: pull for pull in _merged_rounds(release)}
    found = []
    for commit in repo.log(end, exclude=[start]):
        pull = rounds.get(commit.sha)
        commits = [commit]
        if pull and not commit.is_merge:
            remote.fetch(commits=[pull.head_sha])
            commits = repo.log(pull.head_sha, exclude=[start], containing=[_TRAILER])
        found += [Prepared(each, version) for each in commits if (version := _own_version(repo, each))]
    return found


def _own_version(repo: Repository, commit: Commit) -> str | None:
    """The version that a commit prepares. The message of a change that it picked sets none."""
    message = commit.message
    if _TRAILER not in message:
        return None
    for sha in filter(None, map(repo.resolve, _PICKED.findall(message))):
        for line in re.findall(rf"(?m)^{_TRAILER}.*", repo.commit(sha).message):
            message = message.replace(line, "", 1)
    return marks.prepared_version(message)


def _merged_rounds(release: Release) -> list[Pull]:
    return [pull for pull in release.pulls.our_merged if PREPARES in pull.body and pull.head_sha]
