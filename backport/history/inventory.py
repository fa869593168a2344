"""The ledger read the other way: which source changes are inside these commits?"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from backport.history.search import HEAD_START, Search, written
from backport.model import Evidence

Inventory = dict[str, dict[str, Evidence]]  # by the branch's commit, then by the source's
_FEW_PATHS = 4  # commits for each path


def take_inventory(search: Search, holders: Collection[str], among: Iterable[str]) -> Inventory:
    """What each of `holders` took of these source commits, whether or not it was reverted later."""
    commits, own, content = search.source.commits, search.records.own.commits, search.content
    changes = list(among)
    inventory: Inventory = {holder: {} for holder in holders}
    claimed = [sha for sha in changes if any(holder in inventory for holder, _ in search.claims(sha))]
    search.prepare(claimed)
    for sha in claimed:
        for evidence in search.by_claim(sha):
            inventory.get(evidence.commit, {})[sha] = evidence
    content.load(holders)
    closed = {
        holder
        for holder, found in inventory.items()
        if len(own[holder].parents) != 1 or _is_copy(search, holder, found)
    }
    if unknown := inventory.keys() - closed:
        latest = max(own[holder].time for holder in unknown) + HEAD_START
        changes = [sha for sha in changes if written(commits[sha]) <= latest]
        paths = {path for holder in unknown for path in content.files(holder)}
        if len(paths) * _FEW_PATHS < len(
            changes
        ):  # git finds these faster than it lists every commit's files
            near = {
                name for sha in search.source.touching(paths) for name in (sha, search.source.landing(sha))
            }
            changes = [sha for sha in changes if sha in near]
        content.load(changes)
        pairs = [(sha, holder) for sha in changes for holder in search.candidates(sha) if holder in unknown]
        content.prefetch(pairs)
        offered: dict[str, list[str]] = {}
        for sha, holder in pairs:
            offered.setdefault(holder, []).append(sha)
        for holder, shas in offered.items():
            _open(search, holder, shas, inventory[holder])
    return inventory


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
    for exact in (True, False):
        for sha in offered:
            if sha in found or not (judge.contains if exact else judge.nearly_contains)(sha, holder):
                continue
            lines = content.lines(sha)
            there = lines & content.lines(holder)
            new = len(there - explained)
            if (new or not there) if exact else 2 * new > len(there):
                found[sha] = replace(search.content_evidence(sha, holder), partial=not exact)
                explained |= lines


def is_explained(search: Search, holder: str, found: dict[str, Evidence]) -> bool:
    """Whether a commit is its source changes, and not work of its own that happens to include some."""
    if not found or any(evidence.kind != "content" for evidence in found.values()):
        return bool(found)
    lines = search.content.lines(holder)
    return 2 * len(lines.difference(*map(search.content.lines, found))) <= len(lines)
