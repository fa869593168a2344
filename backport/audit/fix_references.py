"""Reads which earlier changes a message refers to, and how clearly it blames them for a bug."""

import re
from enum import Enum, auto
from typing import NamedTuple

from backport.history.change_kinds import REPAIR, TROUBLE, is_fix, is_tidying
from backport.history.references import ONE, SEVERAL, Project, Reference, may_refer

# Most runs read no message closely, so the patterns stay strings, and `re` compiles them on first use.

# Splitting a message into sentences.
_MARKDOWN_LINK = r"\[(?P<text>[^\[\]\n]{0,200})\]\((?P<url>[^\s()]{1,300})\)"
_QUOTATION = r"(?m)^\s*(?:>|<(?:li|p|h\d)>).*|<!--[^>]{0,2000}-->"
_SENTENCE_BREAK = r"\n\s*\n|\n(?=\s*(?:[-*] |#+ |[A-Z][\w-]{1,20}:\s|Fixes\s))|(?<=[.!?])\s+(?=[A-Z#])"

_NEGATION = r"(?:\b(?:not|no|never|nor|unrelated to)\b|n't\b)(?: \w+){0,2} $"

# What may stand between a phrase and the reference that it is about.
_FILLER_WORD = (
    r"(?:\b(?:the|this|a|my|our|recent|previous|earlier|merge|commits?|PRs?|pull|request|changes?|fix|in)\b)"
)
_UP_TO_REFERENCE = rf"(?:[\s:(`]{{1,3}}{_FILLER_WORD}){{0,4}}[\s:(`]{{0,3}}$"
_ASIDE = r"`?\)?(?: ?\((?:[^()]|\([^()]{0,60}\)){0,200}\)){0,2},?(?: (?:which|that))? "
_ADVERBS = r"(?:(?:has|have|had|also|unfortunately|apparently|seems to have|appears to have) ){0,2}"

# Phrases that always blame: "regression from #12", "#12 broke", "this was introduced in #12".
_BLAME_BEFORE = (
    r"\b(?:regress(?:ions?|ed)(?: \w+){0,3}? (?:from|in|by|since|after|with)"
    r"|(?:broken?|caused|breakage|fallout|oversight|bugs?|typos?) (?:in|by|since|from|after)"
    r"|(?:missed|forgotten|overlooked) (?:in|by)|fix-?up (?:for|of|to)|root cause(?: is| was)?)"
    + _UP_TO_REFERENCE
)
_BLAME_AFTER = (
    rf"^{_ASIDE}{_ADVERBS}(?:broke|breaks|regressed|forgot|missed|accidentally|inadvertently|mistakenly"
    r"|incorrectly|erroneously|wrongly|unintentionally|caused|causes|(?:is|was) (?:causing|breaking))\b"
)
_THIS_WAS_INTRODUCED = (
    rf"(?:^\W{{0,3}}|\b(?:this|it) (?:was|is|got|has been) )introduced (?:in|by|on|with){_UP_TO_REFERENCE}"
)
# A phrase that blames a commit or PR, but not an issue: "Fixes: 1234abc".
_FIXES_BEFORE = rf"\bfix(?:es|ed)?{_UP_TO_REFERENCE}"
# Phrases that blame in a message about a repair: "introduced in #12", "#12 introduced".
_ORIGIN_BEFORE = (
    r"\b(?:introduced (?:in|by|on|with)|amends|partial(?:ly)?[ -]reverts?(?: of)?|reverts part of)"
    + _UP_TO_REFERENCE
)
_ORIGIN_AFTER = rf"^(?!, which){_ASIDE}{_ADVERBS}introduce[ds]\b"
# Phrases that blame in a sentence about trouble: "fails since #12".
_TIME_BEFORE = rf"\b(?<!even )(?:since|after|because of|due to){_UP_TO_REFERENCE}"
# "not a regression from #12"
_DENIAL_BEFORE = rf"(?:\b(?:not|never|nor)\b|n't\b)(?: \w+){{0,4}}{_UP_TO_REFERENCE}"
# Phrases that never blame: "issue #12", "the fix introduced in #12", "was fixed in #12", "similar to #12".
_CREDIT = r"fix introduced (?:in|by)|(?:fixed|solved|resolved|addressed|handled) (?:in|by|with|via)"
_COMPARISON = r"similar(?:ly)? to|same as|like|inspired by|unrelated to|alternative to|supersedes|replaces"
_DESCENT = r"based on|depends on|requires|(?:split|extracted|taken) (?:out )?(?:from|of)|picked from|port of"
_INNOCENT_BEFORE = rf"\b(?:issue |(?:{_CREDIT}|{_COMPARISON}|{_DESCENT}){_UP_TO_REFERENCE})$"
# "the TODO added by #12"
_TODO_BEFORE = rf"\b(?:TODO|FIXME)s?(?: \w+){{0,4}}{_UP_TO_REFERENCE}"

# A message that is no fix, and has none of these, blames nothing.
_ANY_HINT = rf"{TROUBLE}|fix|caus|fallout|oversight|missed|forgot|overlooked|ly\s|introduc|amends|revert"
_MAX_MESSAGE_LENGTH = 65_536
_MAX_QUOTE_LENGTH = 200
_CONTEXT_BEFORE = 120  # characters
_CONTEXT_AFTER = 400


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


class _Mention(NamedTuple):
    """One or more references in a row, with the text of the sentence around them."""

    before: str
    text: str
    after: str


def read_blame(message: str, project: Project) -> list[Blame]:
    """The changes that a commit message, or a PR's title and description, says that it repairs."""
    message = message[:_MAX_MESSAGE_LENGTH]
    subject, _, body = message.strip().partition("\n")
    is_repair = is_fix(subject)
    if is_tidying(subject) and not _has(TROUBLE, body):
        return []  # some projects use a `Fixes:` line for the origin of code that they only tidy
    if not is_repair and not _has(_ANY_HINT, message):
        return []
    blames = []
    for sentence in filter(may_refer, _sentences(f"{subject}\n\n{body}")):
        for match in re.finditer(SEVERAL, sentence, re.I):
            start, end = match.span()
            before = sentence[max(0, start - _CONTEXT_BEFORE) : start]
            mention = _Mention(before, match[0], sentence[end : end + _CONTEXT_AFTER])
            tone = _tone_of(mention, is_repair=is_repair)
            if tone and (not is_tidying(subject) or _is_blamed_outright(mention)):
                quote = _excerpt(sentence, start)
                blames += [Blame(target, quote, tone) for target in project.references(mention.text)]
    return blames


def _sentences(text: str) -> list[str]:
    """Each sentence on one line, without quotations and Markdown links."""
    text = re.sub(_QUOTATION, "", text)
    text = re.sub(_MARKDOWN_LINK, _unlink, text)
    return [" ".join(part.split()) for part in re.split(_SENTENCE_BREAK, text)]


def _unlink(link: re.Match[str]) -> str:
    """A link's URL if that is a commit or PR, and otherwise its text."""
    is_reference = re.fullmatch(ONE, link["url"], re.I)
    return link["url"] if is_reference else link["text"]


def _tone_of(mention: _Mention, *, is_repair: bool) -> Tone | None:
    """None for a mention that cannot be blame."""
    before, _, after = mention
    if _is_title_suffix(mention) or _has(_INNOCENT_BEFORE, before) or _has(_TODO_BEFORE, before):
        return None
    if _is_blamed(mention, is_repair=is_repair):
        return Tone.BLAMES
    if _has(_DENIAL_BEFORE, before):
        return None
    if _has(TROUBLE, f"{before} {after}"):
        return Tone.TROUBLE
    return Tone.NEUTRAL if is_repair else None


def _is_blamed_outright(mention: _Mention) -> bool:
    """With a phrase that blames in any message."""
    before, _, after = mention
    if _affirms(_BLAME_BEFORE, before) or _has(_THIS_WAS_INTRODUCED, before) or _has(_BLAME_AFTER, after):
        return True
    return _affirms(_FIXES_BEFORE, before) and not _may_be_issue(mention)


def _is_blamed(mention: _Mention, *, is_repair: bool) -> bool:
    before, _, after = mention
    if _is_blamed_outright(mention):
        return True
    is_trouble = _has(TROUBLE, f"{before} {after}")
    if is_trouble and _affirms(_TIME_BEFORE, before):
        return True
    if is_repair or is_trouble or _has(REPAIR, before):
        return _affirms(_ORIGIN_BEFORE, before) or _has(_ORIGIN_AFTER, after)
    return False


def _is_title_suffix(mention: _Mention) -> bool:
    """Whether it is the `(#12)` that GitHub puts after a title."""
    if not (mention.before.endswith("(") and mention.text.startswith("#") and mention.after == ")"):
        return False
    return not _affirms(_BLAME_BEFORE, mention.before[:-1])


def _may_be_issue(mention: _Mention) -> bool:
    """`Fixes #12` nearly always names an issue. `Fixes PR #12` and a PR's URL do not."""
    has_number = "#" in mention.text.partition("/pull/")[0]
    return has_number and "PR" not in mention.before[-4:] + mention.text


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.I))


def _affirms(pattern: str, text: str) -> bool:
    """Whether a text has a phrase, with no "not" in front of it."""
    match = re.search(pattern, text, re.I)
    return match is not None and not _has(_NEGATION, text[: match.start()])


def _excerpt(sentence: str, position: int) -> str:
    """The part of a sentence around a position, with dots where it is cut."""
    centred_start = position - _MAX_QUOTE_LENGTH // 2
    start = max(0, min(centred_start, len(sentence) - _MAX_QUOTE_LENGTH))
    end = start + _MAX_QUOTE_LENGTH
    excerpt = sentence[start:end].strip()
    if start > 0:
        excerpt = "..." + excerpt
    if end < len(sentence):
        excerpt += "..."
    return excerpt
