"""Finds who wrote each entry, and lists the contributors."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.git import Repository
from backport.git.commits import apply_mailmap
from backport.history.messages.titles import co_authors
from backport.model import CommitId, Person
from backport.shipping.notes.entry import Entry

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


def with_people(
    repo: Repository, tips: Sequence[CommitId], bots: Collection[str], entries: Sequence[Entry]
) -> list[Entry]:
    """The entries with their authors, spelled by the first `.mailmap` in `tips` that knows them.

    `bots` are the config's.
    """
    writers = [_writers(repo, entry) for entry in entries]
    everyone: list[Person] = []
    for people in writers:
        everyone += people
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
    signatures: list[Person] = []
    for entry in entries:
        signatures += [person for person in entry.people if person.name]
    signatures = list(dict.fromkeys(signatures))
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
