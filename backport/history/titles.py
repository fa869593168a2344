"""Compares commit titles, without the tags and PR numbers that backporting adds to them."""

import re
from functools import lru_cache

# The words for taking a change to another branch. For use inside other patterns, with `re.I`.
PICK_WORD = r"(?:cherry[ -]?pick(?:ed|s|ing)?|back-?port(?:ed|s|ing)?|forward[ -]?port(?:ed|s)?)"

# Such as `[1.24] `, `Backport to 1.24: ` or `v1.24: `.
_LEADING_TAGS = re.compile(
    rf"(?:\[[^\]]{{0,60}}\]:?\s*|{PICK_WORD}(?: (?:from|to) \S{{1,30}})? ?[:-]\s*|v?\d+\.[\dx.]{{1,8}}: )*",
    re.I,
)
# Such as ` (#12) (#34)`.
_TRAILING_NUMBERS = re.compile(r"(?:\s*\((?:backport )?(?:[\w./-]{0,100}#|GH-)\d{1,9}\)){1,4}$")
_LONGEST_TITLE = 300


@lru_cache(maxsize=1 << 14)
def title_key(subject: str) -> str:
    """The form in which titles are compared: `[1.24] Fix it. (#12)` gives `fix it`."""
    title = subject[:_LONGEST_TITLE].rstrip()
    if title.endswith(")"):
        title = _TRAILING_NUMBERS.sub("", title)
    tags = _LEADING_TAGS.match(title)
    if tags:
        title = title[tags.end() :]
    return " ".join(title.casefold().split()).rstrip(".")


def mentions_picking(subject: str) -> bool:
    """Whether a subject has a word such as "backport" or "cherry-pick"."""
    return bool(re.search(PICK_WORD, subject, re.I))
