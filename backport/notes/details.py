"""Fills entries with what their commits and pull requests say: titles, people, labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from backport import marks
from backport.git.commits import apply_mailmap
from backport.github.merged import merged_pulls
from backport.model import Person, Pull
from backport.notes.entry import Entry
from backport.workspace.load import Workspace

_CO_AUTHOR = re.compile(r"^Co-authored-by: *([^<>\n]{0,200}?) *<([^<>\s]{0,200})>", re.I | re.M)
_NOTE = re.compile(
    r"^ {0,3}```+ ?release-notes?[ \t\r]*\n([^`]{0,5000}(?:``?[^`]{1,5000}){0,100}?)```", re.I | re.M
)
_HIDDEN = re.compile(r"<!--[^>]{0,5000}-->")
_BOT = re.compile(r"\[bot\]|[ _-](?:ro)?bot$|^(?:copilot|dependabot|github[ -]actions?|renovate)$", re.I)
_BREAKING = re.compile(r"^BREAKING[ -]CHANGES?:", re.M)
_LAST_DAY = 253402214400  # 9999-12-31


def describe(workspace: Workspace, entries: list[Entry]) -> list[Entry]:
    """The entries with their details. Those whose release note is `NONE` are left out."""
    pulls = _read_pulls(workspace, entries)
    entries = _join_pulls(entries, pulls)
    _credit(workspace, entries)
    kept = []
    for entry in entries:
        commit, pull = workspace.repo.commit(entry.commit), pulls.get(entry.commit)
        entry.date = datetime.fromtimestamp(min(commit.time, _LAST_DAY), UTC).date().isoformat()
        texts = [workspace.repo.commit(sha).message for sha in entry.commits]
        if pull:
            entry.pr, entry.labels, entry.login = pull.number, pull.labels, pull.author
            if _is_whole(entry, pull):
                entry.title, texts = pull.title, [pull.body, *texts]
        entry.breaking = any(map(_BREAKING.search, texts))
        entry.note = next(filter(None, map(_release_note, texts)), "")
        if entry.note.upper().rstrip(".") != "NONE":
            kept.append(entry)
    return kept


def name_backports(merged: Iterable[Pull], entries: list[Entry]) -> None:
    """A backport PR that was merged by rebase left no number in git, but its table tells."""
    numbers: dict[str | None, int] = {}
    for pull in merged:
        for key in (pull.merge_commit, *(sha for sha, _ in marks.table_rows(pull.body))):
            numbers.setdefault(key, pull.number)
    for entry in entries:
        if entry.evidence not in (None, "ancestry") and not entry.backport_pr:
            entry.backport_pr = numbers.get(entry.release_commit) or numbers.get(entry.commit[:10])


def _release_note(text: str) -> str:
    found = _NOTE.search(_HIDDEN.sub("", text)) if "release-note" in text else None
    return " ".join(found[1].split()) if found else ""


def _read_pulls(workspace: Workspace, entries: list[Entry]) -> dict[str, Pull]:
    """The PR of each entry, by commit. A fork's own work has PRs in the fork."""
    pulls: dict[str, Pull] = {}
    connection = workspace.connection
    for github in dict.fromkeys([connection.source_github, connection.github]) if connection else ():
        mine = [
            entry
            for entry in entries
            if github is (connection.source_github if entry.evidence else connection.github)
        ]
        found = merged_pulls(github, [entry.pr or entry.commit for entry in mine])
        pulls.update(
            (entry.commit, found[key]) for entry in mine if (key := entry.pr or entry.commit) in found
        )
    return pulls


def _is_whole(entry: Entry, pull: Pull) -> bool:
    return entry.commit == pull.merge_commit and (
        not pull.owns_parent or len(entry.commits) >= pull.commit_count
    )


def _join_pulls(entries: list[Entry], pulls: dict[str, Pull]) -> list[Entry]:
    """Only GitHub knows which commits a PR that was merged by rebase has."""
    groups: dict[object, list[Entry]] = {}
    for entry in entries:
        pull = pulls.get(entry.commit)
        groups.setdefault((pull.id, bool(entry.evidence)) if pull else entry.commit, []).append(entry)
    joined: dict[str, Entry | None] = {}
    for group in groups.values():
        pull, commits = pulls.get(group[0].commit), [sha for entry in group for sha in entry.commits]
        if pull and pull.merge_commit and len(group) > 1 and len(commits) >= pull.commit_count:
            last = next((entry for entry in group if entry.commit == pull.merge_commit), group[-1])
            joined.update(dict.fromkeys(entry.commit for entry in group))
            joined[last.commit] = replace(last, commits=commits, title=pull.title)
    return list(filter(None, (joined.get(entry.commit, entry) for entry in entries)))


def _credit(workspace: Workspace, entries: list[Entry]) -> None:
    """Whoever pressed the merge button is no author."""
    written: list[list[Person]] = []
    for entry in entries:
        commits = [workspace.repo.commit(sha) for sha in entry.commits]
        authors = [commit.author for commit in commits if len(commit.parents) < 2] or [commits[0].author]
        helpers = [Person(*found) for commit in commits for found in _CO_AUTHOR.findall(commit.message)]
        written.append([*authors, *helpers])
    names = apply_mailmap(
        workspace.repo, workspace.source.tip, (person for people in written for person in people)
    )
    bots = {name.casefold() for name in workspace.config.notes.bots}
    for entry, people in zip(entries, written, strict=True):
        known = list(dict.fromkeys(names.get(person, person) for person in people))
        entry.author = known[0].name
        entry.people = [person for person in known if not _is_bot(person, bots)]


def _is_bot(person: Person, bots: set[str]) -> bool:
    names = (person.name, person.email, person.email.partition("@")[0].rpartition("+")[2])
    return any(_BOT.search(name) or name.casefold() in bots for name in names)


def contributors(entries: Sequence[Entry]) -> list[str]:
    """Each person once, also where one address has two spellings of the name."""
    by_address = {(p.email or p.name).casefold(): p.name for entry in reversed(entries) for p in entry.people}
    return sorted({name.casefold(): name for name in by_address.values() if name}.values(), key=str.casefold)
