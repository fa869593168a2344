"""Finds the headings of a changelog in Markdown, reStructuredText or plain text."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from backport.tags import Tag, parse_tag

# A version anywhere in a title: v1.24.3, 1.24.0rc1
VERSION = re.compile(
    r"(?<![\w.])v?\d+(?:\.\d+)+(?:[-.]?(?:dev|alpha|a|beta|b|pre|rc|post)\.?\d*)?(?!\.?\w)", re.I
)
UNRELEASED = re.compile(
    r"\b(?:unreleased|upcoming|not (?:yet )?released|not yet|(?:in|under) (?:development|progress)|tb[ad]"
    r"|(?:next|development) (?:release|version))\b"
    r"|\b(?:yyyy|\d{4})-(?:mm|xx|\?\?)(?:-\S\S)?|^\W*(?:next|main|master|head|dev)\W*$",
    re.I | re.M,
)

_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_RULE = re.compile(r"([=~^*+#\"'`-])\1{2,}\s*")  # a line of one repeated character
_CODE_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
# A version in a line of its own, after a few words and before no sentence. The group is the text before it.
_PLAIN_TITLE = re.compile(
    rf"((?:[=*]+ )?(?:[A-Za-z][\w-]* ){{0,4}}\(?)(?i:{VERSION.pattern})(?!,? +(?!released)[a-z]).{{0,60}}"
)
_LABEL = re.compile(r"\*\*([^*]{3,40}?):?\*\*:?|([A-Z][\w -]{2,38}):")  # `**Fixes**`, `BUG FIXES:`
_VERSION_WORDS = ("", "version", "release")
_MARKDOWN_RULES = ("=", "-")  # for levels 1 and 2


class Markup(Enum):
    MARKDOWN = auto()
    RST = auto()
    PLAIN = auto()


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

    def with_title(self, title: str) -> str:
        """The lines of another heading with this one's markup."""
        if not self.rule:
            return f"{'#' * self.level} {title}".lstrip()
        rule = self.rule[0] * max(len(title), 4)
        has_overline = len(self.rule) > 1
        return f"{rule}\n{title}\n{rule}" if has_overline else f"{title}\n{rule}"


def find_headings(name: str, lines: Sequence[str]) -> tuple[Markup, list[Heading]]:
    """A file's markup and headings. For a name such as `NEWS`, its releases show the markup."""
    by_suffix = {"md": Markup.MARKDOWN, "markdown": Markup.MARKDOWN, "rst": Markup.RST}
    markup = by_suffix.get(name.rpartition(".")[2].lower())
    if not markup and any(each.version and each.rule not in _MARKDOWN_RULES for each in rst_headings(lines)):
        markup = Markup.RST
    headings = rst_headings(lines) if markup is Markup.RST else markdown_headings(lines)
    numbered = [heading for heading in headings if heading.version]
    if numbered:
        return markup or (Markup.PLAIN if numbered[0].rule else Markup.MARKDOWN), headings
    is_markdown = any(not heading.rule for heading in headings)
    plain = _plain_headings(lines)
    return markup or (Markup.MARKDOWN if is_markdown and not plain else Markup.PLAIN), plain or headings


def section_headings(headings: Sequence[Heading]) -> list[Heading]:
    """Those of releases and of unreleased changes. One with another number, like `Python 3.12`, is not."""
    leads = {each: VERSION.split(each.title)[0].strip(" [(").lower() for each in headings if each.version}
    certain = [each for each, lead in leads.items() if lead in _VERSION_WORDS]
    top = min((each.level for each in certain or leads), default=2)
    usual = {*_VERSION_WORDS, *(lead for each, lead in leads.items() if each.level == top)}
    releases = {each for each, lead in leads.items() if lead in usual}
    return [
        each for each in headings if each in releases or (each.level <= top and UNRELEASED.search(each.title))
    ]


def sub_headings(lines: Sequence[str], *, rst: bool) -> list[Heading]:
    """The headings inside a section, or else its lines such as `**Fixes**` and `BUG FIXES:`."""
    headings = rst_headings(lines) if rst else markdown_headings(lines)
    labels = {index: _LABEL.fullmatch(line.rstrip()) for index, line in enumerate(lines)}
    return headings or [
        Heading(index, index + 1, 0, "", label[1] or label[2])
        for index, label in labels.items()
        if label and _starts_a_paragraph(lines, index)
    ]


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


def _plain_headings(lines: Sequence[str]) -> list[Heading]:
    """The titles of sections in a text with no markup. They have level 0, and all start alike."""
    firsts = [index for index in range(len(lines)) if _starts_a_paragraph(lines, index)]
    leads = {index: title[1] for index in firsts if (title := _PLAIN_TITLE.fullmatch(lines[index].rstrip()))}
    counts = Counter(leads.values())
    usual = sorted(counts, key=lambda lead: counts[lead] == 1)[:1]  # the first that is repeated
    found = [index for index in leads if leads[index] in usual]
    above = [index for index in firsts if found and index < found[0] and UNRELEASED.fullmatch(lines[index])]
    return [Heading(index, index + 1, 0, "", lines[index].strip()) for index in above + found]


def _starts_a_paragraph(lines: Sequence[str], index: int) -> bool:
    return index == 0 or not lines[index - 1].strip()


def _underline(lines: Sequence[str], index: int) -> str:
    """The character of this line, if it underlines a title. Otherwise nothing."""
    rule = _RULE.fullmatch(lines[index])
    if not rule or index == 0:
        return ""
    title = lines[index - 1]
    if not title.strip() or _RULE.fullmatch(title) or title.startswith(("- ", "* ", "#", "|")):
        return ""
    return rule[1]
