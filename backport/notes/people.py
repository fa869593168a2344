"""Finds who wrote each entry, and lists the contributors."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.git import Repository
from backport.git.commits import apply_mailmap
from backport.history.co_authors import co_authors
from backport.model import CommitId, Person
from backport.notes.entry import Entry

_BOT_NAME = re.compile(r"\[bot\]|[ _-](?:ro)?bot$|^(?:copilot|dependabot|github[ -]actions?|renovate)$", re.I)


def with_people(
    repo: Repository, source_tip: CommitId, bots: Collection[str], entries: Sequence[Entry]
) -> list[Entry]:
    """The entries with their authors, spelled as in the source's `.mailmap`. `bots` are the config's."""
    writers = [_writers(repo, entry) for entry in entries]
    everyone: list[Person] = []
    for people in writers:
        everyone += people
    spellings = apply_mailmap(repo, source_tip, everyone)
    bot_names = {name.casefold() for name in bots}
    result = []
    for entry, people in zip(entries, writers, strict=True):
        mapped = list(dict.fromkeys(spellings.get(person, person) for person in people))
        humans = [person for person in mapped if not _is_bot(person, bot_names)]
        result.append(replace(entry, author=mapped[0].name, people=humans))
    return result


def contributors(entries: Sequence[Entry]) -> list[str]:
    """Each person once, even if one address has two spellings of the name."""
    by_address = {}
    for entry in reversed(entries):  # so that the earliest spelling wins
        for person in entry.people:
            by_address[(person.email or person.name).casefold()] = person.name
    by_name = {name.casefold(): name for name in by_address.values() if name}
    return sorted(by_name.values(), key=str.casefold)


def _writers(repo: Repository, entry: Entry) -> list[Person]:
    """The authors, then the co-authors. Whoever pressed the merge button is not an author."""
    commits = [repo.commit(sha) for sha in entry.commits]
    people = [commit.author for commit in commits if not commit.is_merge] or [commits[0].author]
    for commit in commits:
        people += co_authors(commit.message)
    return people


def _is_bot(person: Person, bot_names: Collection[str]) -> bool:
    login = person.email.partition("@")[0].rpartition("+")[2]  # of 123+login@users.noreply.github.com
    return any(
        _BOT_NAME.search(name) or name.casefold() in bot_names for name in (person.name, person.email, login)
    )
