"""Finds the original changes that a range of a release branch brought, and that it did not revert."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport import marks
from backport.audit.chores import is_housekeeping
from backport.history.commit_range import CommitRange
from backport.history.diffs import compare
from backport.history.presence import Contents, Extent, Inventory, Presence
from backport.history.titles import title_key
from backport.model import Commit, CommitId, Evidence


class Arrival(NamedTuple):
    """An original commit, and the commit that brought it to the release branch."""

    sha: CommitId
    brought_by: CommitId
    evidence: Evidence | None = None  # None for work done only on the release branch


def find_arrivals(presence: Presence) -> list[Arrival]:
    """In the order they arrived. A change and its revert cancel out, and one taken twice counts once."""
    arrivals = list(_ArrivalFinder(presence).all())
    presence.prepare_removals((arrival.sha, arrival.brought_by) for arrival in arrivals)
    kept = []
    undone_by: dict[CommitId, list[CommitId]] = {}
    for arrival in arrivals:
        removal = presence.removal(arrival.sha, arrival.brought_by)
        if not removal:
            kept.append(arrival)
        elif removal.extent is Extent.PARTLY_UNDONE and arrival.evidence:
            kept.append(arrival._replace(evidence=replace(arrival.evidence, partial=True)))
        else:
            undone_by.setdefault(removal.commit, []).append(arrival.sha)
    first_arrivals: dict[CommitId, Arrival] = {}
    for arrival in kept:
        if not _only_reverts(presence, arrival, undone_by.get(arrival.brought_by, [])):
            first_arrivals.setdefault(arrival.sha, arrival)
    return list(first_arrivals.values())


def landed_later(source: CommitRange, sha: CommitId, release_commit: CommitId) -> bool:
    """Whether a commit reached the source after the release had it, so that it may be a forward-port."""
    return source.repo.commit(source.landing(sha)).time > source.repo.commit(release_commit).time


def _only_reverts(presence: Presence, arrival: Arrival, undone: list[CommitId]) -> bool:
    """Whether a change takes out some of `undone`, and does nothing else that is worth an entry."""
    diffs = presence.diffs
    sha = arrival.sha
    if not undone:
        return False
    others = [other for other in undone if other != sha]
    if sha != arrival.brought_by and not any(compare.undoes(diffs, sha, other) for other in others):
        return False
    if title_key(diffs.repo.commit(sha).subject).startswith(("revert", "reapply")):
        return True
    return diffs.changed_lines(sha) <= diffs.changed_lines(*undone)


class _ArrivalFinder:
    """Goes through the commits of the range, and says what each one brought."""

    def __init__(self, presence: Presence) -> None:
        self._origins = presence.origins
        self._diffs = presence.diffs
        self._source = presence.source
        self._own = presence.own

    def all(self) -> Iterator[Arrival]:
        """Each change, as often as it was taken."""
        for sha, commit in self._own.commits.items():
            if self._is_merged_from_source(sha):
                if not commit.is_merge:
                    yield Arrival(sha, sha, Evidence("ancestry", sha))
                continue
            contents = self._named_only_by_merge(sha) if commit.is_merge else self._inventory[sha]
            for source_sha, evidence in contents.items():
                for part in self._split(source_sha):
                    yield Arrival(part, evidence.commit, evidence)
            if self._is_own_work(commit):
                yield Arrival(sha, sha)

    @cached_property
    def _inventory(self) -> Inventory:
        """The original changes in each of the branch's own commits."""
        own = self._own.commits
        branch_shas = [sha for sha in own if not self._is_merged_from_source(sha)]
        among = [sha for sha in self._source.commits if sha not in own or self._is_merged_from_source(sha)]
        inventory = {}
        for branch_sha, contents in self._origins.inventory(branch_shas, among).items():
            inventory[branch_sha] = {
                sha: evidence for sha, evidence in contents.items() if self._is_original(sha, evidence)
            }
        return inventory

    def _is_merged_from_source(self, sha: CommitId) -> bool:
        """True for a commit of the source that the branch merged. False for one that went the other way."""
        return sha in self._source.commits and self._source.landing(sha) in self._own.commits

    def _is_original(self, sha: CommitId, evidence: Evidence) -> bool:
        """False for a source commit that only forward-ports the release's own work, such as its changelog."""
        if sha in self._own.commits:
            return self._is_merged_from_source(sha)
        commit = self._own.commits[evidence.commit]
        if commit.is_merge:
            return len(self._own.brought_by(commit.sha)) > 1 and evidence.kind != "forward-port"
        if self._source.commits[sha].subject == commit.subject:
            return True
        if evidence.kind in ("content", "patch-id") and landed_later(self._source, sha, commit.sha):
            return not is_housekeeping(commit)
        return evidence.kind != "forward-port"

    def _split(self, source_sha: CommitId) -> list[CommitId]:
        """A source merge stands for the commits that it brought."""
        return self._source.parts(source_sha) or [source_sha]

    def _named_only_by_merge(self, merge: CommitId) -> Contents:
        """What the merge of a backport PR names, and none of the PR's commits contains."""
        in_commits: set[CommitId] = set()
        for sha in self._own.brought_by(merge)[:-1]:
            for source_sha in self._inventory.get(sha, ()):
                in_commits.update(self._split(source_sha))
        named = self._inventory[merge]
        return {sha: named[sha] for sha in named if not in_commits.issuperset(self._split(sha))}

    def _is_own_work(self, commit: Commit) -> bool:
        if commit.is_merge or not self._diffs.files(commit.sha):
            return False
        if marks.trailers(commit.message, marks.PREPARE_TRAILER) or self._origins.finishes_draft(commit.sha):
            return False
        if self._origins.is_backport(commit.sha, self._inventory[commit.sha]):
            return False
        merge = self._own.landing(commit.sha)
        if merge == commit.sha or merge not in self._inventory:
            return True
        # It may be the reworded copy of a change that only its PR's merge commit names.
        named = self._named_only_by_merge(merge)
        return not any(compare.related(self._diffs, sha, commit.sha) for sha in named)
