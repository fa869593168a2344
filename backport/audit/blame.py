"""Reads which earlier change a message blames. A passing mention blames nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from backport.history.references import ONE, SEVERAL, Project, Reference, may_refer

_LINK = re.compile(r"\[([^\[\]\n]{0,200})\]\(([^\s()]{1,300})\)")
_QUOTED = re.compile(r"^\s*(?:>|<(?:li|p|h\d)>).*|<!--[^>]{0,2000}-->", re.M)
_BREAK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*] |#+ |[A-Z][\w-]{1,20}:\s|Fixes\s))|(?<=[.!?])\s+(?=[A-Z#])")
_MENTION = re.compile(SEVERAL, re.I)
_ONE = re.compile(ONE, re.I)
_NOUN = (
    r"(?:\b(?:the|this|a|my|our|recent|previous|earlier|merge|commits?|PRs?|pull|request|changes?|fix|in)\b)"
)
_LEAD = rf"(?:[\s:(`]{{1,3}}{_NOUN}){{0,4}}[\s:(`]{{0,3}}$"
_ASIDE = r"`?\)?(?: ?\((?:[^()]|\([^()]{0,60}\)){0,200}\)){0,2},?(?: (?:which|that))? "
_ADVERB = r"(?:(?:has|have|had|also|unfortunately|apparently|seems to have|appears to have) ){0,2}"

_TROUBLE = re.compile(
    r"\b(?:bug\w*|regress\w+|br[eo]a?k(?:e|s|en|age|ing)?|crash\w*|panic\w*|(?:fail|hang|leak)(?:s|ed|ing|ures?)?"
    r"|deadlock\w*|rac[ey]|typos?|mistake\w*|wrong\w*|incorrect\w*|flak\w+|segfault\w*"
    r"|corner case|off-by-one|problems?|no longer works?|(?:does ?n.t|does not|stopped) work\w*)\b",
    re.I,
)
_REPAIR = re.compile(
    r"\b(?:(?:hot|bug)?fix\w*|correct|repair\w*|restore|unbreak|avoid|prevent|issues?)\b", re.I
)
_TIDYING = re.compile(
    r"\b(?:nits?|refactor|simplify|unify|optimi[sz]e|speed ?up|clean ?ups?|tidy|rename|document)\b",
    re.I,
)
_DENIED = re.compile(r"(?:\b(?:not|no|never|nor|unrelated to)\b|n't\b)(?: \w+){0,2} $", re.I)

# Words before or after a reference. The plain ones blame it by themselves.
_PLAIN_BEFORE = re.compile(
    r"\b(?:regress(?:ions?|ed)(?: \w+){0,3}? (?:from|in|by|since|after|with)"
    r"|(?:broken?|caused|breakage|fallout|oversight|bugs?|typos?) (?:in|by|since|from|after)"
    rf"|(?:missed|forgotten|overlooked) (?:in|by)|fix-?up (?:for|of|to)|root cause(?: is| was)?){_LEAD}",
    re.I,
)
_PLAIN_AFTER = re.compile(
    rf"{_ASIDE}{_ADVERB}(?:broke|breaks|regressed|forgot|missed|accidentally|inadvertently|mistakenly"
    r"|incorrectly|erroneously|wrongly|unintentionally|caused|causes|(?:is|was) (?:causing|breaking))\b",
    re.I,
)
_NO_CULPRIT = re.compile(rf"\b(?:issue |fix introduced (?:in|by){_LEAD})$", re.I)
_FIXES = re.compile(rf"\bfix(?:es|ed)?{_LEAD}", re.I)
_THIS_CAME = re.compile(
    rf"(?:^\W{{0,3}}|\b(?:this|it) (?:was|is|got|has been) )introduced (?:in|by|on|with){_LEAD}", re.I
)
# These blame it in a message that is about a repair...
_ORIGIN_BEFORE = re.compile(
    rf"\b(?:introduced (?:in|by|on|with)|amends|partial(?:ly)?[ -]reverts?(?: of)?|reverts part of){_LEAD}",
    re.I,
)
_ORIGIN_AFTER = re.compile(rf"(?!, which){_ASIDE}{_ADVERB}introduce[ds]\b", re.I)
# ...and these in a sentence that is about trouble.
_TIME_BEFORE = re.compile(rf"\b(?<!even )(?:since|after|because of|due to){_LEAD}", re.I)

# A message with none of these matches none of the above.
_STEMS = (
    *("fix", "regress", "brok", "break", "caus", "fallout", "oversight", "bug", "typo", "missed", "forgot"),
    *("overlooked", "ly ", "introduc", "amends", "revert", "since", "after", "due to", "ly\n"),
)
_LONGEST_MESSAGE = 65_536
_LONGEST_QUOTE = 200


class Blame(NamedTuple):
    target: Reference
    quote: str


def read_blame(message: str, project: Project) -> list[Blame]:
    """What a commit message or a PR's title and body say that they repair."""
    lowered = message[:_LONGEST_MESSAGE].lower()
    if not any(stem in lowered for stem in _STEMS):
        return []
    subject, _, body = message[:_LONGEST_MESSAGE].strip().partition("\n")
    repair = bool(_REPAIR.search(subject) or _TROUBLE.search(subject))
    if _TIDYING.search(subject) and not repair and not _TROUBLE.search(body):
        return []  # some projects credit the origin of what they merely tidy with a `Fixes:` line
    text = _LINK.sub(_link_target, _QUOTED.sub("", f"{subject}\n\n{body}"))
    sentences = (" ".join(part.split()) for part in _BREAK.split(text))
    return [
        blame
        for sentence in filter(may_refer, sentences)
        for blame in _in_sentence(sentence, project, repair)
    ]


def _link_target(link: re.Match[str]) -> str:
    return link[2] if _ONE.fullmatch(link[2]) else link[1]


def _in_sentence(sentence: str, project: Project, repair: bool) -> Iterator[Blame]:
    for mention in _MENTION.finditer(sentence):
        start, end = mention.span()
        before, after = sentence[max(0, start - 120) : start], sentence[end : end + 400]
        if (
            before.endswith("(")
            and after == ")"
            and mention[0].startswith("#")
            and not _says(_PLAIN_BEFORE, before[:-1])
        ):
            continue  # the number that GitHub puts after a title
        if _NO_CULPRIT.search(before):
            continue
        trouble = bool(_TROUBLE.search(f"{before} {after}"))
        blamed = (
            _says(_PLAIN_BEFORE, before)
            or _THIS_CAME.search(before)
            or _PLAIN_AFTER.match(after)
            or (_says(_FIXES, before) and _is_no_issue(before, mention[0]))
            or (trouble and _says(_TIME_BEFORE, before))
            or (
                (repair or trouble or _REPAIR.search(before))
                and (_says(_ORIGIN_BEFORE, before) or _ORIGIN_AFTER.match(after))
            )
        )
        if blamed:
            quote = _excerpt(sentence, start)
            yield from (Blame(target, quote) for target in project.references(mention[0]))


def _says(words: re.Pattern[str], before: str) -> bool:
    found = words.search(before)
    return bool(found and not _DENIED.search(before[: found.start()]))


def _is_no_issue(before: str, mention: str) -> bool:
    """`Fixes #12` nearly always names an issue."""
    return "#" not in mention.partition("/pull/")[0] or "PR" in before[-4:] + mention


def _excerpt(sentence: str, at: int) -> str:
    start = max(0, min(at - _LONGEST_QUOTE // 2, len(sentence) - _LONGEST_QUOTE))
    end = start + _LONGEST_QUOTE
    return "..." * (start > 0) + sentence[start:end].strip() + "..." * (end < len(sentence))
