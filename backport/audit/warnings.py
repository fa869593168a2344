"""Warns about changes that are about to be picked, when the source branch later fixed or reverted them."""

import re
from collections.abc import Iterator, Sequence

from backport.audit.blame import read_blame
from backport.audit.sequels import Sequels
from backport.history.ledger import Ledger
from backport.model import Item

_KEY = re.compile(r"\b[0-9a-f]{7}|(?<=[#/ R-])\d+\b")


def warn_about_picks(ledger: Ledger, items: Sequence[Item]) -> None:
    """Add to the `warnings` of the items that are going in. A fix among `items` is no cause for one."""
    source, sequels = ledger.source, Sequels(ledger)
    picks = [item for item in items if item.commit and item.status in ("clean", "queued", "conflict")]
    requested = {
        part
        for item in items
        for sha in (*item.commits, item.commit)
        if sha and item.status != "skipped"
        for part in source.brought_by(sha)
    }
    found = [(item, fix, "fixed") for item, fix in _fixes(ledger, picks) if not sequels.standing_revert(fix)]
    for item in picks:
        reverts = (sequels.standing_revert(sha) for sha in item.commits or (item.commit or "",))
        found += [(item, revert, "reverted") for revert in reverts if revert]
    found = [(item, sha, verb) for item, sha, verb in found if sha not in requested]
    held = ledger.find(sha for _, sha, _ in found) if found else {}
    for item, sha, verb in found:
        lack = "not among the picks" if item.named else "not labelled"
        warning = f"{item.name} was {verb} by {source.change(sha).name}, which is {lack}"
        if sha not in held and warning not in item.warnings:
            item.warnings.append(warning)


def _fixes(ledger: Ledger, picks: list[Item]) -> Iterator[tuple[Item, str]]:
    source = ledger.source
    by_key = {str(item.pr): item for item in picks if item.pr}
    for item in picks:
        for sha in filter(None, (*item.commits, item.commit)):
            by_key.update((part[:7], item) for part in source.brought_by(sha))
    first = min((source.positions.get(item.commit or "", 0) for item in picks), default=len(source.commits))
    for commit in list(source.commits.values())[first:]:
        named = (by_key[key] for key in by_key.keys() & _KEY.findall(commit.message))
        if any(commit.sha != item.commit for item in named):  # a squash commit names its own PR
            for target, _ in read_blame(commit.message, ledger.project):
                if blamed := by_key.get(target.sha[:7] or str(target.number)):
                    yield blamed, commit.sha
