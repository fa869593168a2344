"""Fixes that a user would lose by upgrading."""

import re
from collections.abc import Callable, Iterator

from backport.audit.finding import Finding
from backport.history.claims import title_key
from backport.history.inventory import is_explained, take_inventory
from backport.history.ledger import Ledger
from backport.history.reverts import reverted_references, reverted_title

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


def release_only(ledger: Ledger, is_chore: IsChore) -> Iterator[Finding]:
    """Changes that the release made and the source branch still lacks."""
    for sha in _own_fixes(ledger, ledger.source.tip, is_chore):
        yield Finding("not-forward-ported", ledger.own.change(sha), "was made only on this branch")


def left_behind(older: Ledger, newer: Ledger, names: tuple[str, str], is_chore: IsChore) -> Iterator[Finding]:
    """Changes that an older release took or made after the newer one branched, and that the newer lacks."""
    reason = "is in {} and missing from {}".format(*names)
    holders = [sha for sha in older.commits if sha not in newer.commits]
    inventory = take_inventory(older.search, holders, newer.source.commits)
    taken = [sha for found in inventory.values() for sha in found]
    picked = [sha for sha in older.held(taken) if _is_work(older, sha, is_chore)]
    known = newer.find(picked)
    for sha in picked:
        covered = not set(older.search.parts(sha)).isdisjoint(picked)
        if sha not in known and not covered and newer.content.lacks(sha, newer.tip):
            yield Finding("not-forward-ported", older.source.change(sha), reason)
    for sha in _own_fixes(older, newer.tip, is_chore):
        if sha not in newer.commits:
            yield Finding("not-forward-ported", older.own.change(sha), reason)


def _own_fixes(ledger: Ledger, target: str, is_chore: IsChore) -> list[str]:
    """The branch's own work on code that `target` still has as it was. The cheap tests come first."""
    search, content = ledger.search, ledger.content
    titles = search.titles
    own = [
        sha
        for sha, commit in ledger.commits.items()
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
    nearby = ledger.source.touching({path for sha in own for path in content.files(sha) if not is_chore(path)})
    among = dict.fromkeys([*nearby, *map(ledger.source.landing, nearby)])
    inventory = take_inventory(search, {*own, *map(ledger.own.landing, own)}, among)
    return [
        sha
        for sha in own
        if not is_explained(search, sha, inventory[sha])
        and not (len(ledger.own.brought_by(ledger.own.landing(sha))) == 2 and inventory[ledger.own.landing(sha)])
        and _is_wanted(ledger, sha, target)
    ]


def _is_wanted(ledger: Ledger, sha: str, target: str) -> bool:
    """A change that conflicts there counts only if it calls itself a repair: the code has moved on."""
    there = ledger.content.is_in(sha, target)
    return bool(_REPAIR.search(ledger.commits[sha].message)) if there is None else not there


def _is_work(ledger: Ledger, sha: str, is_chore: IsChore) -> bool:
    """Not a version bump, a changelog entry or the like."""
    title = _TAG.sub("", ledger.source.change(sha).title[:300])
    if _HOUSEKEEPING.search(title) and not _REPAIR.search(title):
        return False
    for path, file in ledger.content.files(sha).items():
        if not is_chore(path):
            lines = ledger.content.delta(file)
            added, removed = ({_NUMBER.sub(b"", line) for line in lines if lines[line] * sign > 0} for sign in (1, -1))
            if added != removed or not lines or not all(b"version" in line.lower() for line in added):
                return True
    return False
