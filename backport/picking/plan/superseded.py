"""Marks the changes that a later source change undoes, as in a fix, its revert and its reapplication.

Picking the revert alone would remove a fix that the source still has.
"""

from collections.abc import Sequence
from functools import cached_property

from backport.git.refs import RefStore
from backport.history.diffs import compare
from backport.history.presence import read_picks
from backport.history.reverts import is_revert
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision, Reason
from backport.releases.release import Release


def mark_superseded(release: Release, remote: RefStore, decisions: Sequence[Decision]) -> list[Decision]:
    """`decisions` are in the source's order. A change that was named is picked in any case."""
    finder = _SupersederFinder(release, remote, decisions)
    result: list[Decision] = []
    for index, decision in enumerate(decisions):
        name = None
        if decision.was_removed:
            name = finder.source_revert_on_release(decision.candidate)
        elif decision.is_pending and not decision.candidate.named:
            name = finder.later_opposite(index, result) or finder.reapplication(decision.candidate)
        result.append(decision.because(Reason.SUPERSEDED, name) if name else decision)
    return result


class _SupersederFinder:
    """Each method returns the name of the source change that undoes a given one, or None."""

    def __init__(self, release: Release, remote: RefStore, decisions: Sequence[Decision]) -> None:
        self._release = release
        self._presence = release.presence
        self._source = release.source
        self._diffs = release.presence.diffs
        self._remote = remote
        self._decisions = decisions

    def source_revert_on_release(self, candidate: Candidate) -> str | None:
        """For a change that the release took out: the source's own revert, if that is what did it."""
        removal = self._presence.check([candidate])[candidate].removal
        if not removal:
            return None
        if removal.commit not in self._presence.own.commits:  # before the branch point
            return self._name(removal.commit)
        for sha in self._later_commits(candidate):
            if any(compare.undoes(self._diffs, sha, commit) for commit in candidate.commits):
                match = self._presence.find([sha]).get(sha)
                if match and match.evidence.commit == removal.commit:
                    return self._name(sha)
        return None

    def later_opposite(self, index: int, earlier: Sequence[Decision]) -> str | None:
        """The next requested change to the same files, if it undoes this one and will be on the release."""
        candidate = self._decisions[index].candidate
        paths = self._paths[index]
        following = [
            self._next_with_path[index][path] for path in paths if path in self._next_with_path[index]
        ]
        if len(following) < len(paths) or not following:
            return None
        later = self._decisions[min(following)]
        if compare.cancel_out(self._diffs, candidate.commits, later.candidate.commits):
            return later.candidate.name
        if not self._is_revert(candidate) or not self._redoes(later.candidate.commits, candidate):
            return None
        # It comes back in another form. The revert is needed first, unless it has nothing to take out.
        for other, other_paths in zip(earlier, self._paths, strict=False):
            if other.status in ("clean", "queued") and other_paths & paths:
                return None
        return later.candidate.name if self._presence.check_by_picking(candidate) else None

    def reapplication(self, candidate: Candidate) -> str | None:
        """For a revert: a commit that applies the change again, and that is on the release or queued."""
        if not self._is_revert(candidate):
            return None
        for sha in self._later_commits(candidate):
            if self._redoes([sha], candidate) and (self._presence.find_present([sha]) or sha in self._queued):
                return self._name(sha)
        return None

    def _name(self, sha: CommitId) -> str:
        """A subject does not always give the PR's number, but a requested change has it."""
        for decision in self._decisions:
            if sha in decision.candidate.all_commits:
                return decision.candidate.name
        return self._source.change(sha).name

    def _is_revert(self, candidate: Candidate) -> bool:
        commits = map(self._release.repo.commit, candidate.all_commits)
        return any(is_revert(commit, self._presence.project) for commit in commits)

    def _redoes(self, shas: Sequence[CommitId], revert: Candidate) -> bool:
        return compare.undone_share(self._diffs, revert.commits, shas) > 0.5

    def _later_commits(self, candidate: Candidate) -> list[CommitId]:
        """The source commits after a change that touch one of its files, oldest first."""
        position = max(map(self._source.position, candidate.all_commits))
        touching = self._source.touching(self._release.repo.changed_paths(candidate.commits))
        return [sha for sha in reversed(touching) if self._source.position(sha) > position]

    @cached_property
    def _paths(self) -> list[set[str]]:
        """The paths of each change that is, or will be, on the release."""
        shas: list[CommitId] = []
        for decision in self._decisions:
            shas += decision.candidate.commits
        self._diffs.load(shas)
        paths = []
        for decision in self._decisions:
            goes_in = decision.status in ("clean", "queued", "present")
            paths.append(self._release.repo.changed_paths(decision.candidate.commits) if goes_in else set())
        return paths

    @cached_property
    def _next_with_path(self) -> list[dict[str, int]]:
        """For each decision and each of its paths, the index of the next decision with that path."""
        result = []
        latest: dict[str, int] = {}
        for index in reversed(range(len(self._paths))):
            result.append({path: latest[path] for path in self._paths[index] if path in latest})
            latest.update(dict.fromkeys(self._paths[index], index))
        return result[::-1]

    @cached_property
    def _queued(self) -> set[CommitId]:
        """The source commits in our open pull requests."""
        heads = [pull.head_sha for pull in self._release.pulls.our_open]
        self._remote.fetch(commits=heads)
        queued: set[CommitId] = set()
        for head in heads:
            commits = self._release.repo.log(head, exclude=[self._release.tip], oldest_first=True)
            queued.update(pick.source for pick in read_picks(commits) if not pick.removal)
        return queued
