"""Reads changes as the lines that they add and remove, and says what applying one to a file would do.

A file's *delta* is the net count of each line. That needs no diff, and so it does not depend on how git
aligns the hunks of a larger commit. Where the place of the lines matters, `effect` asks git to merge.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import chain

from backport.git.diffs import FileChange
from backport.git.merge import merge_texts
from backport.git.objects import MAX_READ_AHEAD, MISSING_MODE, SUBMODULE_MODE, TREE_MODE
from backport.git.repository import Repository
from backport.history.landings import CommitRange
from backport.kinds import Role, is_product, role
from backport.model import BlobId, CommitId, Entry

Delta = dict[bytes, int]  # above zero for an added line, below zero for a removed one
Line = tuple[str, bytes]  # a path, and a line of that file
PathIndex = dict[str, list[CommitId]]  # the commits that change each path, oldest first

NEARLY_ALL = 0.8  # the share of its lines that stands for a whole change; a person may have adapted the rest
WHOLE_FILE = b""  # the one line of a change that only reorders lines, or sets line ends or the mode
_CACHED_FILES = 64  # counted versions; comparisons come back to few, and each takes several times its size
_NO_FILE = Entry(MISSING_MODE, BlobId(""))
_WORD_CHARACTER = re.compile(rb"[\w\x80-\xff]")


class Effect(Enum):
    """What applying a change would do."""

    EMPTY = auto()  # nothing, because it is there
    APPLIES = auto()
    CONFLICTS = auto()


def main_files(files: Iterable[FileChange]) -> list[FileChange]:
    """The files that make a change what it is: its product files, or else all but its release notes."""
    others = [file for file in files if role(file.path) is not Role.NOTE]
    return [file for file in others if is_product(file.path)] or others


def old_entry(file: FileChange) -> Entry:
    return _NO_FILE if file.old_mode == MISSING_MODE else Entry(file.old_mode, file.old)


def new_entry(file: FileChange) -> Entry:
    return _NO_FILE if file.new_mode == MISSING_MODE else Entry(file.new_mode, file.new)


def spanning(first: FileChange, last: FileChange) -> FileChange:
    """The change from before `first` to after `last`."""
    return last._replace(old_mode=first.old_mode, old=first.old)


def same_sign(one: int, other: int) -> bool:
    """Whether two line counts both add, or both remove."""
    return one * other > 0


class Diffs:
    """Reads what commits change against their first parent, and remembers it."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._files: dict[CommitId, dict[str, FileChange]] = {}
        self._main_files: dict[CommitId, list[FileChange]] = {}
        self._indexes: dict[tuple[CommitId, CommitId], PathIndex] = {}
        self._deltas: dict[tuple[BlobId, BlobId], Delta] = {}
        self._effects: dict[tuple[FileChange, Entry], Effect] = {}
        self._unmade: dict[tuple[FileChange, Entry], list[bytes]] = {}
        self._text = lru_cache(_CACHED_FILES)(self._read_text)
        self.count = lru_cache(_CACHED_FILES)(self._count_lines)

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

    def main_files(self, sha: CommitId) -> list[FileChange]:
        if sha not in self._main_files:
            self._main_files[sha] = main_files(self.files(sha).values())
        return self._main_files[sha]

    def net_files(self, shas: Sequence[CommitId]) -> list[FileChange]:
        """What consecutive commits do together to each file. `shas` are oldest first."""
        self.load(shas)
        files: dict[str, FileChange] = {}
        for sha in shas:
            for path, file in self._files[sha].items():
                files[path] = spanning(files.get(path, file), file)
        return [file for file in files.values() if old_entry(file) != new_entry(file)]

    def index_of(self, commits: CommitRange) -> PathIndex:
        """The ordinary commits of a range, under each path that they change."""
        key = commits.tip, commits.base
        if key not in self._indexes:
            self.load(commits.ordinary_commits)
            index = self._indexes[key] = {}
            for sha in commits.ordinary_commits:
                for path in self._files[sha]:
                    index.setdefault(path, []).append(sha)
        return self._indexes[key]

    def entry(self, sha: CommitId, path: str) -> Entry:
        """What a commit has at a path. If that is no file, the entry has the mode of a missing one."""
        entry = self.repo.objects.entry(self.repo.tree_of(sha), path)
        return entry if entry and entry.mode != TREE_MODE else _NO_FILE

    # Lines

    def delta(self, file: FileChange) -> Delta:
        """The lines that a file gains and loses. Blank lines and bare punctuation are left out."""
        key = file.old, file.new
        if key not in self._deltas and key[::-1] in self._deltas:
            self._deltas[key] = {line: -count for line, count in self._deltas[key[::-1]].items()}
        elif key not in self._deltas:
            old, new = _without_common_ends(self._text(old_entry(file)), self._text(new_entry(file)))
            before, after = Counter(old), Counter(new)
            changed = {line for line, _ in before.items() ^ after.items() if _WORD_CHARACTER.search(line)}
            self._deltas[key] = {line: after[line] - before[line] for line in changed}
        return self._deltas[key]

    def load_deltas(self, files: Iterable[FileChange]) -> None:
        """Work out many deltas at once. Git unpacks the next blobs while the lines are counted."""
        unread = sorted({file for file in files if (file.old, file.new) not in self._deltas})
        self.prefetch(unread)
        step = MAX_READ_AHEAD // 2
        for start in range(0, len(unread), step):
            batch = unread[start : start + step]
            blobs = list(dict.fromkeys(chain.from_iterable(file.blobs for file in batch)))
            self.repo.objects.read_ahead(blobs)
            for file in batch:
                self.delta(file)

    def prefetch(self, files: Iterable[FileChange]) -> None:
        """In a partial clone, fetch the blobs of these files at once."""
        if self.repo.prefetch:
            self.repo.prefetch(chain.from_iterable(file.blobs for file in files))

    def lines(self, files: Iterable[FileChange]) -> dict[Line, int]:
        """The deltas of several files, as one."""
        return {(file.path, line): count for file in files for line, count in self.delta(file).items()}

    def texts(self, files: Iterable[FileChange]) -> set[tuple[bytes, bool]]:
        """The changed lines, whatever their file or indentation: each stripped, and whether it is added."""
        return {(line.strip(), count > 0) for (_, line), count in self.lines(files).items()}

    def size(self, files: Iterable[FileChange]) -> int:
        return sum(len(self.delta(file)) or 1 for file in files)

    # A change, and another version of its file

    def unmade(self, file: FileChange, current: Entry) -> Collection[bytes]:
        """The lines of a change that the version `current` has yet to add or remove."""
        if current == new_entry(file):
            return ()
        delta = self.delta(file)
        if not delta:
            return [WHOLE_FILE] if self.effect(file, current) is Effect.APPLIES else ()
        if current == old_entry(file):
            return delta.keys()
        if (file, current) not in self._unmade:
            wanted = self.count(new_entry(file))
            has = self.count(current)
            unmade = [line for line, count in delta.items() if same_sign(wanted[line] - has[line], count)]
            self._unmade[file, current] = unmade
        return self._unmade[file, current]

    def effect(self, file: FileChange, current: Entry) -> Effect:
        """What git's merge of a change into the version `current` would do."""
        if (file, current) not in self._effects:
            self._effects[file, current] = self._merge(old_entry(file), current, new_entry(file))
        return self._effects[file, current]

    def effect_on(self, files: Iterable[FileChange], sha: CommitId) -> Effect:
        """The same for a whole change and a commit. Unlike a pick, it does not follow renamed files."""
        result = Effect.EMPTY
        for file in files:
            effect = self.effect(file, self.entry(sha, file.path))
            if effect is Effect.CONFLICTS:
                return effect
            if effect is Effect.APPLIES:
                result = effect
        return result

    def _merge(self, old: Entry, current: Entry, new: Entry) -> Effect:
        if current == new:
            return Effect.EMPTY
        if current == old:
            return Effect.APPLIES
        if {old.mode, current.mode, new.mode} & {MISSING_MODE, SUBMODULE_MODE}:
            return Effect.CONFLICTS
        base, ours, theirs = (self.repo.objects.read_text(each.oid) for each in (old, current, new))
        if base is None or ours is None or theirs is None:
            return Effect.CONFLICTS
        merged = merge_texts(self.repo, base, ours, theirs)
        if not merged or not merged.clean:
            return Effect.CONFLICTS
        sets_mode = new.mode not in (old.mode, current.mode)
        return Effect.APPLIES if merged.text != ours or sets_mode else Effect.EMPTY

    def _count_lines(self, entry: Entry) -> Counter[bytes]:
        """How often a version of a file has each line."""
        return Counter(self._text(entry).splitlines())

    def _read_text(self, entry: Entry) -> bytes:
        """A binary or huge file, a submodule or a blob that the clone lacks counts as one line: its id."""
        if entry.mode == MISSING_MODE:
            return b""
        text = None if entry.mode == SUBMODULE_MODE else self.repo.objects.read_text(entry.oid)
        return text or entry.oid.encode()


def _without_common_ends(old: bytes, new: bytes) -> tuple[list[bytes], list[bytes]]:
    """The lines of two texts, without those at the start and end that both have."""
    head = old.rfind(b"\n", 0, _common_length(old, new)) + 1
    old, new = old[head:], new[head:]
    line_end = old.find(b"\n", len(old) - _common_length(old[::-1], new[::-1]))
    tail = len(old) - line_end - 1 if line_end >= 0 else 0
    return old[: len(old) - tail].splitlines(), new[: len(new) - tail].splitlines()


def _common_length(one: bytes, other: bytes) -> int:
    """The length of the start that two texts share. Comparing halves is far faster than a loop in Python."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
