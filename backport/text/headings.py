"""Finds the headings of a changelog in Markdown or reStructuredText."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from backport.tags import Tag, parse_tag

# A version anywhere in a title: v1.24.3, 1.24.0rc1
VERSION = re.compile(
    r"(?<![\w.])v?\d+(?:\.\d+)+(?:[-.]?(?:dev|alpha|a|beta|b|pre|rc|post)\.?\d*)?(?!\.?\w)", re.I
)
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_RULE = re.compile(r"([=~^*+#\"'`-])\1{2,}\s*")  # a line of one repeated character
_CODE_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
# Such as `Version 1.2.0 (2024-05-01)`, `1.2.0:` or AsciiDoc's `== 1.2.0`. The group is the text before it.
_PLAIN_TITLE = re.compile(
    r"((?:=+ )?(?:[A-Za-z][\w-]* ){0,3})v?\d+\.\d\S*(?:[ \t]+[-(\[/\d\u2013].{0,40})?\s*"
)
_MARKDOWN_RULES = ("=", "-")  # for levels 1 and 2


class Heading(NamedTuple):
    """A heading, from line `start` up to but not including line `end`."""

    start: int
    end: int
    level: int
    rule: str  # the underline's character, doubled if there is an overline too; empty for `## Title`
    title: str

    @property
    def version(self) -> Tag | None:
        match = VERSION.search(self.title)
        return parse_tag(match[0]) if match else None


def markdown_headings(lines: Sequence[str]) -> list[Heading]:
    """The headings outside code blocks. `lines` have no line ends."""
    headings = []
    open_fence = ""
    for index, line in enumerate(lines):
        fence = _CODE_FENCE.match(line)
        if open_fence:
            if fence and fence[1].startswith(open_fence):
                open_fence = ""
            continue
        if fence:
            open_fence = fence[1]
            continue
        hashes = _HASH_HEADING.match(line)
        rule = _underline(lines, index)
        if hashes:
            headings.append(Heading(index, index + 1, len(hashes[1]), "", hashes[2].strip()))
        elif rule in _MARKDOWN_RULES:
            level = _MARKDOWN_RULES.index(rule) + 1
            headings.append(Heading(index - 1, index + 1, level, rule, lines[index - 1].strip()))
    return headings


def rst_headings(lines: Sequence[str]) -> list[Heading]:
    """In reStructuredText, each style of rule gets the next level when it first appears."""
    headings: list[Heading] = []
    styles: list[str] = []
    for index, line in enumerate(lines):
        rule = _underline(lines, index)
        if not rule:
            continue
        start = index - 1
        above_is_an_underline = bool(headings) and headings[-1].end == start
        if start > 0 and lines[start - 1] == line and not above_is_an_underline:
            start -= 1
            rule *= 2
        if rule not in styles:
            styles.append(rule)
        headings.append(Heading(start, index + 1, styles.index(rule) + 1, rule, lines[index - 1].strip()))
    return headings


def plain_headings(lines: Sequence[str]) -> list[Heading]:
    """The titles of releases in a text with no markup. They have level 0, and all start alike."""
    starts = {}
    for index, line in enumerate(lines):
        title = _PLAIN_TITLE.fullmatch(line)
        if title and (index == 0 or not lines[index - 1].strip()):
            starts[index] = title[1]
    usual = [start for start, _ in Counter(starts.values()).most_common(1)]
    return [
        Heading(index, index + 1, 0, "", lines[index].strip()) for index in starts if starts[index] in usual
    ]


def _underline(lines: Sequence[str], index: int) -> str:
    """The character of this line, if it underlines a title. Otherwise nothing."""
    rule = _RULE.fullmatch(lines[index])
    if not rule or index == 0:
        return ""
    title = lines[index - 1]
    if not title.strip() or _RULE.fullmatch(title) or title.startswith(("- ", "* ", "#", "|")):
        return ""
    return rule[1]
