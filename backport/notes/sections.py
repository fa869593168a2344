"""Sorts entries into sections: the project's own, or else the usual ones by label or title prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace

from backport.notes.categories import Categories, Category
from backport.notes.entry import Entry

BREAKING = "Breaking changes"
OTHER = "Other changes"
# A conventional-commit prefix, perhaps after a tag: `[1.24] fix(parser)!: `
_PREFIX = re.compile(r"(?:\[[^\]]{0,40}\] ?)?(?P<type>\w{1,20})(?:\([^)]{0,80}\))?(?P<breaking>!?): ")
_SAYS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )\bbreaking\b", re.I)
_LABEL_GROUP = re.compile(r"^(?:kind|type|t|c)[/: -]+", re.I)  # the `kind/` of `kind/bug`
# Each usual section, with the prefixes and labels that mean it.
_USUAL_SECTIONS = {
    "Security": ("security",),
    "Features": ("feat", "feature", "enhancement"),
    "Fixes": ("fix", "bug", "bugfix", "regression"),
    "Performance": ("perf", "performance"),
    "Documentation": ("docs", "doc", "documentation"),
    "Maintenance": ("build", "chore", "ci", "deps", "dependencies", "refactor", "style", "test", "tests"),
}


def arrange(entries: Sequence[Entry], categories: Categories) -> tuple[list[Entry], list[str]]:
    """The entries that are not hidden, each with its section; and those sections in order, breaking first."""
    shown = [_placed(entry, categories.sections) for entry in entries if not categories.hidden.matches(entry)]
    own_titles = [category.title for category in categories.sections]
    titles = dict.fromkeys([*own_titles, BREAKING, *_USUAL_SECTIONS, OTHER])
    in_use = {entry.section for entry in shown}
    sections = [title for title in titles if title in in_use]
    return shown, sorted(sections, key=lambda title: not _SAYS_BREAKING.search(title))


def _placed(entry: Entry, categories: Sequence[Category]) -> Entry:
    """The entry with its section, and with its release note as its title."""
    prefix = _PREFIX.match(entry.title)
    own_section = next((category.title for category in categories if category.takes(entry)), "")
    is_marked = bool(prefix and prefix["breaking"])
    is_labelled = any(map(_SAYS_BREAKING.search, [*entry.labels, own_section]))
    breaking = entry.breaking or is_marked or is_labelled
    if breaking:
        section = next((each.title for each in categories if _SAYS_BREAKING.search(each.title)), BREAKING)
    else:
        section = own_section or _usual_section(entry.labels, prefix["type"] if prefix else "")
    return replace(entry, section=section, breaking=breaking, title=entry.note or entry.title)


def _usual_section(labels: Sequence[str], prefix: str) -> str:
    words = [_LABEL_GROUP.sub("", label) for label in labels]
    for word in (*words, prefix):
        for section, known_words in _USUAL_SECTIONS.items():
            if word.lower() in known_words:
                return section
    return OTHER
