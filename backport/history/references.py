"""The ways that text points at a commit or a pull request."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_NAME = r"[\w.-]{1,100}"
_SHA = r"[0-9a-f]{7,64}"
# Each form starts at the edge of a word and is bounded, so a search takes linear time.
_FORMS = (
    rf"https?://[\w.:-]{{1,100}}/(?P<site>{_NAME}/{_NAME})/"
    rf"(?:(?:pull/\d{{1,9}}/)?commits?/(?P<linked>{_SHA})|pull/(?P<pull>\d{{1,9}}))(?:[/#?][\w/#=?-]{{0,100}})?",
    r"(?:PR ?#?|pull[ -]request #?|GH-)(?P<said>\d{1,9})",
    rf"(?P<owner>{_NAME}(?:/{_NAME})?)?#(?P<number>\d{{1,9}})",
    rf"(?:(?P<home>{_NAME}/{_NAME})@)?(?P<sha>{_SHA})",
)
_REFERENCE = re.compile(rf"(?<![\w/&.-])(?:{'|'.join(_FORMS)})(?!\w)", re.I)

# For use inside other patterns, with `re.I`: one reference, and several in a row.
ONE = re.sub(r"\?P<\w+>", "?:", _REFERENCE.pattern)
SEVERAL = rf"{ONE}(?:[\s,&+`]{{1,8}}(?:and\s{{1,3}})?{ONE}){{0,200}}"


_SHAPES = bytes(48 if chr(byte) in "0123456789abcdef" else byte for byte in range(256))


def may_name_commit(text: str) -> bool:
    """False for most messages, and ten times faster than any regex."""
    return b"0000000" in text.encode("ascii", "replace").translate(_SHAPES)


def may_refer(text: str) -> bool:
    return "#" in text or "PR" in text or "pull" in text or "GH-" in text or may_name_commit(text)


class Reference(NamedTuple):
    """A commit, by a prefix of its SHA, or else a pull request."""

    sha: str = ""
    number: int = 0


@dataclass(frozen=True)
class Project:
    """Whose pull requests the source branch has. With no names known, any repository's may be meant."""

    slug: str | None = None
    upstream: str | None = None

    def references(self, text: str, *, bare: bool = True) -> list[Reference]:
        """What the text points at in this project. `bare` says whether a plain `#12` counts."""
        found = []
        for match in _REFERENCE.finditer(text):
            place = match["site"] or match["owner"] or match["home"]
            if sha := match["linked"] or match["sha"]:
                if not place or self._is_ours(place) or place.casefold() == (self.slug or "").casefold():
                    found.append(Reference(sha=sha.lower()))
            elif self._is_ours(place) if place else bare:
                found.append(Reference(number=int(match["pull"] or match["said"] or match["number"])))
        return found

    def _is_ours(self, place: str) -> bool:
        home = (self.upstream or self.slug or place).casefold()
        return place.casefold() in (home, home.partition("/")[0])
