"""Reads the REFs in one line of a plain list."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backport.picking.lists.titles import BULLET
from backport.picking.lists.words import Kind, ListedRef, Unreadable, as_ref, row_number, unclear_refs

_WORD = re.compile(r"[^\s,;|]+")
_PR_WORD = re.compile(r"\b(?:PR|pr) ?#?(?=\d)")
_TRAILING_COMMENT = re.compile(r"\s(?:#|//) (?!\d)")
_THOUSANDS = re.compile(r"\"?\d{1,2}[, \u00a0\u202f]\d{3}\"?")
_NUMBER_AFTER_TITLE = re.compile(r"\(#\d{1,9}\)[.\"]?")
_CELL_BORDER = re.compile(r"[\t|]|[,;](?! )")

# Each of these describes the text between two REFs.
_SEPARATOR = re.compile(r"[\s,;|\"]*(?:(?:and|&|\+)[\s,]+)?", re.I)
_AND = re.compile(r"(?:,? (?:and|&|\+)|,) +", re.I)
_RANGE = re.compile(r"\s*(?:[-\u2013\u2014~…]+|\.{2,3}|to|through|thru|until)\s*", re.I)
_ENDS_WITH_AND = re.compile(
    r"(?:[,;&+/]|\b(?:and|or|also|plus|then|(?:along|together) with|well as))[\s(]*$", re.I
)
_ENDS_WITH_ALSO = re.compile(r"\b(?:and|also|plus) $", re.I)
_MENTION = re.compile(r"\b(?:see|cf|re|refs?|for|issue|follow|fix|close|resolve|revert|reland)", re.I)
_SHORTEST_TITLE = 3  # words; fewer, and in lower case, may mean "and" in any language


class _Found(NamedTuple):
    """A REF in a line."""

    ref: ListedRef
    word: str  # with its markup
    before: str  # the text since the previous REF


class Line(NamedTuple):
    """What one line says."""

    refs: list[ListedRef]
    has_text: bool = False  # a title or a remark
    has_other_cell: bool = False  # after a plain number, another cell could be the change that is meant


def read_line(line: str) -> Line:
    """Read a line that is all REFs, or starts with REFs, or has one that cannot be an ordinary number."""
    text = _TRAILING_COMMENT.split(BULLET.sub("", line), maxsplit=1)[0]
    if _THOUSANDS.fullmatch(text):
        raise Unreadable("may be one number or two", "Write each PR as #1234.")
    found, after = _find_refs(_PR_WORD.sub("#", text))
    if not found:
        return Line([], has_text=True)
    if not _SEPARATOR.fullmatch(found[0].before):
        return _read_prose(found, after)
    _refuse_ranges(found)
    leading = _leading(found)
    if len(leading) == len(found) and _SEPARATOR.fullmatch(after):
        return _read_only_refs(found)
    return _read_refs_with_text(leading, found[len(leading) :], after)


def _find_refs(text: str) -> tuple[list[_Found], str]:
    """The REFs, and the text after the last."""
    found = []
    end = 0
    for word in _WORD.finditer(text):
        ref = as_ref(word[0])
        if ref:
            found.append(_Found(ref, word[0], text[end : word.start()]))
            end = word.end()
    return found, text[end:]


def _leading(found: Sequence[_Found]) -> list[_Found]:
    """The REFs that come before any other word."""
    leading = []
    for each in found:
        if not _SEPARATOR.fullmatch(each.before):
            break
        leading.append(each)
    return leading


def _refuse_ranges(found: Sequence[_Found]) -> None:
    for first, second in pairwise(found):
        if _is_same_sort(first.ref, second.ref) and _RANGE.fullmatch(second.before):
            raise Unreadable("looks like a range", "List each PR, or write A..B for a range of commits.")
        if not _SEPARATOR.fullmatch(second.before):
            return  # the rest is a title


def _is_same_sort(one: ListedRef, other: ListedRef) -> bool:
    """Whether both are commits, or neither is."""
    return (one.kind is Kind.COMMIT) == (other.kind is Kind.COMMIT)


def _read_only_refs(found: Sequence[_Found]) -> Line:
    refs = [each.ref for each in found]
    if len(found) == 1 or _AND.fullmatch(found[1].before):
        return Line(refs)
    if [ref.kind for ref in refs] == [Kind.NUMBER, Kind.PULL] and refs[0].number != refs[1].number:
        raise row_number()
    is_row = len(found) == 2 and bool(_CELL_BORDER.search(found[1].before))
    return Line(refs, has_other_cell=is_row or refs[1].kind is not Kind.NUMBER)


def _read_refs_with_text(leading: Sequence[_Found], in_text: Sequence[_Found], after: str) -> Line:
    """Read a line such as `#12 Fix the parser` or `#12 and #13: both are needed`."""
    first = leading[0].ref
    refs = [first]
    for each in leading[1:]:
        if each.ref.number and each.ref.number == first.number:
            continue
        is_written_alike = (each.ref.kind is Kind.NUMBER) == (first.kind is Kind.NUMBER)
        if _AND.fullmatch(each.before) and is_written_alike:
            refs.append(each.ref)
        elif _is_same_sort(first, each.ref) and not _starts_title(each, leading):
            raise row_number() if first.kind is Kind.NUMBER else unclear_refs()
    _check_title(refs, in_text, after)
    others = [
        each for each in in_text if _CELL_BORDER.search(each.before[-2:]) or each.ref.kind is not Kind.NUMBER
    ]
    return Line(refs, has_text=True, has_other_cell=len(leading) > len(refs) or bool(others))


def _starts_title(second: _Found, leading: Sequence[_Found]) -> bool:
    """Whether a number only begins a title or a column, as in `#12 64 bit support`."""
    is_marked = leading[0].ref.kind is Kind.PULL
    is_last = second is leading[-1] and len(leading) == 2
    return is_marked and is_last and second.ref.kind is Kind.NUMBER and not _AND.fullmatch(second.before)


def _check_title(refs: Sequence[ListedRef], in_text: Sequence[_Found], after: str) -> None:
    """Refuse a line whose text does more than mention other changes."""
    first = refs[0]
    if first.kind is Kind.NUMBER and after.endswith(":"):  # such as "3 fixes for the release:"
        raise unclear_refs()
    numbers = {ref.number for ref in refs if ref.number}
    for index, each in enumerate(in_text):
        if each.ref.number in numbers:
            continue
        if each.ref.kind is Kind.NUMBER or not _is_same_sort(first, each.ref):
            is_whole_remark = len(in_text) == 1 and not after.strip()
            if is_whole_remark and _ENDS_WITH_ALSO.search(each.before):
                raise unclear_refs()
            continue
        is_own_number = bool(_CELL_BORDER.search(each.before[-2:])) or _is_squash_suffix(each)
        if first.kind is Kind.NUMBER and is_own_number:
            raise row_number()
        if _adds_a_change(each.before, is_first=index == 0):
            raise unclear_refs()
        return  # what follows a mention continues it, as in "Fix #7 and #8"


def _is_squash_suffix(found: _Found) -> bool:
    """Whether it is the `(#12)` after a title, and not inside a quoted title."""
    return bool(_NUMBER_AFTER_TITLE.fullmatch(found.word)) and not found.word.endswith('"')


def _adds_a_change(text: str, *, is_first: bool) -> bool:
    """Whether the text before a REF asks for that change too."""
    if _ENDS_WITH_AND.search(text[-40:]):
        return True
    words = re.findall(r"\w+", text)
    is_title = len(words) >= _SHORTEST_TITLE or any(word[0].isupper() for word in words)
    return is_first and not is_title and not _MENTION.search(text)


def _read_prose(found: Sequence[_Found], after: str) -> Line:
    """Read a line that starts with text, such as `Fix the parser (#12)`."""
    unmistakable = [each for each in found if "#" in each.ref.text or "/" in each.ref.text]
    if not unmistakable:
        return Line([], has_text=True)
    suffixes = [each for each in found if _is_squash_suffix(each)]
    ends_with_suffix = suffixes == [found[-1]] and not re.search(r"\w", after)
    chosen = suffixes if ends_with_suffix else unmistakable
    if len({each.ref.number or each.ref.text for each in chosen}) > 1 or after.endswith(":"):
        raise unclear_refs()
    if chosen[-1].word.endswith(":") and not after:  # a heading that mentions a change
        raise unclear_refs()
    for first, second in pairwise(found):
        is_listed = _SEPARATOR.fullmatch(second.before) or _RANGE.fullmatch(second.before)
        is_chosen = first is chosen[0] or (second is chosen[0] and not ends_with_suffix)
        if is_listed and is_chosen and _is_same_sort(first.ref, second.ref):
            raise unclear_refs()
    return Line([chosen[0].ref], has_text=True)
