"""Reads the files and lines that commits change.

A file's change is the net count of each line that it adds or removes. That needs no diff, and so it does
not depend on how git aligns the hunks of a larger commit.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, product
from posixpath import basename
from typing import TypeVar

from backport.git import FileChange, Hunk, Repository, search
from backport.git.merge import merge_texts
from backport.git.objects import MAX_READ_AHEAD, MISSING_MODE
from backport.history.commit_range import CommitRange
from backport.history.diffs.line_counts import net_counts, search_counts
from backport.history.diffs.texts import TextReader
from backport.model import BlobId, CommitId, Entry, ObjectId

T = TypeVar("T")
LineCounts = dict[bytes, int]  # above zero for an added line, below zero for a removed one
NamedLine = tuple[str, bytes]  # a file's name or path, and a line of it
PathIndex = dict[str, list[CommitId]]  # the commits that change each path

_WORD_CHARACTER = re.compile(rb"[\w\x80-\xff]")
_FILES_READ_AHEAD = MAX_READ_AHEAD // 2  # each has an old and a new blob
_NO_FILE = Entry(MISSING_MODE, BlobId(""))
_CACHED_FILES = 512
_CACHED_COMMITS = 64
_MAX_LINES_SEARCHED = 12  # for more, counting all the lines of a file is faster


class DiffReader:
    """Reads what commits change against their first parent, and remembers it."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._files: dict[CommitId, dict[str, FileChange]] = {}
        self._deltas: dict[tuple[BlobId, BlobId], LineCounts] = {}
        self._hunks: dict[tuple[CommitId, CommitId, str], list[Hunk]] = {}
        self._merges: dict[tuple[BlobId, ObjectId, BlobId], bool | None] = {}
        self._indexes: dict[tuple[CommitId, CommitId], PathIndex] = {}
        self._texts = TextReader(repo.objects)
        self._count_lines = lru_cache(maxsize=_CACHED_FILES)(self._read_and_count_lines)
        self._changed_text = lru_cache(maxsize=_CACHED_COMMITS)(self._read_changed_text)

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

    def touching(self, shas: Sequence[CommitId], paths: Collection[str]) -> list[CommitId]:
        """Those of these commits that change any of these paths."""
        self.load(shas)
        return [sha for sha in shas if not self._files[sha].keys().isdisjoint(paths)]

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
            self.load_deltas([file])
        return self._deltas[key]

    def load_deltas(self, files: Iterable[FileChange]) -> None:
        """Work out the `delta` of these files. Git unpacks the next blobs while the lines are counted."""
        unread = [file for file in files if (file.old, file.new) not in self._deltas]
        for start in range(0, len(unread), _FILES_READ_AHEAD):
            batch = unread[start : start + _FILES_READ_AHEAD]
            self._texts.read_ahead(chain.from_iterable(file.blobs for file in batch))
            for file in batch:
                if (file.old, file.new) not in self._deltas:
                    self._deltas[file.old, file.new] = self._read_delta(file)

    def changed_lines(self, *shas: CommitId) -> set[NamedLine]:
        """Each line that these commits add or remove, with its file's base name."""
        lines: set[NamedLine] = set()
        for sha in shas:
            self.load_deltas(self.files(sha).values())
            for path, file in self.files(sha).items():
                lines.update(product([basename(path)], self.delta(file)))
        return lines

    def changed_text(self, sha: CommitId) -> frozenset[tuple[bytes, bool]]:
        """The lines that a commit changes in any file: each stripped, and whether it is added."""
        return self._changed_text(sha)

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

    def merge_changes_nothing(self, file: FileChange, current: ObjectId) -> bool | None:
        """Whether applying a file's change to the blob `current` gives that blob. None on a conflict."""
        sides = file.old, current, file.new
        if sides not in self._merges:
            self._merges[sides] = self._try_merge(sides)
        return self._merges[sides]

    def lines_after(self, file: FileChange) -> Counter[bytes]:
        """How often each line occurs in the new version of a changed file."""
        return self._count_lines(file.new_mode, file.new)

    def lines_at(self, sha: CommitId, path: str) -> Counter[bytes]:
        """How often each line occurs in a file of a commit's tree."""
        return self._count_lines(*self._entry(sha, path))

    def count_after(self, file: FileChange, lines: Collection[bytes]) -> dict[bytes, int]:
        """Like `lines_after`, for these lines of a `delta` only."""
        return self._count(file.new_mode, file.new, lines)

    def count_at(self, sha: CommitId, path: str, lines: Collection[bytes]) -> dict[bytes, int]:
        """Like `lines_at`, for these lines of a `delta` only."""
        return self._count(*self._entry(sha, path), lines)

    def unmade(self, file: FileChange, lines: LineCounts, sha: CommitId, path: str) -> LineCounts:
        """Those `lines` of a file's `delta` that a commit's file at `path` still has to add or remove."""
        entry = self._entry(sha, path)
        if entry.oid == file.new:
            return {}
        if entry.oid == file.old or entry.mode == file.old_mode == MISSING_MODE:
            return lines
        wanted = self.count_after(file, lines)
        current = self._count(entry.mode, entry.oid, lines)
        return {
            line: count for line, count in lines.items() if same_sign(wanted[line] - current[line], count)
        }

    def _entry(self, sha: CommitId, path: str) -> Entry:
        return self.repo.objects.entry(self.repo.tree_of(sha), path) or _NO_FILE

    def _count(self, mode: str, oid: ObjectId, lines: Collection[bytes]) -> dict[bytes, int]:
        if not lines:
            return {}
        if len(lines) <= _MAX_LINES_SEARCHED:
            return search_counts(self._texts.read(mode, oid), lines)
        counts = self._count_lines(mode, oid)
        return {line: counts.get(line, 0) for line in lines}

    def _try_merge(self, sides: Sequence[ObjectId]) -> bool | None:
        self.repo.objects.read_ahead(sides)
        old, current, new = map(self.repo.objects.read, sides)
        if old is None or current is None or new is None:
            return None
        merged = merge_texts(self.repo, old, current, new)
        if not merged or not merged.clean:
            return None
        return merged.text == current

    def _read_delta(self, file: FileChange) -> LineCounts:
        old = self._texts.read(file.old_mode, file.old)
        new = self._texts.read(file.new_mode, file.new)
        counts = net_counts(old, new)
        return {line: counts[line] for line in filter(_WORD_CHARACTER.search, counts)}

    def _read_changed_text(self, sha: CommitId) -> frozenset[tuple[bytes, bool]]:
        self.load_deltas(self.files(sha).values())
        changed = []
        for file in self.files(sha).values():
            changed += [(line.strip(), count > 0) for line, count in self.delta(file).items()]
        return frozenset(changed)

    def _read_and_count_lines(self, mode: str, oid: ObjectId) -> Counter[bytes]:
        return Counter(self._texts.read(mode, oid).splitlines())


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
