"""The ways that text points at a commit or a pull request: in prose, and as a REF that a user typed."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

_NAME = r"[\w.-]{1,100}"
_SHA = r"[0-9a-f]{7,64}"
_PLACE = rf"{_NAME}(?:/{_NAME})?"  # `owner` or `owner/name`
# https://host/owner/name/pull/12, .../commit/SHA or .../pull/12/commits/SHA
_URL = (
    rf"https?://[^/\s]{{1,100}}/(?P<site>{_NAME}/{_NAME})/"
    rf"(?:(?:pull/\d{{1,9}}/)?commits?/(?P<linked>{_SHA})|pull/(?P<pull>\d{{1,9}}))"
)


class Reference(NamedTuple):
    """A commit, by a prefix of its SHA, or else a pull request."""

    sha: str = ""
    number: int = 0


# In prose

# Each form starts at the edge of a word and is bounded, so a search takes linear time.
_FORMS = (
    rf"{_URL}(?:[/#?][\w/#=?-]{{0,100}})?",
    r"(?:PR ?#?|pull[ -]request #?|GH-)(?P<said>\d{1,9})",  # PR 12, pull request #12, GH-12
    rf"(?P<owner>{_PLACE})?#(?P<number>\d{{1,9}})",  # #12, owner#12, owner/name#12
    rf"(?:(?P<home>{_NAME}/{_NAME})@)?(?P<sha>{_SHA})",  # SHA, owner/name@SHA
)
_IN_PROSE = re.compile(rf"(?<![\w/&.-])(?:{'|'.join(_FORMS)})(?!\w)", re.I)

# For use inside other patterns, with `re.I`: one reference, and several in a row.
ONE = re.sub(r"\?P<\w+>", "?:", _IN_PROSE.pattern)
SEVERAL = rf"{ONE}(?:[\s,&+`]{{1,8}}(?:and\s{{1,3}})?{ONE}){{0,200}}"

_HEX_TO_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)


def may_name_commit(text: str) -> bool:
    """Whether a text has seven hex digits in a row. Ten times faster than a regex."""
    return b"0000000" in text.encode("ascii", "replace").translate(_HEX_TO_ZERO)


def may_refer(text: str) -> bool:
    """A quick test that is false for most texts that have no reference."""
    return "#" in text or "PR" in text or "pull" in text or "GH-" in text or may_name_commit(text)


@dataclass(frozen=True)
class Project:
    """The repository whose pull requests the source branch has. With no names, any may be meant."""

    slug: str | None = None  # this repository's `owner/name`
    upstream: str | None = None  # in a fork, that of the repository which the changes come from

    def references(self, text: str, *, bare: bool = True) -> list[Reference]:
        """What a text points at in this project. `bare` says whether a plain `#12` counts."""
        references = []
        for match in _IN_PROSE.finditer(text):
            place = match["site"] or match["owner"] or match["home"]
            sha = match["linked"] or match["sha"]
            if sha:
                if not place or self._is_source(place) or place.casefold() == (self.slug or "").casefold():
                    references.append(Reference(sha=sha.lower()))
            elif (place and self._is_source(place)) or (not place and bare):
                references.append(Reference(number=int(match["pull"] or match["said"] or match["number"])))
        return references

    def _is_source(self, place: str) -> bool:
        return names_repository(place, self.upstream or self.slug or place)


def names_repository(place: str, slug: str) -> bool:
    """Whether `place`, an `owner` or `owner/name` in a reference, means the repository `slug`."""
    slug = slug.casefold()
    return place.casefold() in (slug, slug.partition("/")[0])


# Code and URLs come first, so that a number inside them is skipped. Then `#12` or `GH-12`, unless a colour.
_BARE_NUMBER = re.compile(
    r"^(?:    |\t).*|`[^`\n]{1,500}`|https?://\S+"
    r"|(?<![\w/&#=\"'-])(?<!color )(?<!colour )(?<!color: )(?:#|GH-)([1-9]\d{0,8})(?![\w-])",
    re.M,
)


def qualify_numbers(text: str, slug: str, existing: Callable[[Collection[int]], Collection[int]]) -> str:
    """Turn `#12` into `owner/name#12`, outside code and URLs, for the numbers that `existing` confirms."""
    parts = text.split("```")
    prose = parts[::2]
    mentioned: set[int] = set()
    for part in prose:
        mentioned.update(int(number) for number in _BARE_NUMBER.findall(part) if number)
    confirmed = existing(mentioned)

    def qualify(match: re.Match[str]) -> str:
        if match[1] and int(match[1]) in confirmed:
            return f"{slug}#{match[1]}"
        return match[0]

    parts[::2] = [_BARE_NUMBER.sub(qualify, part) for part in prose]
    return "```".join(parts)


# As a REF

_REF_URL = re.compile(rf"{_URL}(?:[/?#.]\S*)?", re.I)
_REF_NUMBER = re.compile(rf"(?:({_PLACE})?#|(?:PR|GH)[ #-]{{0,2}})?([1-9]\d{{0,8}})", re.I | re.A)
_REF_COMMIT = re.compile(rf"({_NAME}/{_NAME})@({_SHA})", re.I)


class Ref(NamedTuple):
    """A REF: a PR's number, or else a revision or range. `place` is the repository that it names, if any."""

    number: int | None
    revision: str
    place: str = ""


def parse_ref(text: str) -> Ref:
    """Parse a REF. Seven digits or more may be a number or a SHA, and come back as both."""
    text = text.strip()
    url = _REF_URL.fullmatch(text)
    if url:
        number = int(url["pull"]) if url["pull"] else None
        return Ref(number, url["linked"] or "", url["site"])
    pull = _REF_NUMBER.fullmatch(text)
    if pull:
        revision = text if text.isdigit() and len(text) >= 7 else ""
        return Ref(int(pull[2]), revision, pull[1] or "")
    commit = _REF_COMMIT.fullmatch(text)
    if commit:
        return Ref(None, commit[2], commit[1])
    return Ref(None, text)


def is_number_or_url(text: str) -> bool:
    """Whether a REF is more than a revision, which any text could be."""
    return bool(_REF_URL.fullmatch(text) or _REF_NUMBER.fullmatch(text) or _REF_COMMIT.fullmatch(text))
