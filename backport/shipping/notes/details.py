"""Fills entries with what their commits and pull requests say: titles, labels, dates and release notes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from backport.git import Repository
from backport.github.client import GitHubClient
from backport.github.pulls import merged_pulls
from backport.history.landing_lines import read_landing_lines
from backport.history.messages.references import names_repository
from backport.history.messages.titles import title_key
from backport.model import CommitId, Pull
from backport.shipping.notes.entry import Entry
from backport.text import marks

# A fenced block with the language `release-note`. It may have code spans inside.
_RELEASE_NOTE = re.compile(
    r"^ {0,3}```+ ?release-notes?[ \t\r]*\n([^`]{0,5000}(?:``?[^`]{1,5000}){0,100}?)```", re.I | re.M
)
_HTML_COMMENT = re.compile(r"<!--[^>]{0,5000}-->")
_BREAKING = re.compile(r"^BREAKING[ -]CHANGES?:", re.M)
_LAST_DAY = 253402214400  # 9999-12-31, the last that Python can show

PullsByCommit = Mapping[CommitId, Pull]


def read_pulls(
    repo: Repository, github: GitHubClient, source_github: GitHubClient, entries: Sequence[Entry]
) -> PullsByCommit:
    """The PR of each entry, by the entry's commit. In a fork, its own work has PRs in the fork."""
    by_client: dict[GitHubClient, list[Entry]] = {}
    for entry in entries:
        by_client.setdefault(source_github if entry.evidence else github, []).append(entry)
    pulls = {}
    for client, group in by_client.items():
        keys = {entry.commit: entry.pr or entry.commit for entry in group}
        found = merged_pulls(client, keys.values())
        pulls.update({commit: found[key] for commit, key in keys.items() if key in found})
        pulls.update(_read_closed_pulls(repo, client, group, pulls))
    return pulls


def _read_closed_pulls(
    repo: Repository, github: GitHubClient, entries: Sequence[Entry], known: PullsByCommit
) -> PullsByCommit:
    """The PRs of pushed commits that say only `Closes #12`. One of a PR's commits must have its title."""
    closing: dict[int, list[Entry]] = {}
    for entry in entries:
        if entry.commit in known:
            continue
        for line in read_landing_lines(repo.commit(entry.commit).message):
            if not line.repository or names_repository(line.repository, github.slug):
                closing.setdefault(line.number, []).append(entry)
    confirmed = {pull.id for pull in known.values()}
    pulls = {}
    for pull in merged_pulls(github, closing).values():
        group = closing[pull.number]
        has_title = title_key(pull.title) in [title_key(entry.title) for entry in group]
        if pull.state == "CLOSED" and (has_title or pull.id in confirmed):
            pulls.update({entry.commit: pull for entry in group})
    return pulls


def with_details(repo: Repository, entries: Sequence[Entry], pulls: PullsByCommit) -> list[Entry]:
    """The entries with their details. Those whose release note is `NONE` are left out."""
    described = [_describe(repo, entry, pulls.get(entry.commit)) for entry in _join_rebased(entries, pulls)]
    return [entry for entry in described if entry.note.upper().rstrip(".") != "NONE"]


def without_release_tags(entries: Sequence[Entry], names: Sequence[str]) -> list[Entry]:
    """The entries without a prefix such as `[release/1.7]`, which says only which release they are for."""
    any_name = "|".join(map(re.escape, names))
    tag = re.compile(rf"^\[(?:backport )?v?(?:{any_name})(?:\.x)?(?: backport)?\]:? +(?=\S)", re.I)
    return [replace(entry, title=tag.sub("", entry.title)) for entry in entries]


def with_backport_prs(merged: Iterable[Pull], entries: Sequence[Entry]) -> list[Entry]:
    """A backport PR that was merged by rebase left no number in git, but its table says what it brought."""
    numbers: dict[str | None, int] = {}  # by the PR's merge commit, and by the short SHA in each row
    for pull in merged:
        numbers.setdefault(pull.merge_commit, pull.number)
        for row in marks.table_rows(pull.body):
            numbers.setdefault(row.short_sha, pull.number)
    result = []
    for entry in entries:
        is_backport = entry.evidence not in (None, "ancestry")
        if is_backport and not entry.backport_pr:
            entry = replace(
                entry, backport_pr=numbers.get(entry.release_commit) or numbers.get(entry.commit[:10])
            )
        result.append(entry)
    return result


def _describe(repo: Repository, entry: Entry, pull: Pull | None) -> Entry:
    texts = [repo.commit(sha).message for sha in entry.commits]
    if pull:
        entry = replace(entry, pr=pull.number, labels=pull.labels, login=pull.author)
    if pull and _is_whole(entry, pull):
        entry = replace(entry, title=pull.title)
        texts.insert(0, pull.body)
    time = min(repo.commit(entry.commit).time, _LAST_DAY)
    notes = [note for note in map(_release_note, texts) if note]
    return replace(
        entry,
        date=datetime.fromtimestamp(time, UTC).date().isoformat(),
        breaking=any(map(_BREAKING.search, texts)),
        note=notes[0] if notes else "",
    )


def _release_note(text: str) -> str:
    if "release-note" not in text:
        return ""
    match = _RELEASE_NOTE.search(_HTML_COMMENT.sub("", text))
    return " ".join(match[1].split()) if match else ""


def _is_whole(entry: Entry, pull: Pull) -> bool:
    """Whether an entry stands for all of a PR, and so may take its title and description."""
    if entry.whole_push:
        return True
    if pull.state == "CLOSED":
        return len(entry.commits) >= pull.commit_count
    if entry.commit != pull.merge_commit:
        return False
    return not pull.owns_parent or len(entry.commits) >= pull.commit_count


def _join_rebased(entries: Sequence[Entry], pulls: PullsByCommit) -> list[Entry]:
    """Make one entry of a rebased or pushed PR whose commits only GitHub could identify."""
    groups: dict[tuple[str, bool], list[Entry]] = {}
    for entry in entries:
        if entry.commit in pulls:
            groups.setdefault((pulls[entry.commit].id, bool(entry.evidence)), []).append(entry)
    result: dict[CommitId, Entry] = {entry.commit: entry for entry in entries}
    for group in groups.values():
        pull = pulls[group[0].commit]
        commits: list[CommitId] = []
        for entry in group:
            commits += entry.commits
        if len(group) < 2 or len(commits) < pull.commit_count:
            continue
        last = next((entry for entry in group if entry.commit == pull.merge_commit), group[-1])
        for entry in group:
            if entry is not last:
                del result[entry.commit]
        result[last.commit] = replace(last, commits=commits, title=pull.title)
    return list(result.values())
