"""Sorts entries into sections: the project's own, or else the usual ones by label or title."""

import re
from collections.abc import Sequence
from dataclasses import replace

from backport.kinds import Kind, chosen_kind, kind
from backport.notes import kinds
from backport.notes.categories import Categories, Category
from backport.notes.entry import Entry

# A conventional-commit prefix with `!`, perhaps after a tag: `[1.24] fix(parser)!: `
_MARKED_BREAKING = re.compile(r"(?:\[[^\]]{0,40}\] ?)?\w{1,20}(?:\([^)]{0,80}\))?!: ")
_SAYS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )\bbreaking\b", re.I)
_SAYS_SECURITY = re.compile(r"\bsecurity\b", re.I)


def arrange(entries: Sequence[Entry], categories: Categories) -> tuple[list[Entry], list[str]]:
    """The entries that are not hidden, each with its section; and those sections in order.

    Security fixes come first, and then breaking changes.
    """
    shown = [_placed(entry, categories.sections) for entry in entries if not categories.hidden.matches(entry)]
    own_titles = [category.title for category in categories.sections]
    titles = dict.fromkeys([*own_titles, *kinds.USUAL_SECTIONS])
    in_use = {entry.section for entry in shown}
    sections = [title for title in titles if title in in_use]
    sections.sort(key=lambda title: (not _SAYS_SECURITY.search(title), not _SAYS_BREAKING.search(title)))
    return shown, sections


def _placed(entry: Entry, categories: Sequence[Category]) -> Entry:
    """The entry with its section, and with its release note as its title."""
    own_section = next((category.title for category in categories if category.takes(entry)), "")
    usual_section = _usual_section(entry)
    is_marked = usual_section == kinds.BREAKING or bool(_MARKED_BREAKING.match(entry.title))
    is_labelled = any(map(_SAYS_BREAKING.search, [*entry.labels, own_section]))
    breaking = entry.breaking or is_marked or is_labelled
    if breaking:
        section = _own_title(categories, _SAYS_BREAKING) or kinds.BREAKING
    elif usual_section == kinds.SECURITY:
        section = _own_title(categories, _SAYS_SECURITY) or kinds.SECURITY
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
        return kinds.SECURITY
    guessed = [each for each in map(kind, texts) if each is not Kind.UNKNOWN]
    return kinds.SECTIONS[next(filter(None, [*chosen, *guessed]), Kind.UNKNOWN)]
