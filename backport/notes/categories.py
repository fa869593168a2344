"""A project's own sections for release notes: from our config, or from GitHub's `.github/release.yml`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from backport import textfile
from backport.config.root import NotesConfig
from backport.errors import UsageError
from backport.git import Repository
from backport.model import CommitId
from backport.notes.entry import Entry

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
