"""Turns the commits that a range of a release branch brought into entries, one for each pull request."""

from dataclasses import replace
from functools import cached_property

from backport.audit.chores import is_housekeeping
from backport.history.commit_range import CommitRange, pull_number, title_of
from backport.history.presence import Presence
from backport.history.pushed_pulls import PushedPulls
from backport.history.references import Project
from backport.history.subjects import is_from_advisory
from backport.model import Commit, CommitId
from backport.notes.entry import Entry
from backport.notes.rows import Row, read_rows
from backport.notes.shipped_changes import Arrival, find_arrivals, landed_later


def build_entries(presence: Presence) -> list[Entry]:
    """An entry for each change that the branch's commits made and kept, in the order they arrived."""
    return _EntryBuilder(presence).build(find_arrivals(presence))


class _EntryBuilder:
    """Makes an entry for each commit, and then joins those that belong to one pull request."""

    def __init__(self, presence: Presence) -> None:
        self._source = presence.source
        self._own = presence.own
        self._repo = presence.source.repo
        self._descriptions = presence.descriptions
        self._pushed_here = PushedPulls(self._own.commits, Project(presence.project.slug), lambda: False)

    def build(self, arrivals: list[Arrival]) -> list[Entry]:
        entries = [self._entry(arrival) for arrival in arrivals]
        entries = self._join_rebase_merges(entries)
        entries = self._join_merge_commits(entries)
        entries = self._join_pushed(entries)
        return sorted(entries, key=self._order)

    def _entry(self, arrival: Arrival) -> Entry:
        sha, brought_by, evidence = arrival
        change = self._source.change(sha) if evidence else self._own.change(sha)
        entry = Entry(change.pr, sha, change.title, [sha], brought_by)
        carriers = (sha, self._source.landing(sha), brought_by, self._own.landing(brought_by))
        entry.advisory = any(is_from_advisory(self._repo.commit(each).subject) for each in carriers)
        if not evidence and not entry.pr:
            entry.pr = self._pushed_here.numbers.get(sha)
        if evidence:
            entry.evidence = evidence.kind
            entry.partial = evidence.partial
            backport_pr = self._own.number(brought_by)
            if evidence.kind != "ancestry" and backport_pr != change.pr:
                entry.backport_pr = backport_pr
        return entry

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
        for sha, commit in self._own.commits.items():
            for row in read_rows(self._descriptions.get(sha, "")) or read_rows(commit.message):
                source_sha = self._source.expand(row.sha)
                if source_sha:
                    rows[source_sha] = row
        return rows

    # PRs that were merged by rebase

    def _join_rebase_merges(self, entries: list[Entry]) -> list[Entry]:
        """Git has no record of such a PR, but its row in our table has its number, title and last commit."""
        by_commit = {entry.commit: entry for entry in entries}
        for sha, row in self._rows.items():
            entry = by_commit.get(sha)
            if entry and row.number and not entry.pr:
                entry.pr = row.number
                entry.title = row.title or entry.title
                self._absorb_earlier_commits(entry, by_commit)
        return list(by_commit.values())

    def _absorb_earlier_commits(self, entry: Entry, by_commit: dict[CommitId, Entry]) -> None:
        """Move the commits before an entry into it, while they have no PR and came in the same backport."""
        backport = self._own.landing(entry.release_commit)
        while True:
            parents = self._repo.commit(entry.commits[0]).parents
            earlier = by_commit.get(parents[0]) if parents else None
            if not earlier or earlier.pr or earlier.commit in self._rows:
                return
            if self._own.landing(earlier.release_commit) != backport:
                return
            del by_commit[earlier.commit]
            entry.commits.insert(0, earlier.commit)

    # PRs that were landed by a push

    def _join_pushed(self, entries: list[Entry]) -> list[Entry]:
        """Such a PR is one entry if the range has all the commits that name it."""
        by_commit = {entry.commit: entry for entry in entries}
        for entry in entries:
            if not entry.pr:
                continue
            pushed = self._source.pushed if entry.evidence else self._pushed_here
            shas = pushed.commits_of(entry.pr)
            if not shas and entry.commit in self._rows:  # our table confirms a plain `Closes #12`
                possible = pushed.possible(entry.pr)
                shas = [sha for sha in possible if sha in by_commit and not by_commit[sha].pr]
                shas = [*shas, entry.commit] if shas else []
            if shas[-1:] != [entry.commit] or not all(sha in by_commit for sha in shas):
                continue
            group = [by_commit.pop(sha) for sha in shas]
            by_commit[entry.commit] = self._join_pushed_commits(group)
        return list(by_commit.values())

    def _join_pushed_commits(self, group: list[Entry]) -> Entry:
        last = group[-1]
        row = self._rows.get(last.commit)
        commits = []
        for entry in group:
            commits += entry.commits
        return replace(
            last,
            title=row.title if row and row.title and len(group) > 1 else group[0].title,
            commits=commits,
            partial=any(entry.partial for entry in group),
            whole_push=True,
        )

    # PRs that were merged with a merge commit

    def _join_merge_commits(self, entries: list[Entry]) -> list[Entry]:
        """Such a PR is one entry if the range has all of its commits."""
        groups: dict[CommitId, list[Entry]] = {}
        for entry in entries:
            landing = entry.commit
            if entry.commit not in self._rows:  # a commit with a row of its own was picked by itself
                landing = self._home_of(entry).landing(entry.commit)
            groups.setdefault(landing, []).append(entry)
        joined = []
        for landing, group in groups.items():
            merge = self._repo.commit(landing)
            if self._is_one_entry(merge, group):
                joined.append(_join(merge, group))
            else:
                joined += group
        return joined

    def _is_one_entry(self, merge: Commit, group: list[Entry]) -> bool:
        if not merge.is_merge or not pull_number(merge.subject):
            return False
        if not _has_title(merge):
            # Then the commits' own titles say more, unless several came in one release commit.
            release_commits = {entry.release_commit for entry in group}
            if len(group) == 1 or len(release_commits) > 1:
                return False
        last = group[-1]
        is_chore = last.evidence and is_housekeeping(self._repo.commit(last.commit))
        if is_chore and landed_later(self._source, merge.sha, last.release_commit):
            return False  # that PR has the title of a forward-port
        present = {entry.commit for entry in group}
        return present.issuperset(self._home_of(last).parts(merge.sha))

    def _home_of(self, entry: Entry) -> CommitRange:
        """The branch on which an entry's commit was first made."""
        return self._source if entry.evidence else self._own


def _has_title(merge: Commit) -> bool:
    """Whether a merge commit's message has its PR's title."""
    return title_of(merge) != merge.subject


def _join(merge: Commit, group: list[Entry]) -> Entry:
    """One entry for all the commits of a pull request."""
    last = group[-1]
    commits = [entry.commit for entry in group if entry.commit != merge.sha]
    return replace(
        last,
        commit=merge.sha,
        title=title_of(merge) if _has_title(merge) else group[0].title,
        commits=[*commits, merge.sha],
        partial=any(entry.partial for entry in group),
        release_commit=last.release_commit if last.evidence else merge.sha,
    )
