"""Reads which earlier changes a message refers to, and how clearly it blames them for a bug."""

import re
from enum import Enum, auto
from typing import NamedTuple

from backport.history.messages.references import ONE, SEVERAL, Project, Reference, may_refer
from backport.kinds import is_upkeep, mentions_fix, mentions_trouble
from backport.text.document import BODY_LIMIT

# Most runs read no message closely, so the patterns stay strings, and `re` compiles them on first use.
_MARKDOWN_LINK = r"\[(?P<text>[^\[\]\n]{0,200})\]\((?P<url>[^\s()]{1,300})\)"
_QUOTATION = r"(?m)^\s*(?:>|<(?:li|p|h\d)>).*|<!--[^>]{0,2000}-->"
_SENTENCE_BREAK = r"\n\s*\n|\n(?=\s*(?:[-*] |#+ |[A-Z][\w-]{1,20}:\s|Fixes\s))|(?<=[.!?])\s+(?=[A-Z#])"

# What may stand between a phrase and the reference that it is about.
_FILLER = (
    r"\b(?:the|this|a|my|our|recent|previous|earlier|merge|commits?|PRs?|pull|request|changes?|fix|in)\b"
)
_UP_TO = rf"(?:[\s:(`]{{1,3}}{_FILLER}){{0,4}}[\s:(`]{{0,3}}$"
_AFTER = (
    r"^`?\)?(?: ?\((?:[^()]|\([^()]{0,60}\)){0,200}\)){0,2},?(?: (?:which|that))? "
    r"(?:(?:has|have|had|also|unfortunately|apparently|seems to have|appears to have) ){0,2}"
)

# Never blame: "issue #12", "was fixed in #12", "similar to #12", "not caused by #12", "the TODO of #12".
_INNOCENT = (
    r"\b(?:fix introduced (?:in|by)|(?:fixed|solved|resolved|addressed|handled) (?:in|by|with|via)"
    r"|similar(?:ly)? to|same as|like|inspired by|unrelated to|alternative to|supersedes|replaces"
    r"|based on|depends on|requires|(?:split|extracted|taken) (?:out )?(?:from|of)|picked from|port of"
    rf"|(?:not|never|nor|\w+n't|TODO|FIXME)s?(?: \w+){{0,3}}){_UP_TO}|\bissue $"
)
# Always blame: "regression from #12", "this was introduced in #12", "#12 broke".
_BLAME_BEFORE = (
    r"(?:\bregress(?:ions?|ed)(?: \w+){0,3}? (?:from|in|by|since|after|with)"
    r"|\b(?:broken?|caused|breakage|fallout|oversight|bugs?|typos?) (?:in|by|since|from|after)"
    r"|\b(?:missed|forgotten|overlooked) (?:in|by)|\bfix-?up (?:for|of|to)|\broot cause(?: is| was)?"
    rf"|(?:^\W{{0,3}}|\b(?:this|it) (?:was|is|got|has been) )introduced (?:in|by|on|with)){_UP_TO}"
)
_BLAME_AFTER = (
    rf"{_AFTER}(?:broke|breaks|regressed|forgot|missed|accidentally|inadvertently|mistakenly"
    r"|incorrectly|erroneously|wrongly|unintentionally|caused|causes|(?:is|was) (?:causing|breaking))\b"
)
# Blames a commit or PR, but not an issue: "Fixes: 1234abc".
_FIXES_BEFORE = rf"\bfix(?:es|ed)?{_UP_TO}"
# Blame in a fix, or in a sentence about trouble: "introduced in #12", "#12 introduced".
_ORIGIN_BEFORE = rf"\b(?:introduced (?:in|by|on|with)|amends|partial(?:ly)?[ -]reverts?(?: of)?){_UP_TO}"
_ORIGIN_AFTER = rf"(?!, which){_AFTER}introduce[ds]\b"
# Blames in a sentence about trouble: "fails since #12".
_TIME_BEFORE = rf"\b(?<!even )(?:since|after|because of|due to){_UP_TO}"

_CONTEXT_LENGTH = 200  # characters on each side of a reference that are read, and in all that are quoted


class Tone(Enum):
    """How a sentence speaks of a change. Only the first is proof enough without the diffs."""

    BLAMES = auto()  # with a phrase such as "regression from"
    TROUBLE = auto()  # it mentions the change together with something that goes wrong
    NEUTRAL = auto()  # it only mentions it, but the message is that of a fix


class Blame(NamedTuple):
    """A change that a message may blame, and the words in which it does."""

    target: Reference
    quote: str
    tone: Tone


def read_blame(message: str, project: Project) -> list[Blame]:
    """The changes that a commit message, or a PR's title and description, says that it repairs."""
    subject, _, body = message[:BODY_LIMIT].strip().partition("\n")
    is_chore = is_upkeep(subject) and not mentions_trouble(body)
    blames = []
    for sentence in filter(may_refer, _sentences(f"{subject}\n\n{body}")):
        for match in re.finditer(SEVERAL, sentence, re.I):
            start, end = match.span()
            before = sentence[max(0, start - _CONTEXT_LENGTH) : start]
            tone = _tone_of(before, match[0], sentence[end : end + _CONTEXT_LENGTH], subject)
            if tone is Tone.BLAMES or (tone and not is_chore):
                quote = _excerpt(sentence, start)
                blames += [Blame(target, quote, tone) for target in project.references(match[0])]
    return blames


def _sentences(text: str) -> list[str]:
    """Each sentence on one line, without quotations and Markdown links."""
    text = re.sub(_QUOTATION, "", text)
    text = re.sub(_MARKDOWN_LINK, _unlink, text)
    return [" ".join(part.split()) for part in re.split(_SENTENCE_BREAK, text)]


def _unlink(link: re.Match[str]) -> str:
    """A link's URL if that is a commit or PR, and otherwise its text."""
    return link["url"] if re.fullmatch(ONE, link["url"], re.I) else link["text"]


def _tone_of(before: str, references: str, after: str, subject: str) -> Tone | None:
    """None for a mention that cannot be blame."""
    is_title_suffix = before.endswith("(") and references.startswith("#") and after == ")"
    if is_title_suffix or _has(_INNOCENT, before):
        return None
    may_be_issue = "#" in references.partition("/pull/")[0] and "PR" not in before[-4:] + references
    if _has(_BLAME_BEFORE, before) or _has(_BLAME_AFTER, after):
        return Tone.BLAMES
    if _has(_FIXES_BEFORE, before) and not may_be_issue:
        return Tone.BLAMES
    is_trouble = mentions_trouble(f"{before} {after}")
    if not is_trouble and not mentions_fix(subject) and not mentions_fix(before):
        return None
    if _has(_ORIGIN_BEFORE, before) or _has(_ORIGIN_AFTER, after):
        return Tone.BLAMES
    if is_trouble:
        return Tone.BLAMES if _has(_TIME_BEFORE, before) else Tone.TROUBLE
    return Tone.NEUTRAL if mentions_fix(subject) else None


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.I))


def _excerpt(sentence: str, position: int) -> str:
    """The part of a sentence around a position, with dots where it is cut."""
    start = max(0, min(position - _CONTEXT_LENGTH // 2, len(sentence) - _CONTEXT_LENGTH))
    end = start + _CONTEXT_LENGTH
    return "..." * (start > 0) + sentence[start:end].strip() + "..." * (end < len(sentence))
