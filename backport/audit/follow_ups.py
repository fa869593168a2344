"""Finds the later fixes and reverts of changes that are about to be picked, so that `plan` can warn."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from backport.audit.blame_evidence import is_repair_of
from backport.audit.fix_references import read_blame
from backport.history.change import SourceChange
from backport.history.presence import Presence
from backport.history.rewrites import follow_ups_of
from backport.model import Change, CommitId

C = TypeVar("C", bound=SourceChange)

# The start of a SHA, or a number after `#`, `/`, `PR` or `GH-`. A quick test before a message is parsed.
_POSSIBLE_KEY = re.compile(r"\b[0-9a-f]{7}|(?<=[#/ R-])\d+\b")
_REWRITTEN = "partly rewritten"


class FollowUp(NamedTuple):
    """A later change on the source branch, and what it did to an earlier one."""

    change: Change
    verb: str  # "fixed", "reverted" or `_REWRITTEN`


def find_follow_ups(
    presence: Presence, picks: Sequence[C], requested: Sequence[SourceChange]
) -> dict[C, list[FollowUp]]:
    """The follow-ups of each pick that the release lacks, and that are not among `requested`."""
    source = presence.source
    reverts = presence.source_reverts
    found = []
    for pick, fix in _fixes(presence, picks):
        if not reverts.final_revert(fix):
            found.append((pick, FollowUp(source.change(fix), "fixed")))
    owners = {sha: pick for pick in picks for sha in pick.commits}
    for rewrite in follow_ups_of(source, presence.diffs, list(owners)):
        is_same_change = rewrite.later in owners[rewrite.earlier].commits
        if not is_same_change and not reverts.final_revert(rewrite.later):
            found.append((owners[rewrite.earlier], FollowUp(source.change(rewrite.later), _REWRITTEN)))
    for pick in picks:
        for revert in filter(None, map(reverts.final_revert, pick.commits)):
            found.append((pick, FollowUp(source.change(revert), "reverted")))

    covered: set[CommitId] = set()
    for change in requested:
        for sha in change.all_commits:
            covered.update(source.brought_by(sha))
    unrequested = [later.change.commit for _, later in found if later.change.commit not in covered]
    covered.update(presence.find(unrequested))
    follow_ups: dict[C, list[FollowUp]] = {}
    for pick, later in found:
        if later.change.commit not in covered:
            follow_ups.setdefault(pick, []).append(later)
    return {pick: _most_exact(later) for pick, later in follow_ups.items()}


def _most_exact(follow_ups: Sequence[FollowUp]) -> list[FollowUp]:
    """A change that says it fixes or reverts a pick need not be reported for its lines too."""
    explicit = {each.change.name for each in follow_ups if each.verb != _REWRITTEN}
    return [each for each in follow_ups if each.verb != _REWRITTEN or each.change.name not in explicit]


def _fixes(presence: Presence, picks: Sequence[C]) -> Iterator[tuple[C, CommitId]]:
    """Each source commit that blames one of the picks, with that pick."""
    if not picks:
        return
    source = presence.source
    by_key = {str(pick.pr): pick for pick in picks if pick.pr}  # by PR number, and by short SHA
    for pick in picks:
        for sha in pick.all_commits:
            by_key.update((part[:7], pick) for part in source.brought_by(sha))
    oldest = min(source.positions.get(pick.summary().commit, 0) for pick in picks)
    for commit in list(source.commits.values())[oldest:]:
        mentioned = [by_key[key] for key in _POSSIBLE_KEY.findall(commit.message) if key in by_key]
        others = [pick for pick in mentioned if pick.commit != commit.sha]  # a squash commit names its own PR
        if not others:
            continue
        for blame in read_blame(commit.message, presence.project):
            blamed = by_key.get(blame.target.sha[:7] or str(blame.target.number))
            if blamed and is_repair_of(presence.diffs, commit.sha, blame.tone, blamed.commits):
                yield blamed, commit.sha
