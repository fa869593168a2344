"""Turns what a range of a release branch brought, and kept, into entries: one for each pull request.

A change and its revert cancel out, and one that was taken twice counts once.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport.conflicts.formats.version_number import Line, is_version_bump, is_version_line, sets_version_in
from backport.history.landings import CommitRange, Landing
from backport.history.messages.titles import is_from_advisory, title_key, title_of
from backport.history.presence import Extent, Presence, Removal
from backport.kinds import Role, is_product, is_upkeep, role
from backport.model import Commit, CommitId, Evidence
from backport.shipping.notes.entry import Entry
from backport.text import markdown, marks
from backport.text.files import MAX_LINE_LENGTH

_ROW_START = re.compile(r"\n(?=\|)(?!\|\s*\n)")  # a pipe alone on its line is the end of a wrapped row


class _Arrival(NamedTuple):
    """An original commit, the commit that brought it to the release branch, and what became of it."""

    sha: CommitId
    brought_by: CommitId
    evidence: Evidence | None  # None for work done only on the release branch
    removal: Removal | None


def build_entries(presence: Presence, line: Line) -> list[Entry]:
    """An entry for each change that the branch's commits made and kept, in the order they arrived."""
    return _EntryBuilder(presence, line).build()


class Row(NamedTuple):
    """A row of the table. `sha` is the short SHA of the source commit."""

    position: int
    sha: str
    number: int | None
    title: str


class _EntryBuilder:
    def __init__(self, presence: Presence, line: Line) -> None:
        self._line = line
        self._presence = presence
        self._source = presence.source
        self._own = presence.own
        self._repo = presence.source.repo
        self._diffs = presence.diffs

    def build(self) -> list[Entry]:
        self._presence.prepare_contents()
        arrivals = [arrival for commit in self._own.commits.values() for arrival in self._arrivals(commit)]
        self._learn_from_tables({arrival.sha: arrival for arrival in reversed(arrivals)})
        kept = self._still_standing(arrivals)
        groups: dict[CommitId | None, list[Entry]] = {}
        for arrival in kept.values():
            whole = self._whole(arrival)
            is_picked_alone = arrival.sha in self._rows and arrival.sha != whole.commit
            groups.setdefault(arrival.sha if is_picked_alone else whole.commit, []).append(
                self._entry(arrival)
            )
        entries = [each for group in groups.values() for each in self._joined(group, kept[group[0].commit])]
        entries = [each for entry in entries for each in self._brought_forward(entry) or [entry]]
        # The source may have a change twice, once from the merge of another release.
        distinct = {(each.pr or each.commit, each.title, each.release_commit): each for each in entries}
        return sorted(distinct.values(), key=self._order)

    # What each commit brought

    def _arrivals(self, commit: Commit) -> Iterator[_Arrival]:
        presence = self._presence
        sha = commit.sha
        if self._is_merged_from_source(sha):
            if not commit.is_merge:
                yield _Arrival(sha, sha, Evidence("ancestry", sha), presence.removal_of_own(sha))
            return
        contents = presence.contents(sha)
        originals = [each for each in contents if self._is_original(each, contents[each].evidence)]
        for each in originals:
            if not self._source.parts(each):
                yield _Arrival(each, sha, *contents[each])
        if not (originals and presence.is_backport(sha)) and self._is_own_work(commit):
            yield _Arrival(sha, sha, None, presence.removal_of_own(sha))

    def _is_merged_from_source(self, sha: CommitId) -> bool:
        """True for a commit of the source that the branch merged. False for one that went the other way."""
        return sha in self._source.commits and self._source.top(sha) in self._own.commits

    def _is_original(self, sha: CommitId, evidence: Evidence) -> bool:
        """False for a source commit that only forward-ports the release's own work, such as its changelog."""
        commit = self._own.commits[evidence.commit]
        if sha in self._own.commits:
            return self._is_merged_from_source(sha)
        if commit.is_merge and not self._own.parts(commit.sha):
            return False
        if self._presence.claims.is_forward_port(sha, commit.sha):
            return False
        if self._repo.commit(sha).subject == commit.subject:
            return True
        if evidence.kind not in ("content", "patch-id"):
            return True
        is_ported = self._source.landed_at(sha) > commit.time and is_upkeep(title_of(commit))
        return not is_ported and not self._only_prepares(commit)

    def _is_own_work(self, commit: Commit) -> bool:
        paths = self._diffs.files(commit.sha) if not commit.is_merge else {}
        if not paths or marks.trailers(commit.message, marks.PREPARE_TRAILER) or self._only_prepares(commit):
            return False
        merge = self._own.landing(commit.sha)
        # It may be the reworded copy of a change that only its PR's merge commit names.
        named = self._presence.contents(merge) if merge != commit.sha else {}
        return self._repo.changed_paths(named).isdisjoint(paths) and not self._presence.finishes_draft(
            commit.sha
        )

    def _only_prepares(self, commit: Commit) -> bool:
        """Whether a commit changes nothing but the version, what goes with that, and release notes.

        One that is named for the version which it sets may also have files that are built for a release.
        """
        changed = self._diffs.files(commit.sha).values()
        files = [file for file in changed if role(file.path) not in (Role.NOTE, Role.LOCK)]
        if not files:
            return all(role(file.path) is Role.NOTE for file in changed)
        product = self._diffs.lines(file for file in files if is_product(file.path))
        if not any(is_version_line(*each) for each in product):
            return False
        if is_upkeep(commit.subject) and sets_version_in(commit.subject, product):
            return True
        is_edit = all(file.status == "M" for file in files)
        return is_edit and is_version_bump(self._diffs.lines(files), self._line)

    def _still_standing(self, arrivals: Sequence[_Arrival]) -> dict[CommitId, _Arrival]:
        undone: dict[CommitId, list[_Arrival]] = {}  # by the change that undoes them
        standing = []
        for arrival in arrivals:
            removal = arrival.removal
            if not removal:
                standing.append(arrival)
            elif removal.extent is Extent.PARTLY_UNDONE and arrival.evidence:
                standing.append(arrival._replace(evidence=replace(arrival.evidence, partial=True)))
            else:
                undone.setdefault(removal.source_revert or removal.commit, []).append(arrival)
        kept: dict[CommitId, _Arrival] = {}
        for arrival in self._without_leftovers(standing, arrivals):
            position = self._own.position(arrival.brought_by)
            names = arrival.sha, self._source.landing(arrival.sha), arrival.brought_by
            # What takes back a revert stands in for the reverted change, if that still counts as undone.
            possible = [each for sha in names for each in undone.get(sha, ()) if each.sha not in undone]
            targets = [each.sha for each in possible if self._own.position(each.brought_by) <= position]
            if not targets or not self._only_reverts(arrival, targets):
                kept.setdefault(arrival.sha, arrival)
        return kept

    def _without_leftovers(self, standing: list[_Arrival], arrivals: Sequence[_Arrival]) -> list[_Arrival]:
        """The tests and docs of a PR are no news, once its code has been taken out."""

        def pulls_with_code(some: Sequence[_Arrival]) -> set[CommitId | None]:
            return {
                self._whole(each).commit for each in some if any(map(is_product, self._diffs.files(each.sha)))
            }

        if len(standing) == len(arrivals):
            return standing
        gone = pulls_with_code(arrivals) - pulls_with_code(standing)
        return [arrival for arrival in standing if self._whole(arrival).commit not in gone]

    def _only_reverts(self, arrival: _Arrival, undone: Sequence[CommitId]) -> bool:
        """Whether a change takes these out, and does nothing else that is worth an entry."""
        lines = self._diffs.lines(self._diffs.main_files(arrival.sha)).keys()
        undone_lines = self._diffs.lines(self._repo.all_changes(undone)).keys()
        says_so = title_key(self._repo.commit(arrival.sha).subject).startswith(("revert", "reapply"))
        return lines <= undone_lines or (says_so and (not arrival.evidence or bool(lines & undone_lines)))

    # One entry for each pull request

    def _learn_from_tables(self, arrived: dict[CommitId, _Arrival]) -> None:
        """Git has no record of a rebase merge, but our table has the PR's number, title and last commit."""
        source = self._source
        for sha, row in self._rows.items():
            if sha not in arrived or not row.number or source.number(sha) or source.landing(sha) != sha:
                continue
            commits = [sha]
            for other in reversed((source.pushed.possible(row.number) or source.landed_with(sha))[:-1]):
                if other not in arrived or other in self._rows:
                    break
                if not self._came_together(arrived[other].brought_by, arrived[commits[0]].brought_by):
                    break
                commits.insert(0, other)
            title = row.title or title_of(self._repo.commit(sha))
            source.learn(Landing(pr=row.number, commit=sha, title=title, commits=tuple(commits)))

    def _came_together(self, earlier: CommitId, later: CommitId) -> bool:
        """The picks of one PR are in one commit, or follow each other in one backport PR."""
        ours = self._presence.rounds.commits()
        gap = self._own.position(later) - self._own.position(earlier)
        return gap in (0, 1) and (earlier in ours) == (later in ours)

    def _entry(self, arrival: _Arrival) -> Entry:
        sha, brought_by, evidence, _ = arrival
        change = self._home_of(arrival).change(sha)
        entry = Entry(change.pr, sha, change.title, [sha], brought_by)
        carriers = (sha, self._source.landing(sha), brought_by, self._own.landing(brought_by))
        entry.advisory = any(is_from_advisory(self._repo.commit(each).subject) for each in carriers)
        if evidence:
            entry.evidence = evidence.kind
            entry.partial = evidence.partial
            backport_pr = self._own.number(brought_by)
            if evidence.kind != "ancestry" and backport_pr != change.pr:
                entry.backport_pr = backport_pr
        return entry

    def _joined(self, group: list[Entry], first: _Arrival) -> list[Entry]:
        """The commits of a PR are one entry, if the range has them all."""
        whole = self._whole(first)
        commits = [entry.commit for entry in group]
        missing = [sha for sha in whole.commits if sha not in commits]
        if not whole.commit or not all(self._repo.is_empty(self._repo.commit(sha)) for sha in missing):
            return group
        if whole.merge_commit and not self._has_better_title(whole.merge_commit, group):
            return group
        last = group[-1]
        commits.sort(key=self._home_of(first).position)
        joined = replace(
            last,
            commit=whole.commit,
            title=whole.title,
            commits=list(dict.fromkeys([*commits, whole.commit])),
            partial=any(entry.partial for entry in group),
            release_commit=last.release_commit if last.evidence else whole.commit,
            whole_push=bool(self._home_of(first).pushed_number(whole.commit)),
        )
        return [joined]

    def _brought_forward(self, entry: Entry) -> list[Entry]:
        """The changes of an older release in a squashed round of `forward`. Only its table names them."""
        rows = [] if entry.evidence else self._table_of(entry.release_commit)
        if any(self._source.expand(row.sha) for row in rows):
            return []
        originals = {row: self._repo.resolve(row.sha) for row in rows}
        return [
            replace(entry, pr=row.number, commit=sha, title=row.title, commits=[sha], backport_pr=entry.pr)
            for row, sha in originals.items()
            if sha
        ]

    def _has_better_title(self, merge: CommitId, group: Sequence[Entry]) -> bool:
        """The commits' own titles say more than a merge with none, or with that of a forward-port."""
        commit = self._repo.commit(merge)
        last = group[-1]
        if title_of(commit) == commit.subject:
            return len(group) > 1 and len({entry.release_commit for entry in group}) == 1
        came_later = last.evidence and commit.time > self._repo.commit(last.release_commit).time
        return not (came_later and is_upkeep(last.title))

    def _whole(self, arrival: _Arrival) -> Landing:
        return self._home_of(arrival).whole(arrival.sha)

    def _home_of(self, arrival: _Arrival) -> CommitRange:
        """The branch on which a commit was first made."""
        return self._source if arrival.evidence else self._own

    def _order(self, entry: Entry) -> tuple[int, int, int]:
        """By the release's commit. Inside a squashed batch, by its table, or else as on the source."""
        row = self._rows.get(entry.commit)
        return (
            self._own.positions[entry.release_commit],
            row.position if row else len(self._rows),
            self._source.positions.get(entry.commit, len(self._source.commits)),
        )

    @cached_property
    def _rows(self) -> dict[CommitId, Row]:
        """The rows of the backport PRs' tables, by source commit."""
        rows = {}
        for sha in self._own.commits:
            for row in self._table_of(sha):
                if source_sha := self._source.expand(row.sha):
                    rows[source_sha] = row
        return rows

    def _table_of(self, sha: CommitId) -> list[Row]:
        return read_rows(self._presence.descriptions.get(sha, "")) or read_rows(
            self._repo.commit(sha).message
        )


def read_rows(text: str) -> list[Row]:
    """The rows of the first table of ours in a description or commit message."""
    text = marks.with_plain_tables(marks.without_notes(text).replace("\r", ""))
    header = marks.TABLE_HEADER.search(text)
    if not header:
        return []
    table = text[header.end() :].partition("\n\n")[0]
    rows: list[Row] = []
    for wrapped in _ROW_START.split(table):
        line = wrapped.replace("\n", " ")
        for sha, number in marks.table_rows(line):
            rows.append(Row(len(rows), sha, number, _title(line)))
    return rows


def _title(row: str) -> str:
    """The third cell, without our escaping."""
    rest = row.split("|", 3)[3][:MAX_LINE_LENGTH]
    title = rest.rpartition("|")[0].strip().replace("\\|", "|")
    return markdown.unescaped(title)
