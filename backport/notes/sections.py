"""Sorts entries into sections: by label, by `.github/release.yml`, or by conventional-commit prefix."""

import re
from dataclasses import dataclass, field
from typing import Any

from backport import textfile
from backport.errors import UsageError
from backport.notes.entry import Entry
from backport.workspace.load import Workspace

BREAKING, OTHER = "Breaking changes", "Other changes"
_FILES = (".github/release.yml", ".github/release.yaml")
_PREFIX = re.compile(r"(?:\[[^\]]{0,40}\] ?)?(\w{1,20})(?:\([^)]{0,80}\))?(!?): ")
_BREAKING_LABEL = re.compile(r"(?<!non-)(?<!non )(?<!not )\bbreaking\b", re.I)
_LABEL_KIND = re.compile(r"^(?:kind|type|t|c)[/: -]+", re.I)
# Each section with the prefixes and labels that usually mean it.
_USUAL = {
    "Security": "security",
    "Features": "feat feature enhancement",
    "Fixes": "fix bug bugfix regression",
    "Performance": "perf performance",
    "Documentation": "docs doc documentation",
    "Maintenance": "build chore ci deps dependencies refactor style test tests",
}
_BY_WORD = {word: title for title, words in _USUAL.items() for word in words.split()}


@dataclass
class Filter:
    labels: set[str] = field(default_factory=set)
    authors: set[str] = field(default_factory=set)

    def takes(self, entry: Entry) -> bool:
        author = (entry.login or entry.author).casefold().removesuffix("[bot]")
        return author in self.authors or not self.labels.isdisjoint(map(str.casefold, entry.labels))


@dataclass
class Category:
    title: str
    wanted: Filter
    excluded: Filter = field(default_factory=Filter)


def arrange(workspace: Workspace, entries: list[Entry], tip: str) -> tuple[list[Entry], list[str]]:
    """Set each entry's section. Returns those that are not hidden, and their sections in order."""
    config = workspace.config.notes
    categories = [Category(title, Filter(_names(labels))) for title, labels in config.sections.items()]
    hidden = Filter()
    if not categories:
        categories, hidden = _from_file(workspace, tip)
    hidden.labels |= _names(config.hide_labels)
    if not workspace.connection:  # with no labels to go by, a catch-all would take everything
        categories = []
    shown = [entry for entry in entries if not hidden.takes(entry)]
    for entry in shown:
        _place(entry, categories)
        entry.title = entry.note or entry.title
    titles = dict.fromkeys([*(category.title for category in categories), BREAKING, *_USUAL, OTHER])
    used = [title for title in titles if any(entry.section == title for entry in shown)]
    return shown, sorted(used, key=lambda title: not _BREAKING_LABEL.search(title))


def _place(entry: Entry, categories: list[Category]) -> None:
    prefix = _PREFIX.match(entry.title)
    open_to = [category for category in categories if not category.excluded.takes(entry)]
    chosen = next((c.title for c in open_to if "*" in c.wanted.labels or c.wanted.takes(entry)), None)
    entry.breaking |= bool(prefix and prefix[2]) or any(
        map(_BREAKING_LABEL.search, [*entry.labels, chosen or ""])
    )
    words = [_LABEL_KIND.sub("", label) for label in entry.labels] + ([prefix[1]] if prefix else [])
    usual = next(filter(None, (_BY_WORD.get(word.lower()) for word in words)), OTHER)
    breaking = next((c.title for c in categories if _BREAKING_LABEL.search(c.title)), BREAKING)
    entry.section = breaking if entry.breaking else chosen or usual


def _names(values: Any) -> set[str]:
    listed = [values] if isinstance(values, str) else values or ()
    return {str(value).casefold().removesuffix("[bot]") for value in listed}


def _filter(table: Any) -> Filter:
    return Filter(_names(table.get("labels")), _names(table.get("authors"))) if table else Filter()


def _from_file(workspace: Workspace, tip: str) -> tuple[list[Category], Filter]:
    """GitHub's own settings for generated notes, from the release branch or else from the source."""
    for tree in (workspace.repo.commit(sha).tree for sha in (tip, workspace.source.tip)):
        for name in _FILES:
            if (data := workspace.repo.objects.file(tree, name)) is not None:
                return _parse(textfile.decode(data, name), name)
    return [], Filter()


def _parse(text: str, name: str) -> tuple[list[Category], Filter]:
    import yaml

    try:  # the base loader keeps a label such as 1.20 as text
        settings = (yaml.load(text, yaml.BaseLoader) or {}).get("changelog") or {}
        categories = [
            Category(str(each["title"]), Filter(_names(each["labels"])), _filter(each.get("exclude")))
            for each in settings.get("categories") or ()
        ]
        return categories, _filter(settings.get("exclude"))
    except (yaml.YAMLError, RecursionError) as error:
        fault = f"it is not YAML: {' '.join(str(error).split())}"
    except (AttributeError, KeyError, TypeError):
        fault = "`changelog.categories` must be a list, with a `title` and `labels` in each"
    raise UsageError(f"Cannot use {name}: {fault}.", "Correct it, or set `sections` in [backport.notes].")
