"""A version, the ways in which a line spells it, and how to write another version into that line."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from backport.errors import UsageError
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.model import CommitId, Entry, TreeId
from backport.text.files import BOM, MAX_BYTES, TextFile

# The start of a line such as `PRE = nil`, `#define LIB_SUFFIX ""` or `ISRELEASED = True`.
STAGE_KEY = re.compile(
    r"(?:\W*[a-z]+\s+){0,3}?\W*\w*?(?:(?<![a-z])pre|prerelease|suffix|stage|extra(?:version)?|released?)\b"
    r"(?=\s*[:=]|\s+[\"'\d])",
    re.I,
)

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


class Slot(NamedTuple):
    """Where a line has a version, or a part of one."""

    start: int
    end: int
    spelling: Spelling


class Template(NamedTuple):
    """A line with its versions taken out. A spelling stands between each two `texts`.

    One with no spellings is a line that is the same in every release, such as `SUFFIX = ""`.
    """

    texts: tuple[str, ...]
    spellings: tuple[Spelling, ...] = ()

    @classmethod
    def around(cls, line: str, slots: Iterable[Slot]) -> "Template":
        texts = []
        spellings = []
        position = 0
        for slot in sorted(slots, key=lambda slot: slot.start):
            texts.append(line[position : slot.start])
            spellings.append(slot.spelling)
            position = slot.end
        return cls((*texts, line[position:]), tuple(spellings))

    @classmethod
    def of(cls, line: str, version: Version) -> "Template":
        """The template of a line that states this version."""
        slots: list[Slot] = []
        for spelling in SPELLINGS:
            text = spelling.write(version)
            if text not in line:
                continue
            whole_token = rf"(?<!\d)(?<!\d\.)({re.escape(text)})(?!\.?\d)"
            for match in re.finditer(spelling.context + whole_token, line, re.I):
                start, end = match.span(1)
                if all(end <= slot.start or slot.end <= start for slot in slots):
                    slots.append(Slot(start, end, spelling))
        return cls.around(line, slots)

    @property
    def has_part(self) -> bool:
        return any(spelling.is_part for spelling in self.spellings)

    def fill(self, version: Version) -> str:
        line = self.texts[0]
        for spelling, text in zip(self.spellings, self.texts[1:], strict=True):
            line += spelling.write(version) + text
        return line

    def read(self, line: str) -> tuple[str, ...] | None:
        """The versions in a line, or None if it does not fit."""
        match = self._match(line, re.escape)
        return match.groups() if match else None

    def fits(self, line: str) -> bool:
        """Whether a line is this one, for any version."""
        if self.spellings:
            return self.refitted(line) is not None
        key = STAGE_KEY.match(self.texts[0])
        return key is not None and line.startswith(key[0])

    def refitted(self, line: str) -> "Template | None":
        """The template of a line like this one, in which other numbers may differ, such as a date."""
        match = self._match(line, re.escape)
        if not match and self.spellings == (FULL,):
            match = self._match(line, lambda text: r"\d+".join(map(re.escape, re.split(r"\d+", text))))
        if not match:
            return None
        return self.around(line, [Slot(*match.span(n), each) for n, each in enumerate(self.spellings, 1)])

    def _match(self, line: str, as_regex: Callable[[str], str]) -> re.Match[str] | None:
        regex = as_regex(self.texts[0])
        for spelling, text in zip(self.spellings, self.texts[1:], strict=True):
            regex += f"({spelling.shape}){as_regex(text)}"
        return re.fullmatch(regex, line)


class Place(NamedTuple):
    """A line of a file that states the version."""

    path: str
    number: int  # of the line, from 1
    line: str  # as it stands, without its line end
    template: Template


class VersionEdit(NamedTuple):
    """A line that gets another version."""

    path: str
    line: int
    old: str
    new: str


def as_line(data: bytes) -> str:
    """A line of a patch, as `read_lines` gives it."""
    return data.decode(errors="surrogateescape").removeprefix(BOM).removesuffix("\r")


def read_lines(repo: Repository, tree: TreeId, path: str) -> list[str]:
    """The lines of a file. A missing or binary file has none."""
    return _lines_of(repo.objects.file(tree, path))


def _lines_of(data: bytes | None) -> list[str]:
    try:
        text = TextFile.decode(data or b"", "").text
    except UsageError:
        return []
    return [line.removesuffix("\r") for line in text.split("\n")] if text else []


@lru_cache(maxsize=3)  # version lines and records are learned from the same diff, which may be large
def text_patches(
    repo: Repository, old: CommitId | TreeId, new: CommitId | TreeId, paths: frozenset[str] = frozenset()
) -> list[FilePatch]:
    """The patch of each file that differs, or of these files only. To git, a UTF-16 file has no lines."""
    patches = []
    for patch in repo.patches_between(old, new, paths):
        if not patch.hunks and len(patch.change.blobs) == 2:
            before, after = (_lines_of(repo.objects.read(blob, MAX_BYTES)) for blob in patch.change.blobs)
            diff = list(difflib.unified_diff(before, after, n=0, lineterm=""))
            hunks = "\n".join(["", *diff[2:], ""])  # without the two file names
            patch = FilePatch(patch.change, hunks.encode(errors="replace"))
        patches.append(patch)
    return patches


def edits_for(places: Iterable[Place], version: Version) -> list[VersionEdit]:
    """What must change so that each place states this version."""
    edits = []
    for place in places:
        if not place.template.spellings and not version.is_plain:
            continue  # it says that the version is a final one
        new = place.template.fill(version)
        if new != place.line:
            edits.append(VersionEdit(place.path, place.number, place.line, new))
    return edits


def apply_edits(repo: Repository, tree: TreeId, edits: Sequence[VersionEdit]) -> TreeId:
    """The tree with these lines replaced. Line ends, encodings and file modes stay."""
    for path in dict.fromkeys(edit.path for edit in edits):
        file = TextFile.decode(repo.objects.file(tree, path) or b"", path)
        lines = file.text.split("\n")
        for edit in edits:
            if edit.path == path:
                line_end = "\r" if lines[edit.line - 1].endswith("\r") else ""
                lines[edit.line - 1] = edit.new + line_end
        tree = with_file(repo, tree, path, file.encode("\n".join(lines)))
    return tree


def with_file(repo: Repository, tree: TreeId, path: str, data: bytes) -> TreeId:
    """The tree with a file's content replaced, or with a new file."""
    old = repo.objects.entry(tree, path)
    entry = Entry(old.mode if old else "100644", repo.objects.write_blob(data))
    return repo.objects.edit_tree(tree, {path: entry})
