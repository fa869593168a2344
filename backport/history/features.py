"""Guesses from a change's title and labels whether it is a feature, as opposed to a fix or a clean-up."""

import re
from collections.abc import Iterable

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
_LONGEST_TITLE = 300


def is_feature(title: str, labels: Iterable[str] = ()) -> bool:
    """True for `feat: …`, a feature label, or a title such as `net: Add a proxy option`."""
    title = title[:_LONGEST_TITLE]
    if _FEATURE_TAG.match(title) or any(map(_FEATURE_LABEL.search, labels)):
        return True
    sentence = _COMPONENTS.sub("", title, count=1)
    return bool(_ADDS_SOMETHING.match(sentence)) and not _NOT_A_FEATURE.search(title)
