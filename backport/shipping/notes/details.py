"""Fills entries with what their commits and pull requests say: titles, labels, release notes and people."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from backport.git import Repository
from backport.git.commits import apply_mailmap
from backport.github.client import GitHubClient
from backport.github.pulls import merged_pulls
from backport.history.landing_lines import read_landing_lines
from backport.history.messages.references import names_repository
from backport.history.messages.titles import co_authors, title_key
from backport.model import CommitId, Person, Pull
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

_BOT_NAME = re.compile(r"\[bot\]|[ _-](?:ro)?bot$|^(?:copilot|dependabot|github[ -]actions?|renovate)$", re.I)
# A coding agent signs with a product name or its vendor's address. Claude and Devin are also given names.
_AGENT_NAME = re.compile(
    r"(?:claude (?:code|opus|sonnet|haiku|\d)|(?:github )?copilot|(?:openai )?codex|chatgpt|gpt-\d"
    r"|cursor ?agent|gemini[ -](?:cli|code|\d)|devin[ -]ai|openhands|aider)(?![a-z])",
    re.I,
)
_AGENT_ADDRESS = re.compile(
    r"(?:no-?reply|claude|codex|(?:cursor)?agent|amp|aider|openhands|junie)@"
    r"(?:anthropic\.com|openai\.com|cursor\.(?:com|sh)|ampcode\.com|aider\.chat|all-hands\.dev|opencode\.ai"
    r"|warp\.dev|jetbrains\.com)",
    re.I,
)
_GITHUB_ADDRESS = re.compile(r"(?:\d+\+)?([\w-]+)@users\.noreply\.github\.com", re.I)
_SHARED_ADDRESS = re.compile(r"no-?reply@|none@|unknown|root@localhost|[^@]*$", re.I)  # it identifies nobody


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
        commits = [sha for entry in group for sha in entry.commits]
        if len(group) < 2 or len(commits) < pull.commit_count:
            continue
        last = next((entry for entry in group if entry.commit == pull.merge_commit), group[-1])
        for entry in group:
            if entry is not last:
                del result[entry.commit]
        result[last.commit] = replace(last, commits=commits, title=pull.title)
    return list(result.values())


# Who wrote each entry


def with_people(
    repo: Repository, tips: Sequence[CommitId], bots: Collection[str], entries: Sequence[Entry]
) -> list[Entry]:
    """The entries with their authors, spelled by the first `.mailmap` in `tips` that knows them.

    `bots` are the config's.
    """
    writers = [_writers(repo, entry) for entry in entries]
    everyone = [person for people in writers for person in people]
    spellings: dict[Person, Person] = {}
    for tip in tips:
        for person, spelling in apply_mailmap(repo, tip, everyone).items():
            if spelling != person:
                spellings.setdefault(person, spelling)
    bot_names = {name.casefold() for name in bots}
    result = []
    for entry, people in zip(entries, writers, strict=True):
        mapped = list(dict.fromkeys(spellings.get(person, person) for person in people))
        humans = [person for person in mapped if not is_bot(person, bot_names)]
        result.append(replace(entry, author=mapped[0].name, people=humans))
    return result


def contributors(entries: Sequence[Entry]) -> list[str]:
    """Each person once. Signatures that share a name, an address or a GitHub login are one person."""
    signatures = list(dict.fromkeys(person for entry in entries for person in entry.people if person.name))
    groups: dict[str, set[int]] = {}  # by identifier: the positions of one person's signatures
    for position, person in enumerate(signatures):
        group = {position}
        for identifier in _identifiers(person):
            group |= groups.get(identifier, set())
        for member in group:
            groups.update(dict.fromkeys(_identifiers(signatures[member]), group))
    names = set()
    for group in groups.values():
        spellings = [signatures[position].name for position in sorted(group)]
        names.add(next((name for name in spellings if " " in name), spellings[0]))  # a full name, if any
    return sorted(names, key=lambda name: (_folded(name), name))


def is_bot(person: Person, bot_names: Collection[str] = ()) -> bool:
    """Whether a signature is that of a bot or a coding agent. `bot_names` are in lower case."""
    if _AGENT_NAME.match(person.name) or _AGENT_ADDRESS.fullmatch(person.email):
        return True
    login = person.email.partition("@")[0].rpartition("+")[2]  # of 123+login@users.noreply.github.com
    return any(
        _BOT_NAME.search(name) or name.casefold() in bot_names for name in (person.name, person.email, login)
    )


def _identifiers(person: Person) -> list[str]:
    identifiers = [_folded(person.name)]
    if not _SHARED_ADDRESS.match(person.email):
        identifiers.append(person.email.casefold())
    on_github = _GITHUB_ADDRESS.fullmatch(person.email)
    if on_github:
        identifiers.append(on_github[1].casefold())  # some people sign with their login as their name
    return identifiers


def _folded(name: str) -> str:
    """A name without its case and accents."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _writers(repo: Repository, entry: Entry) -> list[Person]:
    """The authors, then the co-authors. Whoever pressed the merge button is not an author."""
    commits = [repo.commit(sha) for sha in entry.commits]
    people = [commit.author for commit in commits if not commit.is_merge] or [commits[0].author]
    for commit in commits:
        people += co_authors(commit.message)
    return people
