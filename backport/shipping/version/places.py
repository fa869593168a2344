"""A line that states the version, and how to write another version into it."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from backport.errors import UsageError
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.model import CommitId, Entry, TreeId
from backport.shipping.version.spellings import FULL, SPELLINGS, Spelling, Version
from backport.text.files import BOM, MAX_BYTES, TextFile

# The start of a line such as `PRE = nil`, `#define LIB_SUFFIX ""` or `ISRELEASED = True`.
STAGE_KEY = re.compile(
    r"(?:\W*[a-z]+\s+){0,3}?\W*\w*?(?:(?<![a-z])pre|prerelease|suffix|stage|extra(?:version)?|released?)\b"
    r"(?=\s*[:=]|\s+[\"'\d])",
    re.I,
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
