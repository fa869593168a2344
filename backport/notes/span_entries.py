"""Gathers the entries for a span of a release: what it shipped, and what is still pending."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.conflicts.draft_markers import unresolved_paths
from backport.git import Repository
from backport.git.refs import RefStore
from backport.history.commit_range import CommitRange
from backport.model import CommitId
from backport.notes.build_entries import build_entries
from backport.notes.entry import Entry
from backport.notes.span import Span
from backport.releases.release import Release


def entries_in(release: Release, span: Span) -> list[Entry]:
    """An entry for each change that arrived in the span."""
    repo = release.repo
    base = CommitRange(repo, span.end, span.start).branch_point or span.start
    source = CommitRange(repo, release.source.tip, base, release.source.project)
    entries = build_entries(release.presence.of_range(source, span.end, since=span.start))
    if not span.shipped and repo.is_ancestor(span.start, span.end):
        return entries
    # The span starts on an older release's branch, which has shipped some of these as backports.
    older = release.presence.of_range(source, span.shipped or span.start)
    commits = []
    for entry in entries:
        commits += entry.commits
    shipped = older.find_present(commits)
    return [entry for entry in entries if not _has_shipped(repo, entry, shipped)]


def _has_shipped(repo: Repository, entry: Entry, shipped: Collection[CommitId]) -> bool:
    """A PR with a merge commit was picked either as that commit, or commit by commit."""
    parts = [sha for sha in entry.commits if not repo.commit(sha).is_merge]
    if not parts or (repo.commit(entry.commit).is_merge and entry.commit in shipped):
        return entry.commit in shipped
    return all(sha in shipped for sha in parts)


def pending_entries(release: Release, remote: RefStore, merged: Sequence[Entry]) -> list[Entry]:
    """An entry for each change in an open backport PR, unless it is among those already `merged`."""
    listed: set[CommitId] = set()
    for entry in merged:
        listed.update(entry.commits)
    pending = []
    for pull in release.pulls.fetch_ready(remote):
        is_conflict_draft = release.work_branch_names.is_conflict_draft(pull)
        if is_conflict_draft and unresolved_paths(release.repo, release.tip, pull.head_sha):
            continue
        for entry in build_entries(release.presence.added_by(pull.head_sha)):
            if listed.isdisjoint(entry.commits):
                listed.update(entry.commits)
                pending.append(replace(entry, pending=True, backport_pr=pull.number))
    return pending
