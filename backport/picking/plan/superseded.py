"""Marks the changes that a later source change undoes, as in a fix, its revert and its reapplication.

Picking the revert alone would remove a fix that the source still has.
"""

from collections.abc import Sequence
from functools import cached_property

from backport.git.refs import RefStore
from backport.history.diffs import compare
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.presence import read_picks
from backport.history.reverts import is_revert
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision, Reason
from backport.releases.release import Release

# Such a change stays off the release until a person names it.
_LEFT_OUT = (Reason.SUPERSEDED, Reason.SKIP_LABEL, Reason.DROPPED, Reason.BACKPORT_CLOSED)


def mark_superseded(release: Release, remote: RefStore, decisions: Sequence[Decision]) -> list[Decision]:
    """`decisions` are in the source's order. A change that was named is picked in any case."""
    finder = _SupersederFinder(release, remote, decisions)
    result: list[Decision] = []
    for index, decision in enumerate(decisions):
        candidate = decision.candidate
        name = None
        if decision.was_removed:
            name = finder.source_revert_on_release(candidate)
        elif decision.is_pending and not candidate.named:
            name = finder.later_opposite(index, result) or finder.reapplication(candidate)
        if not name:
            undone = finder.left_out_opposite(decision, result)
            result.append(decision.because(Reason.NOTHING_TO_UNDO, undone) if undone else decision)
            continue
        # The release may have it all the same, as when it was made again by hand.
        going_in = _going_in(result)
        evidence = release.presence.check_by_picking(candidate, going_in) if decision.is_pending else None
        result.append(decision.present(evidence) if evidence else decision.because(Reason.SUPERSEDED, name))
    return result


def says_revert(release: Release, candidate: Candidate) -> bool:
    """Whether a change's message calls it a revert."""
    commits = map(release.repo.commit, candidate.all_commits)
    return any(is_revert(commit, release.presence.project) for commit in commits)


def applies_again(release: Release, shas: Sequence[CommitId], revert: Candidate) -> bool:
    """Whether these commits bring back more than half of what a revert took out."""
    return compare.undone_share(release.presence.diffs, revert.commits, shas) > 0.5


def _going_in(decisions: Sequence[Decision]) -> list[Candidate]:
    """The changes that are queued, or still to be picked."""
    return [each.candidate for each in decisions if each.status in ("clean", "queued")]


class _SupersederFinder:
    """Each method returns the name of the source change that is the opposite of a given one, or None."""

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
        """A later requested change that undoes this one, and that is or will be on the release."""
        candidate = self._decisions[index].candidate
        paths = self._paths[index]
        following = sorted({later for path in paths for later in self._by_path[path] if later > index})
        for later in following:
            other = self._decisions[later]
            if not paths <= self._paths[later]:
                continue
            if other.is_pending:
                # If changes to the same files come between the two, they may need this one.
                is_undone = later == following[0] and self._makes_needless(other.candidate, candidate)
            else:
                share = compare.undone_share(self._diffs, candidate.commits, other.candidate.commits)
                is_undone = share >= NEARLY_ALL or self._undoes_all(other.candidate, candidate)
            if is_undone:
                return other.candidate.name
        if not following or not says_revert(self._release, candidate):
            return None
        # It may come back in another form. Then the revert is needed first, unless it takes nothing out.
        reland = self._decisions[following[0]].candidate
        is_reland = applies_again(self._release, reland.commits, candidate)
        if is_reland and self._presence.check_by_picking(candidate, _going_in(earlier)):
            return reland.name
        return None

    def left_out_opposite(self, decision: Decision, earlier: Sequence[Decision]) -> str | None:
        """For a revert that conflicts only because the release never got the change: that change."""
        revert = decision.candidate
        if not decision.is_pending or revert.named:
            return None
        for other in earlier:
            change = other.candidate
            if other.reason not in _LEFT_OUT or not change.commits:
                continue
            if not compare.cancel_out(self._diffs, change.commits, revert.commits) or self._is_undo(change):
                continue
            if not self._presence.applies(revert) and not self._presence.check_by_picking(change):
                return change.name
        return None

    def reapplication(self, candidate: Candidate) -> str | None:
        """For a revert: a commit that applies the change again, and that is on the release or queued."""
        if not says_revert(self._release, candidate):
            return None
        for sha in self._later_commits(candidate):
            if not applies_again(self._release, [sha], candidate):
                continue
            if self._presence.find_present([sha]) or sha in self._queued:
                return self._name(sha)
        return None

    def _name(self, sha: CommitId) -> str:
        """A subject does not always give the PR's number, but a requested change has it."""
        for decision in self._decisions:
            if sha in decision.candidate.all_commits:
                return decision.candidate.name
        return self._source.change(sha).name

    def _makes_needless(self, later: Candidate, candidate: Candidate) -> bool:
        """Whether a later pick is the exact opposite of a change, or applies again all that it reverted."""
        if compare.cancel_out(self._diffs, candidate.commits, later.commits):
            return True
        return self._undoes_all(later, candidate) and self._is_undo(candidate)

    def _is_undo(self, candidate: Candidate) -> bool:
        """Whether a change takes back an earlier one, by its diff or its message."""
        position = self._source.position(candidate.commits[0])
        touching = self._source.touching(self._release.repo.changed_paths(candidate.commits))
        earlier = [sha for sha in touching if self._source.position(sha) < position]
        is_undo = any(compare.undoes_all(self._diffs, [sha], candidate.commits) for sha in earlier)
        return is_undo or says_revert(self._release, candidate)

    def _undoes_all(self, later: Candidate, candidate: Candidate) -> bool:
        return compare.undoes_all(self._diffs, candidate.commits, later.commits)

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
    def _by_path(self) -> dict[str, list[int]]:
        """The indexes of the decisions with each path."""
        by_path: dict[str, list[int]] = {}
        for index, paths in enumerate(self._paths):
            for path in paths:
                by_path.setdefault(path, []).append(index)
        return by_path

    @cached_property
    def _queued(self) -> set[CommitId]:
        """The source commits in our open pull requests."""
        pulls = self._release.pulls
        heads = [pull.head_sha for pull in pulls.our_open if not pulls.is_unfinished_draft(pull)]
        self._remote.fetch(commits=heads)
        queued: set[CommitId] = set()
        for head in heads:
            commits = self._release.repo.log(head, exclude=[self._release.tip], oldest_first=True)
            queued.update(pick.source for pick in read_picks(commits) if not pick.removal)
        return queued
