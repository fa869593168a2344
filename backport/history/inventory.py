"""The ledger read the other way: which source changes are inside these commits?"""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from backport.history.claims import speaks_of_picks
from backport.history.search import HEAD_START, Search, written
from backport.model import Evidence

Inventory = dict[str, dict[str, Evidence]]  # by the branch's commit, then by the source's


def take_inventory(search: Search, holders: Collection[str], among: Collection[str]) -> Inventory:
    """What each of `holders` took from the source, whether or not it was reverted later.

    Changes that no message names are looked for `among` these source commits.
    """
    records, content = search.records, search.content
    inventory: Inventory = {holder: {} for holder in holders}
    named = dict.fromkeys(sha for holder in holders for sha in records.named_by(holder))
    content.load([*holders, *named])
    search.prepare(named)
    for sha in named:
        for evidence in search.by_claim(sha):
            inventory.get(evidence.commit, {})[sha] = evidence
    unknown = [
        holder
        for holder, found in inventory.items()
        if len(records.own.commits[holder].parents) == 1 and not _is_copy(search, holder, found)
    ]
    for holder, shas in _offers(search, unknown, among).items():
        _open(search, holder, shas, inventory[holder])
    return inventory


def _offers(search: Search, holders: list[str], among: Collection[str]) -> dict[str, list[str]]:
    """For each commit, the source changes of which it touches at least half of the files."""
    content, commit = search.content, search.source.repo.commit
    latest = max((commit(holder).time + HEAD_START for holder in holders), default=0)
    changes = [sha for sha in among if written(commit(sha)) <= latest]
    content.load(changes)
    by_path = content.by_path(holders)
    offers: dict[str, list[str]] = {}
    for sha in changes:
        for holder in content.covering(sha, by_path):
            if holder != sha and written(commit(sha)) <= commit(holder).time + HEAD_START:
                offers.setdefault(holder, []).append(sha)
    content.prefetch((sha, holder) for holder, shas in offers.items() for sha in shas)
    return offers


def _is_copy(search: Search, holder: str, found: dict[str, Evidence]) -> bool:
    """A pick that git made of one commit, with no other files in it."""
    size = len(search.content.files(holder))
    return any(
        e.kind in ("trailer", "author") and size <= len(search.content.files(sha)) for sha, e in found.items()
    )


def _open(search: Search, holder: str, offered: list[str], found: dict[str, Evidence]) -> None:
    """Add the changes that only the diff tells. Two that make the same lines are not both in it."""
    content, judge, commits = search.content, search.judge, search.source.commits
    made = search.records.own.commits[holder].time
    offered = [sha for sha in offered if sha not in found and content.resembles(sha, holder)]
    offered.sort(
        key=lambda sha: (len(commits[sha].parents), commits[sha].time > made, abs(made - commits[sha].time))
    )
    explained = {line for sha in found for line in content.lines(sha)} if offered else set()
    held = cache(lambda: content.lines(holder))
    for exact in (True, False):
        for sha in offered:
            if sha in found or not (judge.contains if exact else judge.nearly_contains)(sha, holder):
                continue
            lines = content.lines(sha)
            there = lines & held()
            new = len(there - explained)
            if (new or not there) if exact else 2 * new > len(there):
                found[sha] = replace(search.content_evidence(sha, holder), partial=not exact)
                explained |= lines


def is_explained(search: Search, holder: str, found: dict[str, Evidence]) -> bool:
    """Whether a commit is its source changes, and not work of its own that happens to include some."""
    batch = len(found) > 1 or speaks_of_picks(search.source.repo.commit(holder).subject)
    if not found or batch or any(evidence.kind != "content" for evidence in found.values()):
        return bool(found)
    lines = search.content.lines(holder)
    return 2 * len(lines.difference(*map(search.content.lines, found))) <= len(lines)
