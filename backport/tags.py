"""Release tags: their versions, their order, and how they are spelled."""

import re
from functools import cache
from typing import NamedTuple

from backport.model import NO_COMMIT, CommitId

# The words after a number, from the earliest stage to the latest.
_STAGE_WORDS = (
    ("dev",),
    ("alpha", "a"),
    ("beta", "b"),
    ("preview", "pre", "pr", "m"),
    ("rc", "cr"),
    ("", "final", "release", "ga"),
    ("post",),
)
_STAGES = {word: stage for stage, words in enumerate(_STAGE_WORDS) for word in words}
FINAL = _STAGES[""]
RECENT_TAGS = 20  # so many show whether a project merges its releases: a year or more in most
_NUMBER_PARTS = 4  # as in 7.0.8.1; shorter numbers are padded, so that they compare
# 1.24.3, 8_5_0, 2024-01-15, 1.24.0rc1, 1.3.0-rc.2, 4.1.100.Final
_VERSION = (
    r"(?P<number>\d{1,9}(?:(?P<separator>[-._])\d{1,9}(?:(?P=separator)\d{1,9}){0,2})?)"
    rf"(?:(?P<before_word>[-._]?)(?P<word>{'|'.join(filter(None, _STAGES))})"
    r"(?:(?P<before_serial>[-._]?)(?P<serial>\d{1,9}))?)?"
)
# v, go, release/, curl-, engine/v, @scope/widget@. It has no version in it.
_PREFIX = r"(?P<prefix>|[a-z]{1,20}|[a-z@](?:(?!\d\.\d)[\w./@-]){0,80}?[-_/@.]v?)"
_TAG = re.compile(_PREFIX + _VERSION, re.I | re.A)
_RELEASE_WORD = re.compile(r"(?<![a-z\d])(?:v|r|ver|version|rel|releases?)(?![a-z\d])")


class Spelling(NamedTuple):
    """How the version in a tag is written."""

    digits: tuple[str, ...] = ()  # each part of the number, with its leading zeros
    separator: str = "."
    before_word: str = ""
    word: str = ""  # such as `rc`
    before_serial: str = ""
    serial: str = ""

    def __str__(self) -> str:
        number = self.separator.join(self.digits)
        return number + self.before_word + self.word + self.before_serial + self.serial


class Tag(NamedTuple):
    """A release tag. Tags sort as their versions do."""

    number: tuple[int, ...]  # padded with zeros
    stage: int
    serial: int  # the 2 of `rc2`
    name: str
    prefix: str
    commit: CommitId
    spelling: Spelling = Spelling()

    @property
    def final(self) -> bool:
        """Whether it is not a pre-release."""
        return self.stage >= FINAL

    @property
    def ships(self) -> bool:
        """False for a `.dev0` tag, which only tells the build what version comes next."""
        return self.stage > _STAGES["dev"]

    @property
    def version(self) -> str:
        """The plain, dotted version: `8.5.0` for `curl-8_5_0`, and `1.3.0-rc.2` for `v1.3.0-rc.2`."""
        if self.stage == FINAL:
            return ".".join(self.spelling.digits)
        return str(self.spelling._replace(separator=".")).replace("_", "-")

    @property
    def rank(self) -> tuple[tuple[int, ...], int, int]:
        """The version alone, which is the same for two spellings of it."""
        return self.number, self.stage, self.serial

    @property
    def parts(self) -> tuple[int, ...]:
        """The number without its padding."""
        return self.number[: len(self.spelling.digits)]

    @property
    def component(self) -> str:
        """What is released: `engine` for `engine/v1.2.0`. Empty for `v1.2.0` and `release-1.2.0`."""
        words = _RELEASE_WORD.sub("", self.prefix.lower())
        return "-".join(re.findall(r"[a-z\d]+", words))

    def is_in(self, line: tuple[int, ...]) -> bool:
        """Whether its number starts with that of a release line."""
        return self.number[: len(line)] == line


def parse_tag(name: str, commit: CommitId = NO_COMMIT, template: str = "") -> Tag | None:
    """The release tag of this name, or None if the name has no version.

    With a `template`, such as `engine/v{version}`, the name must fit it.
    """
    match = (_template_regex(template) if template else _TAG).fullmatch(name)
    if not match:
        return None
    separator = match["separator"] or "."
    digits = tuple(match["number"].split(separator))
    stage_texts = [match[group] or "" for group in ("before_word", "word", "before_serial", "serial")]
    spelling = Spelling(digits, separator, *stage_texts)
    if len(digits) == 1 and not template and not _is_version_alone(match["prefix"], spelling):
        return None
    number = [int(part) for part in digits]
    number += [0] * (_NUMBER_PARTS - len(number))
    stage = _STAGES[spelling.word.lower()]
    return Tag(tuple(number), stage, int(spelling.serial or 0), name, match["prefix"], commit, spelling)


def parse_version(version: str) -> Tag | None:
    """A version that a person typed, as a tag with no commit. Unlike a tag, it may be one bare number."""
    return parse_tag(version) or parse_tag(version, template="{version}")


def _is_version_alone(prefix: str, spelling: Spelling) -> bool:
    """Whether a single number is a version: `v255` and `REL_16_RC1` are, but `build-42` is not."""
    is_after_v = re.search(r"(?<![a-z])v$", prefix, re.I) is not None
    return is_after_v or (prefix.endswith(("-", "_")) and len(spelling.word) > 1)


@cache
def _template_regex(template: str) -> re.Pattern[str]:
    prefix, _, suffix = template.partition("{version}")
    return re.compile(rf"(?P<prefix>{re.escape(prefix)})(?i:{_VERSION}){re.escape(suffix)}", re.A)


def mention_of(version: str) -> re.Pattern[str]:
    """Finds a version in a text, and not a longer one or its pre-release."""
    return re.compile(
        rf"(?<!\d)(?<!\d\.){re.escape(version)}(?!\.?\d|[-.~_]?(?:a|b|rc|alpha|beta|pre|dev)\.?\d)"
    )
