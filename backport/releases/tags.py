"""Release tags, in version order."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from backport.model import NO_COMMIT, CommitId

# v1.24.3, release/1.24, widget-1.24.0rc1
_TAG = re.compile(
    r"(?P<prefix>(?:releases?/|[A-Za-z][A-Za-z_-]{0,40}[-_])?[vV]?)(?P<number>\d{1,9}(?:\.\d{1,9}){1,3})"
    r"(?:[-._]?(?P<stage>dev|alpha|a|beta|b|preview|pre|rc|post)[-._]?(?P<serial>\d{0,9}))?",
    re.I,
)
_STAGES = {"dev": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "preview": 3, "pre": 3, "rc": 4, "": 5, "post": 6}
_NUMBER_PARTS = 4


class Tag(NamedTuple):
    """A release tag. Tags sort as their versions do."""

    number: tuple[int, ...]  # padded with zeros
    stage: int
    serial: int  # the 2 of `rc2`
    name: str
    prefix: str
    commit: CommitId

    @property
    def final(self) -> bool:
        """Whether it is not a pre-release."""
        return self.stage >= _STAGES[""]

    @property
    def ships(self) -> bool:
        """False for a `.dev0` tag, which only tells the build what version comes next."""
        return self.stage > _STAGES["dev"]

    @property
    def version(self) -> str:
        return self.name.removeprefix(self.prefix)

    @property
    def rank(self) -> tuple[tuple[int, ...], int, int]:
        """The version alone, which is the same for two spellings of it."""
        return self.number, self.stage, self.serial


def parse_tag(name: str, commit: CommitId = NO_COMMIT) -> Tag | None:
    """The release tag of this name, or None if the name has no version."""
    match = _TAG.fullmatch(name)
    if not match:
        return None
    parts = [int(part) for part in match["number"].split(".")]
    parts += [0] * (_NUMBER_PARTS - len(parts))
    stage = _STAGES[(match["stage"] or "").lower()]
    return Tag(tuple(parts), stage, int(match["serial"] or 0), name, match["prefix"], commit)


def tags_on(tags: Mapping[str, CommitId], commits: Collection[CommitId]) -> list[Tag]:
    """The release tags of these commits, lowest first."""
    parsed = [parse_tag(name, sha) for name, sha in tags.items() if sha in commits]
    return sorted(tag for tag in parsed if tag)
