"""What `forward --method pick` requests: each change of the release, except those of `history/own_work.py`.

Nor does it take the commits that only set a version or write the changelog.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from backport.history.landings import CommitRange
from backport.history.own_work import OwnWork
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Obstacle, Reason
from backport.picking.plan.select import Selector
from backport.text.terminal import count, short_list

_BACKPORT = "backport"
_RELEASE_COMMIT = "version or changelog commit"


class OwnChanges(NamedTuple):
    """The changes, and a notice that counts the routine commits which are not among them."""

    candidates: list[Candidate]
    notices: list[str]

    @property
    def unwanted(self) -> list[Candidate]:
        """Those that have to leave the open PR, if it has them."""
        reasons = (Reason.RELEASE_ONLY, Reason.TAKEN_OUT_AGAIN)
        return [each for each in self.candidates if each.obstacle and each.obstacle.reason in reasons]


def find_own_changes(work: OwnWork, lacking: CommitRange, selector: Selector) -> OwnChanges:
    """`lacking` has the release's commits that the newer branch does not descend from."""
    repo = work.commits.repo
    work.presence.prepare_contents(lacking.ordinary_commits)
    work.read_ahead(lacking.ordinary_commits)
    routine: Counter[str] = Counter()
    reasons: dict[CommitId, Obstacle | None] = {}
    for sha in lacking.ordinary_commits:
        if repo.is_empty(repo.commit(sha)):
            continue
        if work.is_release_commit(sha):
            routine[_RELEASE_COMMIT] += 1
        elif work.is_backport(sha) and work.paths_with_own_code(sha):
            reasons[sha] = Obstacle(Reason.BACKPORT_AND_MORE, (short_list(work.paths_with_own_code(sha)),))
        elif work.is_backport(sha):
            routine[_BACKPORT] += 1
        else:
            reasons[sha] = _why_left_out(work, sha, lacking)
    candidates = {}
    for sha, whole in selector.whole_changes(list(reasons)).items():
        ordinary = [
            each for each in whole.commits if each in lacking.commits and not repo.is_empty(repo.commit(each))
        ]
        is_alike = all(each in reasons and reasons[each] == reasons[sha] for each in ordinary)
        candidate = whole if is_alike else selector.of_commit(sha)
        candidates[candidate.commit] = replace(candidate, obstacle=reasons[sha] or candidate.obstacle)
    counts = " and ".join(count(number, noun) for noun, number in routine.items())
    return OwnChanges(list(candidates.values()), [f"Left out: {counts}."] if counts else [])


def _why_left_out(work: OwnWork, sha: CommitId, lacking: CommitRange) -> Obstacle | None:
    if work.is_release_only(sha):
        return Obstacle(Reason.RELEASE_ONLY)
    removal = work.presence.removal_of_own(sha)
    if removal and not removal.is_unclear:
        return Obstacle(Reason.TAKEN_OUT_AGAIN)
    if work.reverts_shared_change(sha, lacking.commits):
        return Obstacle(Reason.REVERTS_SHARED)
    return Obstacle(Reason.BACK_OUT) if work.is_back_out(sha) else None
