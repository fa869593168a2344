"""Recognizes the REFs among the words and cells of a list file."""

import re
from enum import Enum, auto
from typing import NamedTuple

from backport.errors import UsageError
from backport.history.references import is_number_or_url, parse_ref

_MAX_REF_LENGTH = 2000
_QUOTED_LENGTH = 80
# A SHA with at least one digit, which no English word has, or a range A..B.
_REVISION = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}|[\w/.~^-]{1,200}[\w~^]\.\.\w[\w/.~^-]{0,200}", re.I)
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_MARKUP = "`*\"'<>():=!? \u00a0"


class Unreadable(Exception):
    """A line cannot be read with certainty. The arguments complete a message: the problem, and a hint."""

    def at(self, name: str, line_number: int, line: str) -> UsageError:
        """The error for the user."""
        problem, hint = self.args
        return UsageError(f"{name}, line {line_number}: `{line[:_QUOTED_LENGTH]}` {problem}.", hint)


def no_ref() -> Unreadable:
    hint = "Start the line with 123, #123, a URL or a SHA, or with `# ` to make it a comment."
    return Unreadable("names no pull request or commit", hint)


def unclear_refs() -> Unreadable:
    hint = "Start a line with each change to pick, and put `# ` before any remark."
    return Unreadable("does not say clearly which changes to pick", hint)


def row_number() -> Unreadable:
    hint = "Write each PR first and as #123, or give its column the heading `PR`."
    return Unreadable("has a number that may be a row number or a pull request", hint)


class Kind(Enum):
    """What a REF looks like."""

    NUMBER = auto()  # plain digits, which may also be a row number, a count or a year
    PULL = auto()  # `#12` or a PR's URL
    COMMIT = auto()


class ListedRef(NamedTuple):
    """A REF, without the markup around it."""

    text: str
    kind: Kind
    number: int | None = None


def as_ref(word: str) -> ListedRef | None:
    """The REF that a word or cell is, if any."""
    if len(word) > _MAX_REF_LENGTH:
        return None
    link = _MARKDOWN_LINK.fullmatch(word)
    text = (link[1] if link else word).lstrip(_MARKUP).rstrip(_MARKUP + ".")
    if not is_number_or_url(text) and not _REVISION.fullmatch(text):
        return None
    ref = parse_ref(text)
    if ref.revision:
        return ListedRef(text, Kind.COMMIT)
    return ListedRef(text, Kind.NUMBER if text.isdigit() else Kind.PULL, ref.number)


def counts_rows(numbers: list[int | None]) -> bool:
    """Whether these numbers are 1, 2, 3 and so on."""
    return bool(numbers) and numbers == list(range(1, len(numbers) + 1))
