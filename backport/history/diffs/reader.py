"""Reads the files and lines that commits change.

A file's change is the net count of each line that it adds or removes. That needs no diff, and so it does
not depend on how git aligns the hunks of a larger commit.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from posixpath import basename
from typing import TypeVar

from backport.git import FileChange, Hunk, Repository, search
from backport.git.objects import MISSING_MODE, SUBMODULE_MODE
from backport.history.commit_range import CommitRange
from backport.history.diffs.line_counts import net_counts
from backport.model import BlobId, CommitId, ObjectId

T = TypeVar("T")
LineCounts = dict[bytes, int]  # above zero for an added line, below zero for a removed one
NamedLine = tuple[str, bytes]  # a file's name or path, and a line of it
PathIndex = dict[str, list[CommitId]]  # the commits that change each path

_WORD_CHARACTER = re.compile(rb"[\w\x80-\xff]")
_BINARY_TEST_LENGTH = 8000  # as in git, a NUL among this many bytes makes a file binary
_MAX_BYTES = 16 << 20  # counting the lines of a file takes several times its size in memory
_CACHED_FILES = 512
_CACHED_COMMITS = 64


class DiffReader:
    """Reads what commits change against their first parent, and remembers it."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._files: dict[CommitId, dict[str, FileChange]] = {}
        self._deltas: dict[tuple[BlobId, BlobId], LineCounts] = {}
        self._hunks: dict[tuple[CommitId, CommitId, str], list[Hunk]] = {}
        self._indexes: dict[tuple[CommitId, CommitId], PathIndex] = {}
        self._text = lru_cache(maxsize=_CACHED_FILES)(self._read_text)
        self._count_lines = lru_cache(maxsize=_CACHED_FILES)(self._read_and_count_lines)
        self._added_text = lru_cache(maxsize=_CACHED_COMMITS)(self._read_added_text)

    # Files

    def load(self, shas: Iterable[CommitId]) -> None:
        """Learn which files these commits change, in one git process."""
        unread = [sha for sha in shas if sha not in self._files]
        for sha, changes in self.repo.changes(unread).items():
            self._files[sha] = {change.path: change for change in changes}

    def files(self, sha: CommitId) -> dict[str, FileChange]:
        """The files that a commit changes, by path."""
        if sha not in self._files:
            self.load([sha])
        return self._files[sha]

    def index_by_path(self, shas: Sequence[CommitId]) -> PathIndex:
        """These commits, under each path that they change."""
        self.load(shas)
        index: PathIndex = {}
        for sha in shas:
            for path in self._files[sha]:
                index.setdefault(path, []).append(sha)
        return index

    def index_of(self, commits: CommitRange) -> PathIndex:
        """The ordinary commits of a range, oldest first, under each path that they change."""
        key = commits.tip, commits.base
        if key not in self._indexes:
            self._indexes[key] = self.index_by_path(commits.ordinary_commits)
        return self._indexes[key]

    def sharing_half(self, sha: CommitId, index: Mapping[str, list[CommitId]]) -> list[CommitId]:
        """The commits of an index that change at least half of the files that `sha` changes."""
        paths = self.files(sha)
        shared: Counter[CommitId] = Counter()
        for path in paths:
            shared.update(index.get(path, ()))
        return [other for other, count in shared.items() if 2 * count >= len(paths)]

    def prefetch(self, pairs: Iterable[tuple[CommitId, CommitId]]) -> None:
        """In a partial clone, fetch at once the blobs needed to look for each first commit in the second."""
        if not self.repo.prefetch:
            return
        blobs: set[BlobId] = set()
        for change, other in pairs:
            other_files = self.files(other)
            for path, file in self.files(change).items():
                blobs.update(file.blobs)
                if path in other_files:
                    blobs.update(other_files[path].blobs)
        self.repo.prefetch(blobs)

    # Lines

    def delta(self, file: FileChange) -> LineCounts:
        """The lines that a file gains and loses. Blank lines and bare punctuation are left out."""
        key = file.old, file.new
        if key not in self._deltas:
            counts = net_counts(self._text(file.old_mode, file.old), self._text(file.new_mode, file.new))
            self._deltas[key] = {line: count for line, count in counts.items() if has_word(line)}
        return self._deltas[key]

    def changed_lines(self, *shas: CommitId) -> set[NamedLine]:
        """Each line that these commits add or remove, with its file's base name."""
        lines: set[NamedLine] = set()
        for sha in shas:
            for path, file in self.files(sha).items():
                name = basename(path)
                lines.update((name, line) for line in self.delta(file))
        return lines

    def added_text(self, sha: CommitId) -> frozenset[bytes]:
        """The lines that a commit adds to any file, without their indentation."""
        return self._added_text(sha)

    def net_lines(self, shas: Iterable[CommitId]) -> dict[NamedLine, int]:
        """The lines that these commits add and remove together, with their paths."""
        counts: Counter[NamedLine] = Counter()
        for sha in shas:
            for path, file in self.files(sha).items():
                for line, count in self.delta(file).items():
                    counts[path, line] += count
        return {line: count for line, count in counts.items() if count}

    def hunks(self, old: CommitId, new: CommitId, path: str) -> list[Hunk]:
        """Git's own diff of one file between two commits, for when the place of the lines matters."""
        if (old, new, path) not in self._hunks:
            self._hunks[old, new, path] = search.file_hunks(self.repo, old, new, path)
        return self._hunks[old, new, path]

    def lines_after(self, file: FileChange) -> Counter[bytes]:
        """How often each line occurs in the new version of a changed file."""
        return self._count_lines(file.new_mode, file.new)

    def lines_at(self, sha: CommitId, path: str) -> Counter[bytes]:
        """How often each line occurs in a file of a commit's tree."""
        entry = self.repo.objects.entry(self.repo.tree_of(sha), path)
        if not entry:
            return Counter()
        return self._count_lines(entry.mode, entry.oid)

    def unmade(self, file: FileChange, lines: LineCounts, current: Counter[bytes]) -> LineCounts:
        """Those of a file's changed `lines` that its `current` version still has to add or remove."""
        wanted = self.lines_after(file)
        return {
            line: count for line, count in lines.items() if same_sign(wanted[line] - current[line], count)
        }

    def _read_added_text(self, sha: CommitId) -> frozenset[bytes]:
        added: set[bytes] = set()
        for file in self.files(sha).values():
            added.update(line.strip() for line, count in self.delta(file).items() if count > 0)
        return frozenset(added)

    def _read_and_count_lines(self, mode: str, oid: ObjectId) -> Counter[bytes]:
        return Counter(self._text(mode, oid).splitlines())

    def _read_text(self, mode: str, oid: ObjectId) -> bytes:
        """A binary or huge file, a submodule or a blob that the clone lacks counts as one line: its id."""
        if mode == MISSING_MODE:
            return b""
        data = None if mode == SUBMODULE_MODE else self.repo.objects.read(oid, _MAX_BYTES)
        if not data or b"\0" in data[:_BINARY_TEST_LENGTH]:
            return oid.encode()
        return data


def has_word(line: bytes) -> bool:
    """False for a blank line and for bare punctuation."""
    return bool(_WORD_CHARACTER.search(line))


def same_sign(one: int, other: int) -> bool:
    """Whether two line counts both add, or both remove."""
    return one * other > 0


def sample(items: list[T], limit: int) -> list[T]:
    """At most `limit` items, evenly spaced."""
    step = max(1, (len(items) - 1) // limit + 1)
    return items[::step]
