"""The changed files and lines of a commit, parsed from `git diff-tree`."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backport.git.objects import MISSING_MODE, SUBMODULE_MODE
from backport.git.process import decode
from backport.model import BlobId, CommitId

RAW = ("-r", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
PATCH = ("-p", "-U0", "--no-ext-diff", "--no-textconv")

_COMMIT_LINE = re.compile(rb"\n([0-9a-f]{40,64})(?=\n)")
_HUNK_HEADER = re.compile(rb"\n@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@[^\n]*")
_ADDED_LINE = re.compile(rb"\n\+([^\n]*)")
_REMOVED_LINE = re.compile(rb"\n-([^\n]*)")


class FileChange(NamedTuple):
    """One changed file. A rename is a deletion and an addition. A missing side has an id of zeros."""

    path: str
    status: str  # A, D, M or T
    old_mode: str
    new_mode: str
    old: BlobId
    new: BlobId

    @property
    def blobs(self) -> list[BlobId]:
        """The ids of the sides that have content."""
        sides = ((self.old_mode, self.old), (self.new_mode, self.new))
        return [oid for mode, oid in sides if mode not in (MISSING_MODE, SUBMODULE_MODE)]


class Hunk(NamedTuple):
    """A run of changed lines. Starts count from 1. A side with no lines starts at the line before the gap."""

    old_start: int
    new_start: int
    removed: list[bytes]
    added: list[bytes]


@dataclass(frozen=True)
class FilePatch:
    """One file's diff, with no context. A binary file, or one that the clone lacks, has no lines."""

    change: FileChange
    text: bytes  # from the line end before the first hunk

    @cached_property
    def added(self) -> list[bytes]:
        return _ADDED_LINE.findall(self.text)

    @cached_property
    def removed(self) -> list[bytes]:
        return _REMOVED_LINE.findall(self.text)

    @cached_property
    def hunks(self) -> list[Hunk]:
        parts = _HUNK_HEADER.split(self.text)
        hunks = []
        for index in range(1, len(parts), 3):
            old_start, new_start, lines = parts[index : index + 3]
            removed = _REMOVED_LINE.findall(lines)
            added = _ADDED_LINE.findall(lines)
            hunks.append(Hunk(int(old_start), int(new_start), removed, added))
        return hunks


def split_by_commit(output: bytes) -> Iterator[tuple[CommitId, bytes]]:
    """Each commit in the output of `diff-tree --stdin` or `log`, with the text that follows it."""
    parts = _COMMIT_LINE.split(b"\n" + output)
    for index in range(1, len(parts), 2):
        yield CommitId(parts[index].decode()), parts[index + 1]


def parse_changes(output: bytes) -> list[FileChange]:
    """The files in output of the `RAW` format."""
    changes = []
    for line in output.split(b"\n"):
        if not line.startswith(b":"):
            continue
        fields, _, path = line.partition(b"\t")
        if path.startswith(b'"'):
            path = codecs.escape_decode(path[1:-1])[0]
        old_mode, new_mode, old, new, status = fields[1:].decode().split()
        changes.append(FileChange(decode(path), status, old_mode, new_mode, BlobId(old), BlobId(new)))
    return changes


def parse_patches(output: bytes) -> list[FilePatch]:
    """The files in one commit's output of the `RAW` and `PATCH` formats together."""
    raw, *sections = output.split(b"\ndiff --git ")
    texts = map(_from_first_hunk, sections)
    patches = []
    for change in parse_changes(raw):
        text = next(texts, b"")
        if change.status == "T":  # a change of type is printed as a deletion and an addition
            text += next(texts, b"")
        patches.append(FilePatch(change, text))
    return patches


def _from_first_hunk(section: bytes) -> bytes:
    start = section.find(b"\n@@ ")
    return section[start:] if start >= 0 else b""
