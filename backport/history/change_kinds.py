"""Guesses from a change's words what kind of change it is: a feature, a fix or a clean-up."""

import re
from collections.abc import Iterable

# Most runs use few of these patterns, so the long ones stay strings, which `re` compiles on first use.

_FEATURE_WORD = r"(?:feat(?:ure)?|enh(?:ancement)?|api)"
_FEATURE_TAG = re.compile(rf"{_FEATURE_WORD}(?:\([^)]*\))?!?:|(?:\[[^\]]*\]\s*)*\[{_FEATURE_WORD}\]", re.I)
_FEATURE_LABEL = re.compile(r"\b(?:feature|enhancement)\b", re.I)
# Such as `[net] `, `cache/store: ` or `ABC-123. `.
_COMPONENTS = re.compile(r"(?:\[[^\]]*\]:?\s*|[\w./,*()-]+(?: [\w./,*()-]+)?:\s+|[A-Z]+-\d+\.?\s+)*")
_ADDS_SOMETHING = re.compile(
    r"(?:add(?:s|ed|ing)?|implement\w*|introduc\w+|support(?:s|ed)?|enabl\w+|allow\w*|expos\w+|new)\b", re.I
)
_NOT_A_FEATURE = re.compile(
    r"\b(?:fix\w*|bug|missing|tests?|testing|docs?|documentation|comments?|ci|lint\w*|check|guard)\b", re.I
)
TROUBLE = (
    r"\b(?:bug\w*|regress\w+|br[eo]a?k(?:e|s|en|age|ing)?|crash\w*|panic\w*|(?:fail|hang|leak)(?:s|ed|ing|ures?)?"
    r"|deadlock\w*|rac[ey]|typos?|mistake\w*|wrong\w*|incorrect\w*|flak\w+|segfault\w*"
    r"|corner case|off-by-one|problems?|no longer works?|(?:does ?n.t|does not|stopped) work\w*)\b"
)
REPAIR = r"\b(?:(?:hot|bug)?fix(?!tures?\b)\w*|correct|repair\w*|restore|unbreak|avoid|prevent|issues?)\b"
_TIDYING = (
    r"\b(?:nits?|refactor\w*|simplif\w+|unify|optimi[sz]e|speed ?up|clean ?ups?|tidy|rename|document)\b"
)
_SECURITY = (
    r"\bcve-\d{4}-\d+|\bghsa-\w{4}-|\[security\]|^(?:security|sec):|\bvulnerabilit(?:y|ies)\b"
    r"|\bsecurity (?:fix|issue|bug|update|advisory)|^merge commit from fork"
)
_LONGEST_TITLE = 300


def is_feature(title: str, labels: Iterable[str] = ()) -> bool:
    """True for `feat: …`, a feature label, or a title such as `net: Add a proxy option`."""
    title = title[:_LONGEST_TITLE]
    if _FEATURE_TAG.match(title) or any(map(_FEATURE_LABEL.search, labels)):
        return True
    sentence = _COMPONENTS.sub("", title, count=1)
    return bool(_ADDS_SOMETHING.match(sentence)) and not _NOT_A_FEATURE.search(title)


def is_fix(title: str) -> bool:
    """Whether a title speaks of a repair, or of something that goes wrong."""
    return _has(REPAIR, title[:_LONGEST_TITLE]) or _has(TROUBLE, title[:_LONGEST_TITLE])


def is_tidying(title: str) -> bool:
    """Whether a title speaks of a clean-up or an optimisation, and of no fix."""
    return _has(_TIDYING, title[:_LONGEST_TITLE]) and not is_fix(title)


def is_version_update(title: str) -> bool:
    """Whether a title moves something to a new version, as in `Update Go to 1.22`."""
    return _has(r"\b(?:bump|update|upgrade)\b.*\d\.\d|\bauto-?update\b", title[:_LONGEST_TITLE])


def is_about_security(text: str) -> bool:
    """Whether a text names an advisory, or calls itself a security fix."""
    return _has(_SECURITY, text)


def _has(pattern: str, text: str) -> bool:
    """`pattern` is in lower case. Lowering the text is faster than `re.I`."""
    return bool(re.search(pattern, text.lower()))
