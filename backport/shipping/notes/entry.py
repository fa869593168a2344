"""An entry of the release notes, and the section that it goes in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from backport.config.root import NotesConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.kinds import Kind, chosen_kind, kind, kind_named
from backport.model import CommitId, Json, Person
from backport.text import files as textfile

# A conventional-commit prefix with `!`, perhaps after a tag: `[1.24] fix(parser)!: `
_MARKED_BREAKING = re.compile(r"(?:\[[^\]]{0,40}\] ?)?\w{1,20}(?:\([^)]{0,80}\))?!: ")
_SAYS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )\bbreaking\b", re.I)
_SAYS_SECURITY = re.compile(r"\bsecurity\b", re.I)

_FILES = (".github/release.yml", ".github/release.yaml")

SECTIONS = {
    Kind.SECURITY: "Security",
    Kind.BREAKING: "Breaking changes",
    Kind.FEATURE: "Features",
    Kind.FIX: "Fixes",
    Kind.PERFORMANCE: "Performance",
    Kind.DOCS: "Documentation",
    Kind.CHORE: "Maintenance",
    Kind.UNKNOWN: "Other changes",
}
USUAL_SECTIONS = tuple(SECTIONS.values())


@dataclass
class Entry:
    """An original change: a PR or commit of the source branch, or work done only on the release branch."""

    pr: int | None
    commit: CommitId
    title: str
    commits: list[CommitId]  # all that it stands for, `commit` last
    release_commit: CommitId  # the commit that brought it to the release branch
    backport_pr: int | None = None
    evidence: str | None = None  # None for work done only on the release branch
    partial: bool = False
    pending: bool = False  # in an open backport PR
    date: str = ""  # when it was committed, in UTC
    author: str = ""
    login: str | None = None
    people: list[Person] = field(default_factory=list)  # authors and co-authors, but no bots
    labels: tuple[str, ...] = ()
    note: str = ""  # its `release-note` block, which replaces the title
    section: str = ""
    breaking: bool = False
    advisory: bool = False  # it came from the private fork of a security advisory
    whole_push: bool = False  # it has all commits of a PR that was landed by a push

    def to_json(self) -> Json:
        return {
            "pr": self.pr,
            "commit": self.commit,
            "title": self.title,
            "author": self.author,
            "login": self.login,
            "labels": list(self.labels),
            "section": self.section,
            "breaking": self.breaking,
            "date": self.date,
            "commits": self.commits,
            "release_commit": self.release_commit,
            "backport_pr": self.backport_pr,
            "evidence": self.evidence,
            "partial": self.partial,
            "pending": self.pending,
        }


def section_named(name: str) -> str | None:
    """The usual section that a heading means, such as `Fixes` for `BUG FIXES:`."""
    named = kind_named(name)
    return SECTIONS[named] if named else None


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
    usual_kind = _usual_kind(entry)
    is_marked = usual_kind is Kind.BREAKING or bool(_MARKED_BREAKING.match(entry.title))
    is_labelled = any(map(_SAYS_BREAKING.search, [*entry.labels, own_section]))
    breaking = entry.breaking or is_marked or is_labelled

    if breaking:
        section = _own_title(categories, _SAYS_BREAKING) or SECTIONS[Kind.BREAKING]
    elif usual_kind is Kind.SECURITY:
        section = _own_title(categories, _SAYS_SECURITY) or SECTIONS[Kind.SECURITY]
    else:
        section = own_section or SECTIONS[usual_kind]
    return replace(entry, section=section, breaking=breaking, title=entry.note or entry.title)


def _own_title(categories: Sequence[Category], says: re.Pattern[str]) -> str | None:
    return next((category.title for category in categories if says.search(category.title)), None)


def _usual_kind(entry: Entry) -> Kind:
    """What a person chose for the change counts first: a label, or a prefix. Then what its words say."""
    texts = [text for text in (entry.note, entry.title) if text]
    chosen = [chosen_kind(text, entry.labels) for text in texts]
    if entry.advisory or Kind.SECURITY in chosen:
        return Kind.SECURITY
    guessed = [each for each in map(kind, texts) if each is not Kind.UNKNOWN]
    return next(filter(None, [*chosen, *guessed]), Kind.UNKNOWN)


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
        document = yaml.load(text, yaml.BaseLoader) or {}  # this loader keeps a label such as 1.20 as text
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
