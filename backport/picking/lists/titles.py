"""Tells the titles and comments of a list file from lines that may name a change."""

import re

BULLET = re.compile(r"^(?:[-*+•]|\d{1,4}[.)])\s+(?:\[[ xX]\]\s+)?")

# A rule, Excel's `sep=`, a heading, a comment or a code fence.
_IGNORED = re.compile(r"[\s|,;:=+\"-]*|sep=.|#+(?: .*)?|#[^\W\d].*|//.*|```.*|<!--.*-->")
# `# 12, # 13` is more likely a list than a comment.
_SPACED_NUMBERS = re.compile(r"# \d{1,9}[\s,;]{1,9}# ?\d")
# The numbers that a title may have: a date, a time, a version, or as in `Round 2` and `March 2024`.
_NUMBER_IN_TITLE = re.compile(
    r"\b(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|\d\d?:\d\d(?::\d\d)?"
    r"|v?\d{1,9}(?:\.(?:\d{1,9}|x)){1,3}(?:-?[a-z]{1,5}\.?\d{0,3})?"
    r"|(?:round|batch|part|page|week|sprint|release|version|rc|v|q[1-4]?) ?\d{1,4}"
    r"|(?:\d\d? )?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?: \d\d?,?)?(?: \d{4})?)\b",
    re.I,
)
# As a spreadsheet writes a number: `1234.0` or `1.234`.
_FORMATTED_NUMBER = re.compile(r"\W*(?:\d{3,9}\.0{1,2}|\d{1,3}\.\d{3})(?![\w.])")
# What a spreadsheet or a script writes in place of a number, and `#12` with a typing error.
_BROKEN_NUMBER = re.compile(
    r"(?:-?inf|nan|null|none|#?n/a|#[a-z/0]{3,6}[!?]|#[a-z]+\d\w*)(?:$|[,;|\t])", re.I
)
_SHA_OF_LETTERS = re.compile(r"\b[a-f]{8,64}\b")


def is_ignored(line: str) -> bool:
    """Whether a line is empty, a comment or only decoration."""
    if _SPACED_NUMBERS.match(line) or _BROKEN_NUMBER.match(line):
        return False
    return bool(_IGNORED.fullmatch(line))


def may_be_title(line: str) -> bool:
    """Whether a line has nothing that could be a mistyped REF."""
    if BULLET.match(line) and not line.endswith(":"):
        return False
    if _FORMATTED_NUMBER.match(line) or _BROKEN_NUMBER.match(line) or _SHA_OF_LETTERS.search(line):
        return False
    rest = _NUMBER_IN_TITLE.sub("", BULLET.sub("", line))
    return not re.search(r"\d", rest)
