"""A version, and the ways in which files spell it or a part of it."""

import re
from collections.abc import Callable
from typing import NamedTuple

_VERSION = re.compile(r"(\d{1,9}(?:\.\d{1,9}){0,3})((?:[-+._~]?[A-Za-z][A-Za-z0-9.+-]*|[-+]\d+)?)")
_SUFFIX = r"(?:[-+._~]?[A-Za-z][\w.+-]*?|-\d+)??"  # such as `+dev`, `.dev0` or `-SNAPSHOT`
_NAMED_VERSION = r"version\D{0,25}"


class Version(NamedTuple):
    """A version such as `1.24.2` or `1.25.0-rc.1`."""

    digits: str  # `1.25.0`, with any leading zeros, as in `2026.01.3`
    suffix: str = ""  # `-rc.1`

    @classmethod
    def parse(cls, text: str) -> "Version | None":
        match = _VERSION.fullmatch(text)
        return cls(match[1], match[2]) if match else None

    def __str__(self) -> str:
        return self.digits + self.suffix

    @property
    def numbers(self) -> tuple[int, ...]:
        """Always four, padded with zeros."""
        written = [int(part) for part in self.digits.split(".")]
        return (*written, 0, 0, 0)[:4]

    @property
    def is_plain(self) -> bool:
        """Whether major, minor and patch say everything."""
        return not self.suffix and not self.numbers[3]

    @property
    def next_patch(self) -> "Version":
        major, minor = [*self.digits.split("."), "0"][:2]
        return Version(f"{major}.{minor}.{self.numbers[2] + 1}")


class Spelling(NamedTuple):
    """One way to write a version."""

    write: Callable[[Version], str]
    shape: str  # a regex for any version that is written this way
    context: str = ""  # a regex for the text before it, where the value alone proves nothing
    is_part: bool = False  # it is one number, and the others are on nearby lines


def _formatted(template: str, shape: str, context: str = "") -> Spelling:
    """A spelling from a format string, whose arguments are the four numbers and the suffix."""
    return Spelling(lambda version: template.format(*version.numbers, suffix=version.suffix), shape, context)


def _part(index: int, names: str) -> Spelling:
    context = rf"(?:{names})\D{{0,25}}"
    return Spelling(lambda version: str(version.numbers[index]), r"\d+", context, is_part=True)


def _packed(base: int) -> Spelling:
    """One number with no leading zeros, as `810` is for 0.8.10."""

    def write(version: Version) -> str:
        major, minor, patch, _ = version.numbers
        return str((major * base + minor) * base + patch)

    return Spelling(write, r"\d+", _NAMED_VERSION)


def _with_fourth_in_patch(version: Version) -> str:
    """`8.0.201` for `8.0.2.1`, for a registry that takes only three numbers."""
    major, minor, patch, fourth = version.numbers
    return f"{major}.{minor}.{patch * 100 + fourth}{version.suffix}"


_DOTTED = rf"\d+(?:\.\d+){{1,3}}{_SUFFIX}"
FULL = Spelling(str, _DOTTED)
SHORT = _formatted("{0}.{1}", r"\d+\.\d+", _NAMED_VERSION)
MAJOR = _part(0, "major")
MINOR = _part(1, "minor")
PATCH = _part(2, "patch|micro|tiny|revision|bugfix|sublevel")

# Where two give the same text, the first wins.
SPELLINGS = (
    FULL,
    _formatted("0.{0}{1:02}.{2}{suffix}", _DOTTED),  # a library that must stay below version 1
    _formatted("{0}.{1}.{2}.{3}", _DOTTED),
    _formatted("{0}.{1}.{2}", _DOTTED),
    Spelling(_with_fourth_in_patch, _DOTTED),
    _formatted("{0}_{1}_{2}", r"\d+_\d+_\d+"),
    _formatted("{0}, {1}, {2}", r"\d+, \d+, \d+"),
    _formatted("{0},{1},{2}", r"\d+,\d+,\d+"),
    _formatted("0x{0:02x}{1:02x}{2:02x}", r"0x[0-9a-fA-F]{6}", _NAMED_VERSION),
    _formatted("0x{0:02X}{1:02X}{2:02X}", r"0x[0-9a-fA-F]{6}", _NAMED_VERSION),
    _formatted("{0}{1:03}{2:03}", r"\d+", _NAMED_VERSION),
    _formatted("{0}{1:02}{2:02}", r"\d+", _NAMED_VERSION),
    SHORT,
    MAJOR,
    MINOR,
    PATCH,
    _part(3, "tweak|fourth|hotfix|pre"),
    _packed(100),
    _packed(1000),
)
