"""What `forward --method pick` requests: each change of the release, except those of `history/own_work.py`.

Nor does it take the commits that only set a version or write the changelog.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from backport.conflicts.formats.version_number import is_version_bump
from backport.history.landings import CommitRange
from backport.history.own_work import OwnWork
from backport.kinds import Role, role
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Obstacle, Reason
from backport.picking.plan.select import Selector
from backport.text import marks
from backport.text.terminal import count
from backport.versions import line_numbers

_BACKPORT = "backport"
_RELEASE_COMMIT = "version or changelog commit"


class OwnChanges(NamedTuple):
    """The changes, and a notice that counts the routine commits which are not among them."""

    candidates: list[Candidate]
    notices: list[str]


def find_own_changes(work: OwnWork, lacking: CommitRange, selector: Selector) -> OwnChanges:
    """`lacking` has the release's commits that the newer branch does not descend from."""
    line = line_numbers(work.release)
    repo = work.commits.repo
    work.presence.prepare_contents()
    routine: Counter[str] = Counter()
    reasons: dict[CommitId, Reason | None] = {}
    for sha in lacking.ordinary_commits:
        if repo.is_empty(repo.commit(sha)):
            continue
        if work.is_backport(sha):
            routine[_BACKPORT] += 1
        elif _is_release_commit(work, sha, line):
            routine[_RELEASE_COMMIT] += 1
        else:
            reasons[sha] = _why_left_out(work, sha)
    candidates = {}
    for sha, whole in selector.whole_changes(list(reasons)).items():
        ordinary = [
            each for each in whole.commits if each in lacking.commits and not repo.is_empty(repo.commit(each))
        ]
        is_alike = all(each in reasons and reasons[each] is reasons[sha] for each in ordinary)
        candidate = whole if is_alike else selector.of_commit(sha)
        reason = reasons[sha]
        candidates[candidate.commit] = replace(candidate, obstacle=Obstacle(reason)) if reason else candidate
    counts = " and ".join(count(number, noun) for noun, number in routine.items())
    return OwnChanges(list(candidates.values()), [f"Left out: {counts}."] if counts else [])


def _why_left_out(work: OwnWork, sha: CommitId) -> Reason | None:
    if work.is_release_only(sha):
        return Reason.RELEASE_ONLY
    removal = work.presence.removal_of_own(sha)
    if removal and not removal.is_unclear:
        return Reason.TAKEN_OUT_AGAIN
    return Reason.BACK_OUT if work.is_back_out(sha) else None


def _is_release_commit(work: OwnWork, sha: CommitId, line: tuple[int, ...]) -> bool:
    """A fragment is added with its change. One that comes alone is a change too."""
    diffs = work.presence.diffs
    files = diffs.files(sha).values()
    others = [file for file in files if role(file.path) is not Role.NOTE]
    if not others:
        return any(file.status != "A" for file in files) or bool(
            marks.prepared_version(work.commits.commits[sha].message)
        )
    return is_version_bump(diffs.lines(others), line)
