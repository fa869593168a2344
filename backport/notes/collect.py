"""Turns a range of the release branch into its original changes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from backport.audit.chores import is_housekeeping
from backport.history.claims import title_key
from backport.history.commit_range import CommitRange, pull_number, title_of
from backport.history.inventory import is_explained
from backport.history.presence import Presence
from backport.model import Evidence
from backport.notes.entry import Entry
from backport.notes.rows import Row, read_rows

_OWN = "own"


def collect(presence: Presence) -> list[Entry]:
    """An entry for each change that the ledger's commits made and kept, in the order they arrived."""
    return _Collector(presence).entries()


class _Collector:
    def __init__(self, presence: Presence) -> None:
        self.presence, ledger = presence, presence.ledger
        self.ledger, self.source, self.own, self.repo = ledger, ledger.source, ledger.own, ledger.repo

    def entries(self) -> list[Entry]:
        standing = self._standing()
        entries = [self._entry(sha, evidence) for sha, evidence in standing.items()]
        entries = self._join_merges(self._follow_tables(entries))
        return sorted(entries, key=self._order)

    def _merged_in(self, sha: str) -> bool:
        """Whether the commit is the source's very own. One that was merged back into it is not."""
        return sha in self.source.commits and self.source.landing(sha) in self.own.commits

    def _arrivals(self) -> Iterator[tuple[str, Evidence]]:
        """Each change with the commit that took it, as often as it was taken."""
        search, commits = self.ledger.search, self.own.commits
        holders = [sha for sha in commits if not self._merged_in(sha)]
        among = [sha for sha in self.source.commits if sha not in commits or self._merged_in(sha)]
        inventory = self.presence.inventory(holders, among)
        inventory = {
            holder: {sha: evidence for sha, evidence in found.items() if self._is_original(sha, evidence)}
            for holder, found in inventory.items()
        }
        for sha, commit in commits.items():
            if sha not in inventory:
                if len(commit.parents) < 2:
                    yield sha, Evidence("ancestry", sha)
                continue
            found = inventory[sha] if len(commit.parents) < 2 else self._only_in_merge(sha, inventory)
            for change, evidence in found.items():
                yield from ((part, evidence) for part in self._spread(change))
            plain = len(commit.parents) < 2 and self.ledger.content.files(sha)
            if plain and not is_explained(search, sha, found) and not self._adapts(sha, inventory):
                yield sha, Evidence(_OWN, sha)

    def _is_original(self, sha: str, evidence: Evidence) -> bool:
        """False for a source commit that is only the port of the release's own, such as its changelog."""
        holder = self.own.commits[evidence.commit]
        if sha in self.own.commits:
            return self._merged_in(sha)
        if len(holder.parents) > 1:
            return len(self.own.brought_by(holder.sha)) > 1 and evidence.kind != "forward-port"
        if self.source.commits[sha].subject == holder.subject:
            return True
        unsaid = evidence.kind in ("content", "patch-id") and self._came_later(sha, holder.sha)
        return evidence.kind != "forward-port" and not (unsaid and is_housekeeping(holder))

    def _came_later(self, sha: str, holder: str) -> bool:
        return self.repo.commit(self.source.landing(sha)).time > self.repo.commit(holder).time

    def _spread(self, change: str) -> list[str]:
        """A source merge stands for its commits."""
        return self.ledger.search.parts(change) or [change]

    def _only_in_merge(self, merge: str, inventory: dict[str, dict[str, Evidence]]) -> dict[str, Evidence]:
        """What the merge of a backport PR names, and none of the PR's commits shows."""
        inner = (change for sha in self.own.brought_by(merge)[:-1] for change in inventory.get(sha, ()))
        shown = {part for change in inner for part in self._spread(change)}
        return {
            c: evidence for c, evidence in inventory[merge].items() if not shown.issuperset(self._spread(c))
        }

    def _adapts(self, sha: str, inventory: dict[str, dict[str, Evidence]]) -> bool:
        """Whether the commit is the reworded copy of what its PR's merge names."""
        merge = self.own.landing(sha)
        named = self._only_in_merge(merge, inventory) if merge != sha and merge in inventory else {}
        return any(self.ledger.content.related(change, sha) for change in named)

    def _standing(self) -> dict[str, Evidence]:
        """A change and its revert cancel out, and one that was taken twice counts once."""
        arrivals = list(self._arrivals())
        undone = {
            (sha, e.commit): by for sha, e in arrivals if (by := self.ledger.reverted_by(sha, e.commit))
        }
        reverts: dict[str, list[str]] = {}
        for (sha, _), by in undone.items():
            reverts.setdefault(by, []).append(sha)
        standing: dict[str, Evidence] = {}
        for sha, evidence in arrivals:
            cancels = self._only_reverts(sha, evidence.commit, reverts.get(evidence.commit, []))
            if not cancels and (sha, evidence.commit) not in undone:
                standing.setdefault(sha, evidence)
        return standing

    def _only_reverts(self, sha: str, holder: str, undone: list[str]) -> bool:
        """Whether a change takes some of these out again, and does nothing else worth an entry."""
        content = self.ledger.content
        if not any(sha == holder or (sha != change and content.undoes(sha, change)) for change in undone):
            return False
        titled = title_key(self.repo.commit(sha).subject).startswith(("revert", "reapply"))
        return titled or not content.lines(sha).difference(*map(content.lines, undone))

    def _entry(self, sha: str, evidence: Evidence) -> Entry:
        own, holder = evidence.kind == _OWN, evidence.commit
        change = (self.own if own else self.source).change(sha)
        entry = Entry(change.pr, sha, change.title, [sha], holder, partial=evidence.partial)
        if not own:
            number = None if evidence.kind == "ancestry" else self.own.number(holder)
            entry.evidence, entry.backport_pr = evidence.kind, None if number == change.pr else number
        return entry

    @cached_property
    def _rows(self) -> dict[str, Row]:
        """The rows of backport tables, by source commit."""
        rows = {}
        for sha, commit in self.own.commits.items():
            for row in read_rows(self.ledger.bodies.get(sha, "")) or read_rows(commit.message):
                if change := self.source.expand(row.sha):
                    rows[change] = row
        return rows

    def _follow_tables(self, entries: list[Entry]) -> list[Entry]:
        """A row knows the number and title of a PR that was merged by rebase, and stands for all of it."""
        by_commit = {entry.commit: entry for entry in entries}
        for sha, row in self._rows.items():
            entry = by_commit.get(sha)
            if not entry or not row.number or entry.pr:
                continue
            entry.pr, entry.title = row.number, row.title or entry.title
            while parents := self.repo.commit(entry.commits[0]).parents:
                before = by_commit.get(parents[0])
                if not before or before.pr or before.commit in self._rows:
                    break
                if self.own.landing(before.release_commit) != self.own.landing(entry.release_commit):
                    break
                entry.commits.insert(0, by_commit.pop(before.commit).commit)
        return list(by_commit.values())

    def _join_merges(self, entries: list[Entry]) -> list[Entry]:
        """A PR that was merged by a merge commit is one entry, if the range has all of it."""
        groups: dict[str, list[Entry]] = {}
        for entry in entries:
            merge = entry.commit if entry.commit in self._rows else self._side(entry).landing(entry.commit)
            groups.setdefault(merge, []).append(entry)
        return [entry for merge, group in groups.items() for entry in self._as_one(merge, group) or group]

    def _as_one(self, merge: str, group: list[Entry]) -> list[Entry]:
        commit, last, shas = self.repo.commit(merge), group[-1], [entry.commit for entry in group]
        if len(commit.parents) < 2 or not pull_number(commit.subject):
            return []
        title = title_of(commit)
        if title == commit.subject:  # with no title to go by, commits that were picked singly say more
            if len({entry.release_commit for entry in group}) > 1 or len(group) == 1:
                return []
            title = group[0].title
        chore = last.evidence and is_housekeeping(self.repo.commit(last.commit))
        if chore and self._came_later(merge, last.release_commit):  # that PR is titled as the port it is
            return []
        if not set(shas).issuperset(self._parts(self._side(last), merge)):
            return []
        whole = replace(
            last, commit=merge, title=title, commits=[*(sha for sha in shas if sha != merge), merge]
        )
        whole.partial = any(entry.partial for entry in group)
        return [whole if last.evidence else replace(whole, release_commit=merge)]

    def _side(self, entry: Entry) -> CommitRange:
        return self.source if entry.evidence else self.own

    def _parts(self, side: CommitRange, merge: str) -> list[str]:
        inner = [sha for sha in side.brought_by(merge) if len(side.commits[sha].parents) < 2]
        return [sha for sha, files in self.repo.changes(inner).items() if files]

    def _order(self, entry: Entry) -> tuple[int, int, int]:
        row = self._rows.get(entry.commit)
        return (
            self.own.positions[entry.release_commit],
            row.position if row else len(self._rows),
            self.source.positions.get(entry.commit, len(self.source.commits)),
        )
