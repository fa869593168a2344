"""Looks ahead along a change's timeline: a fix, its revert and its reapplication must end as on the source.

A change is not picked if a later one that undoes it is on the release, or on its way there. Picking the
revert alone would remove a fix that the source still has, so a revert that would arrive without its
reapplication is left to a person.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from backport.git.refs import RefStore
from backport.history.carrying import SUBSTANTIAL
from backport.history.landings import Landing
from backport.history.lines import NEARLY_ALL, Effect, main_files
from backport.history.messages.reverts import is_revert
from backport.history.releases.release import Release
from backport.history.undoing import reverts, undone_share
from backport.kinds import Role, role
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Decision, Reason, ReleasePlan

# Such a change stays off the release until a person names it.
_LEFT_OUT = (Reason.SUPERSEDED, Reason.SKIP_LABEL, Reason.DROPPED, Reason.BACKPORT_CLOSED)


def undoes(release: Release, later: Landing, earlier: Landing) -> bool:
    """Whether one source change reverts another. A reverted change may come back in another form."""
    source = release.source
    diffs = release.presence.diffs
    if not later.commits or not earlier.commits:
        return False
    if source.position(later.commits[0]) <= source.position(earlier.commits[-1]):
        return False
    files = main_files(diffs.net_files(earlier.diff_commits))
    share = undone_share(diffs, files, diffs.net_files(later.diff_commits))
    needed = SUBSTANTIAL if _says_revert(release, earlier) else NEARLY_ALL
    return share >= needed and reverts(source, diffs, later.diff_commits, earlier.diff_commits)


def mark_superseded(release: Release, remote: RefStore, decisions: Sequence[Decision]) -> list[Decision]:
    """`decisions` are in the source's order. A change that was named is picked in any case."""
    ahead = _LookAhead(release, remote, decisions)
    result: list[Decision] = []
    for index, decision in enumerate(decisions):
        candidate = decision.candidate
        if decision.was_removed:
            removal = release.presence.check([candidate])[candidate].removal
            if removal and removal.source_revert and not removal.is_unclear:
                decision = decision.because(Reason.SUPERSEDED, ahead.name(removal.source_revert))
        elif decision.is_pending and not candidate.named:
            if name := next(ahead.undoing(index), None):
                # The release may have it all the same, as when it was made again by hand.
                going_in = [each.candidate for each in result if each.is_going_in]
                evidence = release.presence.check_by_picking(candidate, going_in)
                decision = (
                    decision.present(evidence) if evidence else decision.because(Reason.SUPERSEDED, name)
                )
            elif name := _left_out_target(release, candidate, result):
                decision = decision.because(Reason.NOTHING_TO_UNDO, name)
        result.append(decision)
    return result


def mark_lone_reverts(release: Release, decisions: Sequence[Decision], *, batch: bool) -> list[Decision]:
    """Leave a revert to a person if its reapplication conflicts, or is not in the same pull request."""
    going_in = [each for each in decisions if each.is_going_in]
    outside = [each for each in decisions if each.has_failed]
    picks = [each.candidate for each in going_in]
    for decision in filter(_is_present_for_now, decisions):
        if not batch or not release.presence.check_by_picking(decision.candidate, after=picks):
            outside.append(decision)
    if not batch:
        outside += going_in
    changed: dict[Decision, Decision] = {}
    for revert in going_in:
        reland = next((each for each in outside if undoes(release, each.candidate, revert.candidate)), None)
        if reland:
            warning = f"{reland.candidate.name} undoes it, but is not in the same PR: do not merge it alone"
            changed[revert] = revert.left_to_person(warning)
        if reland and reland.status == "present":
            changed[reland] = reland.because(Reason.AFTER_REVERT, revert.candidate.name)
    return [changed.get(decision, decision) for decision in decisions]


def affects_other_changes(plan: ReleasePlan) -> bool:
    """Whether a plan picks or reverts lines of a requested change that it leaves out."""
    diffs = plan.release.presence.diffs
    written = [step.commit.sha for branch in plan.branches for step in branch.state.steps]
    files = plan.release.repo.all_changes(written)
    for decision in plan.decisions:
        if decision.status == "skipped" or _is_present_for_now(decision):
            for own in diffs.net_files(decision.candidate.commits):
                same_path = [file for file in files if file.path == own.path]
                if any(diffs.delta(own).keys() & diffs.delta(file).keys() for file in same_path):
                    return True
    return False


class _LookAhead:
    """What comes after each of the requested changes."""

    def __init__(self, release: Release, remote: RefStore, decisions: Sequence[Decision]) -> None:
        self._release = release
        self._source = release.source
        self._diffs = release.presence.diffs
        self._remote = remote
        self._decisions = decisions

    def undoing(self, index: int) -> Iterator[str]:
        """The names of the later changes that undo this one, and that are or will be on the release."""
        candidate = self._decisions[index].candidate
        paths = self._release.repo.changed_paths(candidate.commits)
        following = sorted({later for path in paths for later in self._by_path[path] if later > index})
        for later in following:
            other = self._decisions[later]
            if not undoes(self._release, other.candidate, candidate):
                continue
            # If changes to the same files come between the two, they may need this one.
            if not other.is_pending or (later == following[0] and self._leaves_nothing(other, candidate)):
                yield other.candidate.name
        if _says_revert(self._release, candidate):  # its reapplication may have gone in without a request
            for sha in reversed(self._source.touching(paths)):
                if undoes(self._release, self._source.of_commits(None, [sha]), candidate) and self._is_taken(
                    sha
                ):
                    yield self.name(sha)

    def name(self, sha: CommitId) -> str:
        return self._source.change(sha).name

    def _leaves_nothing(self, later: Decision, candidate: Candidate) -> bool:
        """Whether the later pick alone gives the same tree as both."""
        diffs = self._diffs
        files = [file for file in diffs.net_files(candidate.diff_commits) if role(file.path) is not Role.NOTE]
        if undone_share(diffs, files, diffs.net_files(later.candidate.diff_commits)) < 1:
            return False
        return diffs.effect_on(files, later.candidate.diff_commits[-1]) is Effect.APPLIES

    def _is_taken(self, sha: CommitId) -> bool:
        """Whether the release has a commit, or one of our open pull requests."""
        presence = self._release.presence
        pulls = self._release.pulls
        heads = [pull.head_sha for pull in pulls.our_open if not pulls.is_unfinished_draft(pull)]
        self._remote.fetch(commits=heads)
        return any(branch.find_present([sha]) for branch in (presence, *map(presence.added_by, heads)))

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        """The indexes of the changes that are, or will be, on the release, under each of their paths."""
        self._diffs.load(sha for decision in self._decisions for sha in decision.candidate.commits)
        by_path: dict[str, list[int]] = {}
        for index, decision in enumerate(self._decisions):
            if decision.status in ("clean", "queued", "present"):
                for path in self._release.repo.changed_paths(decision.candidate.commits):
                    by_path.setdefault(path, []).append(index)
        return by_path


def _left_out_target(release: Release, revert: Candidate, earlier: Sequence[Decision]) -> str | None:
    """For a revert that conflicts only because the release never got the change: that change."""
    presence = release.presence
    taken = [each.candidate for each in earlier if each.status in ("queued", "present")]
    left_out: list[Landing] = [other.candidate for other in earlier if other.reason in _LEFT_OUT]
    for change in [*left_out, *_unrequested_before(release, revert, earlier)]:
        if not undoes(release, revert, change) or _says_revert(release, change):
            continue
        is_exact = not presence.diffs.net_files([*change.diff_commits, *revert.diff_commits])
        undoes_another = any(undoes(release, change, each.candidate) for each in earlier)
        if is_exact and not undoes_another and presence.effect(revert) is Effect.CONFLICTS:
            is_there = presence.check_by_picking(change) or any(
                undoes(release, revert, each) for each in taken
            )
            return None if is_there else change.name
    return None


def _unrequested_before(release: Release, revert: Candidate, earlier: Sequence[Decision]) -> list[Landing]:
    """The changes to a revert's files that nobody asked for, and that the release does not have."""
    if not _says_revert(release, revert):
        return []
    source = release.source
    asked = {sha for other in earlier for sha in other.candidate.commits}
    touching = [
        sha for sha in source.touching(release.repo.changed_paths(revert.commits)) if sha not in asked
    ]
    changes = [change for change in map(source.whole, touching) if undoes(release, revert, change)]
    return [change for change in changes if not release.presence.find(change.commits)]


def _says_revert(release: Release, change: Landing) -> bool:
    commits = map(release.repo.commit, change.all_commits)
    return any(is_revert(commit, release.presence.project) for commit in commits)


def _is_present_for_now(decision: Decision) -> bool:
    """Whether the only evidence is that a pick onto the release's tip would be empty."""
    return decision.status == "present" and bool(decision.evidence and decision.evidence.kind == "empty")
