"""Fixes that a user would lose by upgrading."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from backport.audit.finding import Finding, Kind
from backport.history.claims import title_key
from backport.history.inventory import is_explained, take_inventory
from backport.history.judge import DAY
from backport.history.ledger import Ledger
from backport.history.reverts import reverted_references, reverted_title
from backport.history.source import Source
from backport.model import Change
from backport.workspace.naming import version_key
from backport.workspace.release import Release

KIND: Kind = "not-forward-ported"
_DORMANT = 180 * DAY  # a newer line with no commit for so long is taken to have ended
_VERSION = r"v?\d+\.\d+[\w.+-]*"
_HOUSEKEEPING = re.compile(
    rf"\b(?:change ?log|release[ -]?notes?|back to development|mailmap|backport\w*|cherry.?pick\w*)\b"
    rf"|^(?:\W*{_VERSION}\W*)?(?:(?:chore|build|ci|deps|vendor)[^:]{{0,20}}:|bump|prepare|release|version|tag)\b"
    rf"|\b(?:bump|update|upgrade|downgrade|set|mark|pin|use|change|remove)\b.*(?:\bversions?(?:\b|_)|{_VERSION}|\brc\d*\b)",
    re.I,
)
_REPAIR = re.compile(r"\b(?:fix\w*|crash\w*|leak\w*|race|CVE-\d+|GHSA-\w+|panic|deadlock|overflow)\b", re.I)
_TAG = re.compile(r"^\[[^\]]{0,40}\]\s*")
_NUMBER = re.compile(rb"\d[\w.+-]*")

IsChore = Callable[[str], bool]  # by path


def forward_ports(release: Release) -> Iterator[Finding]:
    """What the source lacks of this release, this one of the release before, and the next one of this."""
    space, ledger = release.space, release.ledger
    is_chore = cache(space.config.audit.is_chore)
    if not space.options.source_repo:  # a fork's own changes are not upstream's business
        for sha in _own_fixes(ledger, list(ledger.commits), space.source_tip, is_chore):
            reason = f"was made only on {release.branch}, and {space.source_name} lacks it"
            yield Finding(KIND, ledger.own.change(sha), reason, None, space.source_name, release.branch)
    older, newer = _neighbours(release)
    for branch, tip in older.items():
        other = Ledger(
            release.source, tip, since=release.source.cut, slug=ledger.slug, upstream=ledger.upstream
        )
        for change, own in _left_behind(other, ledger, is_chore):
            reason = f"is in {branch}, and missing from {release.branch}"
            yield Finding(KIND, change, reason, origin=branch if own else None)
    for branch, tip in newer.items():
        other = Ledger(
            Source(space.repo, space.source_tip, tip), tip, slug=ledger.slug, upstream=ledger.upstream
        )
        for change, own in _left_behind(ledger, other, is_chore):
            reason = f"is in {release.branch}, and missing from {branch}"
            yield Finding(KIND, change, reason, None, branch, release.branch if own else None)


def _neighbours(release: Release) -> tuple[dict[str, str], dict[str, str]]:
    """The branches just before this one and of the line before, and that of the next line still in use."""
    naming, repo = release.space.naming, release.space.repo
    own = version_key(naming.of_branch(release.branch) or "")
    tips = release.siblings() if own else {}
    versions = {name: naming.of_branch(name) or "" for name in tips if name != release.space.source_name}
    keys = {name: version_key(version) for name, version in versions.items() if not naming.retired(version)}
    before = [name for name, key in keys.items() if key and key < own]
    older = before[-1:] + [name for name in before if keys[name][:2] != own[:2]][-1:]
    alive = repo.commit(release.tip).time - _DORMANT
    after = [
        name for name, key in keys.items() if key[:2] > own[:2] and repo.commit(tips[name]).time >= alive
    ]
    newer = [name for name in after if keys[name][:2] == keys[after[0]][:2]][-1:]
    return {name: tips[name] for name in older}, {name: tips[name] for name in newer}


def _left_behind(older: Ledger, newer: Ledger, is_chore: IsChore) -> Iterator[tuple[Change, bool]]:
    """What an older release got after the newer one branched, each with whether it is its own work."""
    if not (cut := newer.source.cut):
        return
    branched = older.repo.commit(cut).time
    holders = [sha for sha, c in older.commits.items() if c.time >= branched and sha not in newer.commits]
    older.content.load(holders)
    holders = [
        sha
        for sha in holders
        if len(older.commits[sha].parents) == 1 and _is_work(older, sha, is_chore, picks=True)
    ]
    holders = [sha for sha in holders if older.content.lacks(sha, newer.tip)]
    inventory = take_inventory(older.search, holders, newer.source.commits) if holders else {}
    taken = [
        sha for holder, found in inventory.items() for sha in found if not older.reverted_by(sha, holder)
    ]
    known = newer.find(taken)
    for sha in dict.fromkeys(taken):
        if sha not in known and _is_work(older, sha, is_chore) and newer.content.lacks(sha, newer.tip):
            yield older.source.change(sha), False
    for sha in _own_fixes(older, [sha for sha in holders if not inventory[sha]], newer.tip, is_chore):
        yield older.own.change(sha), True


def _own_fixes(ledger: Ledger, shas: list[str], target: str, is_chore: IsChore) -> list[str]:
    """The branch's own work on code that `target` still has as it was. The cheap tests come first."""
    search, content = ledger.search, ledger.content
    titles = search.titles
    own = [
        sha
        for sha, commit in zip(shas, map(ledger.commits.__getitem__, shas), strict=True)
        if len(commit.parents) == 1
        and sha not in ledger.source.commits
        and not search.records.copy_of(sha)
        and not reverted_title(commit.subject)
        and not reverted_references(commit.message, ledger.project)
        and titles[title_key(commit.subject)] != 1
    ]
    content.load(own)
    own = [sha for sha in own if _is_work(ledger, sha, is_chore)]
    own = [sha for sha in own if content.stands_open(sha, target) and not ledger.reverted_by(sha, sha)]
    if not own:
        return []
    inventory = take_inventory(search, {*own, *map(ledger.own.landing, own)}, ledger.source.commits)
    return [
        sha
        for sha in own
        if not is_explained(search, sha, inventory[sha])
        and not (
            len(ledger.own.brought_by(ledger.own.landing(sha))) == 2 and inventory[ledger.own.landing(sha)]
        )
        and _is_wanted(ledger, sha, target)
    ]


def _is_wanted(ledger: Ledger, sha: str, target: str) -> bool:
    """A change that conflicts there counts only if it calls itself a repair: the code has moved on."""
    there = ledger.content.is_in(sha, target)
    return bool(_REPAIR.search(ledger.commits[sha].message)) if there is None else not there


def _is_work(ledger: Ledger, sha: str, is_chore: IsChore, *, picks: bool = False) -> bool:
    """Not a version bump, a changelog entry or the like. With `picks`, a batch counts whatever its title."""
    title = _TAG.sub("", ledger.source.change(sha).title[:300])
    if not picks and _HOUSEKEEPING.search(title) and not _REPAIR.search(title):
        return False
    for path, file in ledger.content.files(sha).items():
        if not is_chore(path):
            lines = ledger.content.delta(file)
            added, removed = (
                {_NUMBER.sub(b"", line) for line in lines if lines[line] * sign > 0} for sign in (1, -1)
            )
            if added != removed or not lines or not all(b"version" in line.lower() for line in added):
                return True
    return False
