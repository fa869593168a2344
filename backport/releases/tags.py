"""Release tags, in version order."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

_TAG = re.compile(
    r"(?P<prefix>(?:releases?/|[A-Za-z][A-Za-z_-]{0,40}[-_])?[vV]?)(?P<number>\d{1,9}(?:\.\d{1,9}){1,3})"
    r"(?:[-._]?(?P<stage>dev|alpha|a|beta|b|preview|pre|rc|post)[-._]?(?P<count>\d{0,9}))?",
    re.I,
)
_STAGES = {"dev": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "preview": 3, "pre": 3, "rc": 4, "": 5, "post": 6}


class Tag(NamedTuple):
    """Tags sort as their versions do."""

    number: tuple[int, ...]
    stage: int
    serial: int
    name: str
    prefix: str
    commit: str

    @property
    def final(self) -> bool:
        return self.stage >= _STAGES[""]

    @property
    def ships(self) -> bool:
        """A `.dev0` tag only tells the build what version comes next."""
        return self.stage > _STAGES["dev"]

    @property
    def version(self) -> str:
        return self.name.removeprefix(self.prefix)

    @property
    def rank(self) -> tuple[tuple[int, ...], int, int]:
        return self.number, self.stage, self.serial


def parse_tag(name: str, commit: str = "") -> Tag | None:
    if not (found := _TAG.fullmatch(name)):
        return None
    number = tuple(map(int, found["number"].split(".")))
    stage = _STAGES[(found["stage"] or "").lower()]
    return Tag(
        number + (0,) * (4 - len(number)), stage, int(found["count"] or 0), name, found["prefix"], commit
    )


def tags_on(tags: Mapping[str, str], commits: Collection[str]) -> list[Tag]:
    """The release tags of these commits, lowest first."""
    return sorted(filter(None, (parse_tag(name, sha) for name, sha in tags.items() if sha in commits)))
