"""How much of one commit's change another commit makes.

A change is the net count of each line that it adds to a file or takes from it. That needs no diff, and so
does not depend on how git happens to align the hunks of a larger commit.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from posixpath import basename
from typing import TypeVar

from backport.git import FileChange, Repository
from backport.git.merge import merge_texts
from backport.model import Entry

T = TypeVar("T")
Lines = dict[bytes, int]  # above zero: added; below: removed

_WORD = re.compile(rb"[\w\x80-\xff]")
_SAME_FILE = 5  # the weight, in lines, of a file that both commits changed to the very same bytes
_MOST_MOVED = 100  # files in a commit, beyond which no renamed counterparts are looked for


@dataclass
class Overlap:
    """A change's lines, as another commit treats them. Lines that needed no change there count nowhere."""

    added: int = 0  # the other commit adds them too
    removed: int = 0
    missing: dict[str, Lines] = field(default_factory=dict)  # by path; it neither makes nor has them
    overwritten: int = 0  # missing only because a later change in the same commit undid them

    @property
    def found(self) -> int:
        return self.added + self.removed

    @property
    def lacking(self) -> int:
        return sum(map(len, self.missing.values()))

    @property
    def share(self) -> float:
        """Of the added lines, if there are any: two different changes to one line remove the same line."""
        absent = sum(count > 0 for lines in self.missing.values() for count in lines.values())
        if self.added or absent:
            return (self.added + self.overwritten) / (self.added + self.overwritten + absent)
        return self.removed / (self.removed + self.lacking) if self.lacking else 1.0


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, oid)


def _sample(items: list[T], most: int) -> list[T]:
    return items[:: (len(items) - 1) // most + 1 or 1]


class Content:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._files: dict[str, dict[str, FileChange]] = {}
        self._deltas: dict[tuple[str, str], Lines] = {}
        self._lines = lru_cache(maxsize=512)(self._read_lines)

    def load(self, shas: Iterable[str]) -> None:
        """Learn which files these commits change, in one process."""
        for sha, changes in self.repo.changes(sha for sha in shas if sha not in self._files).items():
            self._files[sha] = {change.path: change for change in changes}

    def files(self, sha: str) -> dict[str, FileChange]:
        if sha not in self._files:
            self.load([sha])
        return self._files[sha]

    def by_path(self, shas: list[str]) -> dict[str, list[str]]:
        """These commits, under each path that they change."""
        self.load(shas)
        by_path: dict[str, list[str]] = {}
        for sha in shas:
            for path in self._files[sha]:
                by_path.setdefault(path, []).append(sha)
        return by_path

    def covering(self, change: str, by_path: dict[str, list[str]]) -> list[str]:
        """Those commits of an index that touch at least half of a change's files."""
        paths = self.files(change)
        counts = Counter(chain.from_iterable(by_path.get(path, ()) for path in paths))
        return [sha for sha, count in counts.items() if 2 * count >= len(paths)]

    def prefetch(self, pairs: Iterable[tuple[str, str]]) -> None:
        """In a partial clone, fetch at once the blobs that comparing these commits will read."""
        if self.repo.prefetch:
            wanted = set()
            for change, holder in pairs:
                theirs = self.files(holder)
                for path, file in self.files(change).items():
                    wanted |= {*file.blobs, *(theirs[path].blobs if path in theirs else ())}
            self.repo.prefetch(wanted)

    def _read_lines(self, mode: str, oid: str) -> Counter[bytes]:
        """A binary file, a submodule or a blob that the clone lacks is one line: its id."""
        if mode == "000000":
            return Counter()
        data = None if mode == "160000" else self.repo.objects.read(oid)
        if not data or b"\0" in data[:8000]:
            return Counter([oid.encode()])
        return Counter(data.splitlines())

    def delta(self, file: FileChange) -> Lines:
        """Blank lines and bare punctuation tell nothing, and are left out."""
        key = file.old, file.new
        if key not in self._deltas:
            old, new = self._lines(file.old_mode, file.old), self._lines(file.new_mode, file.new)
            changed = {line for line, _ in old.items() ^ new.items()}
            self._deltas[key] = {line: new[line] - old[line] for line in changed if _WORD.search(line)}
        return self._deltas[key]

    def lines(self, sha: str) -> set[tuple[str, bytes]]:
        """Each line that a commit adds or removes, with its file's name."""
        named = ((basename(path), self.delta(file)) for path, file in self.files(sha).items())
        return {(name, line) for name, lines in named for line in lines}

    def identical(self, one: str, other: str) -> bool:
        """Whether both commits turn the same bytes into the same bytes."""
        return bool(self.files(one)) and self.files(one) == self.files(other)

    def same_lines(self, one: str, other: str) -> bool:
        ours, theirs = self.files(one), self.files(other)
        return ours.keys() == theirs.keys() and all(
            ours[path] == theirs[path] or self.delta(ours[path]) == self.delta(theirs[path]) for path in ours
        )

    def opposite(self, one: str, other: str) -> bool:
        """Whether one commit puts back exactly the bytes that the other replaced."""
        ours, theirs = self.files(one), self.files(other)
        return ours.keys() == theirs.keys() and all(
            (file.old, file.new) == (theirs[path].new, theirs[path].old) and file.old != file.new
            for path, file in ours.items()
        )

    def resembles(self, change: str, holder: str) -> bool:
        """A quick look at a few shared files, which rules out nearly every unrelated pair."""
        ours, theirs = self.files(change), self.files(holder)
        shared = [path for path in ours if path in theirs]
        found = total = 0
        for path in _sample(shared, 4):
            if ours[path] == theirs[path]:
                found, total = found + _SAME_FILE, total + _SAME_FILE
            else:
                lines, made = self.delta(ours[path]), self.delta(theirs[path])
                found += sum(lines[line] * made[line] > 0 for line in lines.keys() & made.keys())
                total += len(lines)
        return found * 4 >= total

    def related(self, change: str, holder: str) -> bool:
        """Whether the two share as much as a file's name or a line, as even a rewritten pick does."""
        ours, theirs = self.files(change), self.files(holder)
        if not ours or not set(map(basename, ours)).isdisjoint(map(basename, theirs)):
            return True
        made = {line.strip() for file in theirs.values() for line in self.delta(file)}
        return any(line.strip() in made for file in ours.values() for line in self.delta(file))

    def overlap(self, change: str, holder: str, *, undone: bool = False) -> Overlap:
        """How `holder` treats the lines of `change`, or with `undone`, those of its opposite."""
        result, theirs = Overlap(), self.files(holder)
        for path, file in self.files(change).items():
            if undone:
                file = FileChange(path, file.status, file.new_mode, file.old_mode, file.new, file.old)
            twin = theirs.get(path) or self._moved(file, change, holder)
            if twin and (twin.old, twin.new) == (file.old, file.new):
                result.added += _SAME_FILE
                continue
            made, rest = self.delta(twin) if twin else {}, {}
            for line, count in self.delta(file).items():
                if count * made.get(line, 0) > 0:
                    result.added += count > 0
                    result.removed += count < 0
                else:
                    rest[line] = count
            if rest:
                has = self._lines(twin.new_mode, twin.new) if twin else self._lines_at(holder, path)
                wanted = self._lines(file.new_mode, file.new)
                if rest := {line: n for line, n in rest.items() if (wanted[line] - has[line]) * n > 0}:
                    result.missing[path] = rest
        return result

    def undoes(self, revert: str, change: str) -> bool:
        """Whether a commit takes most of a change out."""
        overlap = self.overlap(change, revert, undone=True)
        if not overlap.found and not overlap.lacking:
            return not self.files(change).keys().isdisjoint(self.files(revert))
        return overlap.found > overlap.lacking

    def lacks(self, change: str, commit: str) -> bool:
        """Whether the tree of `commit` lacks any line that a change adds, or has one that it removes."""
        return any(
            self._still_to_do(file, commit) or not self.delta(file) for file in self.files(change).values()
        )

    def _still_to_do(self, file: FileChange, commit: str) -> int:
        has, wanted = self._lines_at(commit, file.path), self._lines(file.new_mode, file.new)
        return sum((wanted[line] - has[line]) * count > 0 for line, count in self.delta(file).items())

    def fits(self, change: str, commit: str) -> list[FileChange]:
        """A change's files that `commit` has, or lacks where they are new; none unless that is most."""
        tree, files = self.repo.commit(commit).tree, _sample(list(self.files(change).values()), 8)
        fitting = [f for f in files if bool(self.repo.objects.entry(tree, f.path)) != (f.status == "A")]
        return fitting if 2 * len(fitting) > len(files) else []

    def stands_open(self, change: str, commit: str) -> bool:
        """Whether `commit` still has the lines that a change replaces, and lacks what it adds."""
        files = self.fits(change, commit)
        todo = sum(self._still_to_do(file, commit) for file in files)
        return 4 * todo >= 3 * sum(len(self.delta(file)) for file in files) > 0

    def _lines_at(self, sha: str, path: str) -> Counter[bytes]:
        entry = self.repo.objects.entry(self.repo.commit(sha).tree, path)
        return self._lines(*entry) if entry else Counter()

    def _moved(self, file: FileChange, change: str, holder: str) -> FileChange | None:
        """The file's counterpart under another name, where the holder's branch has none at this path."""
        ours, theirs = self.files(change), self.files(holder)
        if len(theirs) > _MOST_MOVED or self.repo.objects.entry(self.repo.commit(holder).tree, file.path):
            return None
        others = [other for path, other in theirs.items() if path not in ours]
        if file.old_mode == "000000":  # a new file has no past that a rename could explain
            others = [other for other in others if basename(other.path) == basename(file.path)]
        lines = self.delta(file).items()
        shared = {other: len(lines & self.delta(other).items()) for other in others}
        return max((other for other in others if shared[other]), key=shared.__getitem__, default=None)

    def is_in(self, change: str, commit: str) -> bool | None:
        """Whether picking `change` onto `commit` does nothing. None when git cannot merge them.

        File by file, so that the cost does not grow with the distance between the two commits.
        """
        tree, answers, unsure = self.repo.commit(commit).tree, set[bool | None](), []
        for file in self.files(change).values():
            old, new = _entry(file.old_mode, file.old), _entry(file.new_mode, file.new)
            has = self.repo.objects.entry(tree, file.path)
            if has in (old, new):
                answers.add(has == new)
            elif not (has and old and new):
                return None
            elif old.mode != new.mode != has.mode:
                answers.add(False)
            else:
                unsure.append((has.oid, old.oid, new.oid))
        answers.update(self._merge_changes_nothing(*oids) for oids in _sample(unsure, 6))
        return None if None in answers else False not in answers

    def _merge_changes_nothing(self, *oids: str) -> bool | None:
        """`oids` are the blobs of our side, the base and their side."""
        ours, base, theirs = map(self.repo.objects.read, oids)
        if ours is None or base is None or theirs is None:
            return None
        merged = merge_texts(self.repo, base, ours, theirs)
        return merged.text == ours if merged and merged.clean else None
