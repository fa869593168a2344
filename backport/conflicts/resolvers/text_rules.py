"""Merges one text file: git merges what it can, and each region that is left gets the first rule that fits.

The first rules are `merge3` with each of its units. The others are guesses for a place that both sides really
changed, and take the usual choice of maintainers.
"""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from backport.conflicts.edits import Lines, diff, split_lines, tokens_of
from backport.conflicts.formats import pins
from backport.conflicts.formats.code import Code, is_import
from backport.conflicts.resolvers.merge3 import LINES, TOKENS, Entries, Sides, merge3
from backport.git import Repository, decode
from backport.git.merge import merge_texts

# The share of tokens that the release's lines must have in common with those that the pick replaces.
_NEARLY_SAME = 0.8
_MARKER_SIZE = 47  # unusual, so that none of the file's own lines is taken for a marker
_MARKER = rb"(?m)^([<|=>])\1{%d}(?: x)?\r?\n" % (_MARKER_SIZE - 1)


class Merged(NamedTuple):
    """Merged lines, and the names of the rules that made them."""

    lines: Lines
    rules: list[str]


def merge_text(repo: Repository, path: str, sides: Sides) -> Merged | None:
    """Merge a whole file, whose last line has an end. None if no rule fits one of its regions."""
    base, ours, theirs = map(b"".join, sides)
    by_git = merge_texts(repo, base, ours, theirs, _MARKER_SIZE)
    if not by_git:
        return None
    lines, *parts = map(split_lines, re.split(_MARKER, by_git.text)[::2])
    rules = []
    for start in range(0, len(parts), 4):
        our_part, base_part, their_part, text_after = parts[start : start + 4]
        merged = _merge_region(path, Sides(base_part, our_part, their_part))
        if not merged:
            return None
        lines += merged.lines + text_after
        rules += merged.rules
    doubled = doubled_imports(path, lines, sides.ours)
    lines = [line for index, line in enumerate(lines) if index not in doubled]
    return Merged(lines, list(dict.fromkeys(rules)))


def _merge_region(path: str, region: Sides) -> Merged | None:
    for name, rule in RULES.items():
        lines = rule(path, region)
        if lines is not None:
            return Merged(lines, [name])
    return None


def doubled_imports(path: str, merged: Lines, ours: Lines) -> set[int]:
    """The indexes of the imports that the pick adds, although the release imports those names already."""
    on_release = Code(path, b"".join(ours)).imported
    imported = Code(path, b"".join(merged)).imported
    doubled = {name for name, times in imported.items() if times > on_release[name] > 0}
    if not doubled:
        return set()
    indexes = set()
    for edit in diff(ours, merged):
        for index in range(edit.new_start, edit.new_end):
            line = merged[index]
            statement = b"import " + line.strip() if path.endswith(".go") else line
            names = Code(path, statement).imported.keys()
            if is_import(path, line) and names and names <= doubled:
                indexes.add(index)
    return indexes


def by_lines(path: str, region: Sides) -> Lines | None:
    return merge3(*region, LINES)


def by_tokens(path: str, region: Sides) -> Lines | None:
    return merge3(*region, TOKENS)


def import_list(path: str, region: Sides) -> Lines | None:
    """The region has only imports, each of which is its own key."""
    lines = [line.lstrip() for side in region for line in side if line.strip()]
    if not b"".join(region.base + region.theirs).strip() or not all(is_import(path, line) for line in lines):
        return None
    return merge3(*region, Entries(key=bytes.strip, settle=lambda ours, theirs: theirs))


def version_pins(path: str, region: Sides) -> Lines | None:
    """The pick changes only pins, whose key is what they pin. Of two versions, the newer one wins."""
    changed = set(region.base) ^ set(region.theirs)
    if not all(pins.versions_in(path, line) for line in changed if line.strip()):
        return None
    key = partial(pins.pinned, path)
    base, ours, theirs = (set(map(key, side)) for side in region)
    if theirs - base and base - theirs - ours:
        return None  # more than a version changed, in a line that is different on the release
    return merge3(*region, Entries(key, settle=partial(pins.newer, path)))


def both_additions(path: str, region: Sides) -> Lines | None:
    """Both sides added lines at one place. If one addition holds the other, it is enough."""
    base, ours, theirs = region
    if base:
        return None
    for longer, shorter in ((ours, theirs), (theirs, ours)):
        if b"".join(shorter).strip() and all(edit.is_insertion for edit in diff(shorter, longer)):
            return longer
    return ours + theirs


def only_new_lines(path: str, region: Sides) -> Lines | None:
    """The pick changes lines that the release lacks, so only what it inserts among them is added."""
    if region.ours:
        return None
    insertions = [edit for edit in diff(region.base, region.theirs) if edit.is_insertion]
    return [line for edit in insertions for line in region.theirs[edit.new_start : edit.new_end]]


def deletion(path: str, region: Sides) -> Lines | None:
    """The pick deletes lines that are different on the release."""
    return None if region.theirs else []


def small_difference(path: str, region: Sides) -> Lines | None:
    """The release's lines are nearly those that the pick replaces. Its own change to them is lost."""
    shared = SequenceMatcher(None, tokens_of(region.base), tokens_of(region.ours)).quick_ratio()
    return region.theirs if shared > _NEARLY_SAME and not _lowers_a_number(region) else None


def _lowers_a_number(region: Sides) -> bool:
    """Whether the pick's lines may lower a number of the release's own. Any number can be a version."""
    base, ours, theirs = map(tokens_of, region)
    for edit in diff(ours, theirs):
        own = b" ".join(token for token in ours[edit.start : edit.end] if token not in base)
        new = b" ".join(theirs[edit.new_start : edit.new_end])
        if re.search(rb"\b\d", own) and pins.compare_versions(decode(own), decode(new)) not in (-1, 0):
            return True
    return False


# By their names in the output. Each gives the lines for a region, or None if it does not fit.
# docs/accuracy.md says what each is worth.
LOSSLESS_RULES = {"adjacent lines": by_lines, "distinct words": by_tokens}
RULES: dict[str, Callable[[str, Sides], Lines | None]] = {
    **LOSSLESS_RULES,
    "import list": import_list,
    "version pins": version_pins,
    "both additions": both_additions,
    "less the lines that the release lacks": only_new_lines,
    "deleted by the pick": deletion,
    "the pick's lines, over a small difference": small_difference,
}
