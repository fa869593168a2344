"""Parses what `git diff-tree` prints."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backport.git.process import decode

RAW = ("-r", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
PATCH = ("-p", "-U0", "--no-ext-diff", "--no-textconv")

_COMMIT = re.compile(rb"\n([0-9a-f]{40,64})(?=\n)")
_HUNK = re.compile(rb"\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,\d+)? @@[^\n]*")
_ADDED = re.compile(rb"\n\+([^\n]*)")
_REMOVED = re.compile(rb"\n-([^\n]*)")


class FileChange(NamedTuple):
    """A rename is a deletion and an addition. A missing side has an id of zeros."""

    path: str
    status: str  # A, D, M or T
    old_mode: str
    new_mode: str
    old: str
    new: str

    @property
    def blobs(self) -> list[str]:
        sides = ((self.old_mode, self.old), (self.new_mode, self.new))
        return [oid for mode, oid in sides if mode not in ("000000", "160000")]


class Hunk(NamedTuple):
    """Starts count from 1. A side with no lines starts at the line before the gap."""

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
        return _ADDED.findall(self.text)

    @cached_property
    def removed(self) -> list[bytes]:
        return _REMOVED.findall(self.text)

    @cached_property
    def hunks(self) -> list[Hunk]:
        parts = _HUNK.split(self.text)
        return [
            Hunk(int(old), int(new), _REMOVED.findall(lines), _ADDED.findall(lines))
            for old, new, lines in zip(parts[1::4], parts[3::4], parts[4::4], strict=True)
        ]


def by_commit(output: bytes) -> Iterator[tuple[str, bytes]]:
    parts = _COMMIT.split(b"\n" + output)
    return zip(map(decode, parts[1::2]), parts[2::2], strict=True)


def parse_changes(output: bytes) -> list[FileChange]:
    changes = []
    for line in output.split(b"\n"):
        if line.startswith(b":"):
            facts, _, path = line.partition(b"\t")
            if path.startswith(b'"'):
                path = codecs.escape_decode(path[1:-1])[0]
            old_mode, new_mode, old, new, status = facts[1:].decode().split()
            changes.append(FileChange(decode(path), status, old_mode, new_mode, old, new))
    return changes


def parse_patches(output: bytes) -> list[FilePatch]:
    raw, *sections = output.split(b"\ndiff --git ")
    texts = (section[at:] if (at := section.find(b"\n@@ ")) >= 0 else b"" for section in sections)
    # A change of type is printed as a deletion and an addition.
    return [
        FilePatch(change, next(texts, b"") + (next(texts, b"") if change.status == "T" else b""))
        for change in parse_changes(raw)
    ]
