"""Sorts entries into the sections of release notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from backport.config.root import NotesConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.kinds import Kind, chosen_kind, kind
from backport.model import CommitId
from backport.shipping.notes.entry import BREAKING, SECTIONS, SECURITY, USUAL_SECTIONS, Entry
from backport.text import files as textfile

# A conventional-commit prefix with `!`, perhaps after a tag: `[1.24] fix(parser)!: `
_MARKED_BREAKING = re.compile(r"(?:\[[^\]]{0,40}\] ?)?\w{1,20}(?:\([^)]{0,80}\))?!: ")
_SAYS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )\bbreaking\b", re.I)
_SAYS_SECURITY = re.compile(r"\bsecurity\b", re.I)

_FILES = (".github/release.yml", ".github/release.yaml")


class EntryFilter(NamedTuple):
    """Matches the entries that have one of these labels or authors, all in lower case."""

    labels: frozenset[str] = frozenset()
    authors: frozenset[str] = frozenset()

    def matches(self, entry: Entry) -> bool:
        author = _normalize(entry.login or entry.author)
        return author in self.authors or not self.labels.isdisjoint(map(str.casefold, entry.labels))


class Category(NamedTuple):
    """A section that the project defines."""

    title: str
    wanted: EntryFilter
    excluded: EntryFilter = EntryFilter()

    def takes(self, entry: Entry) -> bool:
        if self.excluded.matches(entry):
            return False
        return "*" in self.wanted.labels or self.wanted.matches(entry)


class Categories(NamedTuple):
    """The project's sections in order, and which entries it hides."""

    sections: Sequence[Category] = ()
    hidden: EntryFilter = EntryFilter()


def arrange(entries: Sequence[Entry], categories: Categories) -> tuple[list[Entry], list[str]]:
    """The entries that are not hidden, each with its section; and those sections in order.

    Security fixes come first, and then breaking changes.
    """
    shown = [_placed(entry, categories.sections) for entry in entries if not categories.hidden.matches(entry)]
    own_titles = [category.title for category in categories.sections]
    titles = dict.fromkeys([*own_titles, *USUAL_SECTIONS])
    in_use = {entry.section for entry in shown}
    sections = [title for title in titles if title in in_use]
    sections.sort(key=lambda title: (not _SAYS_SECURITY.search(title), not _SAYS_BREAKING.search(title)))
    return shown, sections


def _placed(entry: Entry, categories: Sequence[Category]) -> Entry:
    """The entry with its section, and with its release note as its title."""
    own_section = next((category.title for category in categories if category.takes(entry)), "")
    usual_section = _usual_section(entry)
    is_marked = usual_section == BREAKING or bool(_MARKED_BREAKING.match(entry.title))
    is_labelled = any(map(_SAYS_BREAKING.search, [*entry.labels, own_section]))
    breaking = entry.breaking or is_marked or is_labelled
    if breaking:
        section = _own_title(categories, _SAYS_BREAKING) or BREAKING
    elif usual_section == SECURITY:
        section = _own_title(categories, _SAYS_SECURITY) or SECURITY
    else:
        section = own_section or usual_section
    return replace(entry, section=section, breaking=breaking, title=entry.note or entry.title)


def _own_title(categories: Sequence[Category], says: re.Pattern[str]) -> str | None:
    return next((category.title for category in categories if says.search(category.title)), None)


def _usual_section(entry: Entry) -> str:
    """What a person chose for the change counts first: a label, or a prefix. Then what its words say."""
    texts = [text for text in (entry.note, entry.title) if text]
    chosen = [chosen_kind(text, entry.labels) for text in texts]
    if entry.advisory or Kind.SECURITY in chosen:
        return SECURITY
    guessed = [each for each in map(kind, texts) if each is not Kind.UNKNOWN]
    return SECTIONS[next(filter(None, [*chosen, *guessed]), Kind.UNKNOWN)]


def read_categories(repo: Repository, config: NotesConfig, commits: Sequence[CommitId]) -> Categories:
    """The config's sections, or else those of the first of these commits that has a `release.yml`."""
    if config.sections:
        found = Categories(
            [Category(title, EntryFilter(_names(labels))) for title, labels in config.sections.items()]
        )
    else:
        found = _from_release_yml(repo, commits)
    hidden = found.hidden._replace(labels=found.hidden.labels | _names(config.hide_labels))
    return found._replace(hidden=hidden)


def _from_release_yml(repo: Repository, commits: Sequence[CommitId]) -> Categories:
    for sha in commits:
        for name in _FILES:
            data = repo.objects.file(repo.tree_of(sha), name)
            if data is not None:
                return _parse(textfile.decode(data, name), name)
    return Categories()


def _parse(text: str, name: str) -> Categories:
    import yaml  # slow to import, and most projects have no such file

    try:
        document = (
            yaml.load(text, yaml.BaseLoader) or {}
        )  # the base loader keeps a label such as 1.20 as text
        settings = document.get("changelog") or {}
        sections = []
        for category in settings.get("categories") or ():
            wanted = EntryFilter(_names(category.get("labels")))
            sections.append(Category(str(category["title"]), wanted, _filter(category.get("exclude"))))
        return Categories(sections, _filter(settings.get("exclude")))
    except (yaml.YAMLError, RecursionError) as error:
        problem = f"it is not YAML: {' '.join(str(error).split())}"
    except (AttributeError, KeyError, TypeError):
        problem = "`changelog.categories` must be a list, with a `title` in each"
    raise UsageError(f"Cannot use {name}: {problem}.", "Correct it, or set `sections` in [backport.notes].")


def _filter(table: Any) -> EntryFilter:
    if not table:
        return EntryFilter()
    return EntryFilter(_names(table.get("labels")), _names(table.get("authors")))


def _names(values: Any) -> frozenset[str]:
    """A list of labels or logins. One name alone will do too."""
    if isinstance(values, str):
        values = [values]
    return frozenset(_normalize(str(value)) for value in values or ())


def _normalize(name: str) -> str:
    return name.casefold().removesuffix("[bot]")
