"""Names that a clean pick uses, and that only the source branch has.

Each step sees only the names that are left. The picked files come first. Then, the cheaper first, come what
the source changed since the release, and one search of the release for all picks together.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from backport.conflicts.names import (
    LANGUAGE_WORDS,
    code_of,
    defined_names,
    is_code,
    used_names,
    without_prose,
    words,
)
from backport.conflicts.trail import Blobs, Trail
from backport.git import FileChange, FilePatch, search
from backport.git.objects import TREE_MODE
from backport.git.process import decode
from backport.history.commit_range import CommitRange
from backport.model import Item, MissingSymbol

MAX_BYTES = 2 << 20  # a larger file is data
MAX_NAMES = 20  # reported for one pick
MAX_FILES = 8  # read for one name
_BATCH = 500
_FILES_A_COMMIT = 10  # searching so many files of the release costs what reading one source commit does
_MANY_NAMES = 200  # among so many, common words fill the search's output
_WORDS_ONLY = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))


@dataclass
class _Pick:
    item: Item
    before: str
    parent: str  # of its first commit, on the source branch
    names: set[bytes]  # still in doubt


class Symbols:
    def __init__(self, source: CommitRange, blobs: Blobs) -> None:
        self._source, self._repo, self._blobs = source, source.repo, blobs

    def check(self, picks: Sequence[tuple[Item, str, str]]) -> None:
        """Fill in `missing_symbols`. Each item comes with the trees before and after it."""
        if not (doubts := list(self._new_to_their_files(picks))):
            return
        start = picks[0][1]
        if release_first := self._release_is_smaller(start, doubts):
            had = self._in_tree(start, {name for pick in doubts for name in pick.names})
            doubts = [replace(pick, names=rest) for pick in doubts if (rest := pick.names - had)]
        homes = self._homes(start, doubts) if doubts else {}
        found = [(pick, name, paths) for pick in doubts for name in sorted(pick.names & homes.keys())
                 if (paths := self._only_on_source(pick, name, homes[name]))]  # fmt: skip
        had = set() if release_first else self._in_tree(start, {name for _, name, _ in found})
        trails: dict[str, Trail] = {}
        for pick, name, paths in found:
            if name not in had and len(pick.item.missing_symbols) < MAX_NAMES:
                trail = trails.setdefault(pick.parent, Trail(self._blobs, pick.parent, self._source.release))
                origin = self._introducer(trail, name, paths)
                pick.item.missing_symbols.append(
                    MissingSymbol(decode(name), self._source.change(origin) if origin else None)
                )

    def _release_is_smaller(self, tree: str, picks: Sequence[_Pick]) -> bool:
        """A guess whether searching the release costs less than reading what the source changed."""
        commits = max(self._source.positions.get(pick.parent, 0) for pick in picks)
        if self._repo.prefetch or sum(len(pick.names) for pick in picks) > _MANY_NAMES:
            return False
        files, level = 0, [tree]
        while level and files + len(level) <= _FILES_A_COMMIT * commits:
            sample = level[:: len(level) // 20 + 1]  # of each depth, so that this costs the same in any tree
            entries = [entry for oid in sample for entry in self._repo.objects.tree(oid).values()]
            folders, scale = (
                [entry.oid for entry in entries if entry.mode == TREE_MODE],
                len(level) // len(sample),
            )
            files, level = files + len(entries) * scale, folders * scale
        return not level and files <= _FILES_A_COMMIT * commits

    def _new_to_their_files(self, picks: Sequence[tuple[Item, str, str]]) -> Iterator[_Pick]:
        patches = self._repo.patches(sha for item, _, _ in picks for sha in item.commits)
        brought: set[bytes] = set()
        for item, before, _ in picks:
            files = [patch for sha in item.commits for patch in patches[sha] if is_code(patch.change.path)]
            added = b"\n".join(self._added_code(patch) for patch in files)
            names = words(without_prose(added)) - brought - LANGUAGE_WORDS
            brought |= names
            names -= defined_names(added)
            for patch in files:
                if names and (old := self._code(before, patch.change.path)):
                    names -= words(old)
            if names and (parents := self._repo.commit(item.commits[0]).parents):
                yield _Pick(item, before, parents[0], names)

    def _added_code(self, patch: FilePatch) -> bytes:
        """Only the whole file tells whether a line stands inside a comment."""
        data = (
            self._repo.objects.read(patch.change.new)
            if patch.added and patch.change.new_mode[:3] == "100"
            else None
        )
        if not data or len(data) > MAX_BYTES:
            return b""
        lines = code_of(patch.change.path, data).split(b"\n")
        return b"\n".join(
            line
            for hunk in patch.hunks
            for line in lines[hunk.new_start - 1 : hunk.new_start - 1 + len(hunk.added)]
        )

    def _code(self, revision: str, path: str) -> bytes:
        found = self._repo.objects.lookup(f"{revision}:{path}")
        return code_of(path, found[2]) if found and found[1] == "blob" and len(found[2]) <= MAX_BYTES else b""

    def _homes(self, start: str, picks: Sequence[_Pick]) -> dict[bytes, list[str]]:
        """The files in which the source may have gained each name, on its way from one pick to the next."""
        stops = [start, *(self._repo.commit(pick.parent).tree for pick in picks)]
        changes = [
            c for c in search.changes_along(self._repo, stops) if c.new_mode[:3] == "100" and is_code(c.path)
        ]
        if self._repo.prefetch:
            self._repo.prefetch(change.new for change in changes)
        wanted = {name for pick in picks for name in pick.names}
        homes: dict[bytes, list[str]] = {}
        batches = [changes[start : start + _BATCH] for start in range(0, len(changes), _BATCH)]
        with ThreadPoolExecutor(2) as pool:  # git unpacks one batch while the other is searched
            for found in pool.map(partial(self._search, wanted), batches):
                for name, path in found:
                    homes.setdefault(name, []).append(path)
        return homes

    def _search(self, names: set[bytes], files: Sequence[FileChange]) -> list[tuple[bytes, str]]:
        """Thousands of small files are read faster in one go than one by one."""
        found = []
        for file, data in zip(
            files, search.read_blobs(self._repo, [file.new for file in files]), strict=True
        ):
            found += [(name, file.path) for name in mentioned(names, data)] if len(data) <= MAX_BYTES else []
        return found

    def _only_on_source(self, pick: _Pick, name: bytes, paths: Sequence[str]) -> list[str]:
        """Those files that had the name before the pick, unless the release has it in one of them."""
        found = []
        for path in list(dict.fromkeys(paths))[: MAX_FILES * 4]:
            if mentioned({name}, self._code(pick.before, path)):
                return []
            if mentioned({name}, self._code(pick.parent, path)):
                found.append(path)
        return found

    def _in_tree(self, tree: str, names: set[bytes]) -> set[bytes]:
        """Those of the names that the tree's code has."""
        if not names:
            return set()
        if self._repo.prefetch:
            self._repo.prefetch(
                c.new for c in self._repo.changes_between(self._repo.empty_tree, tree) if c.blobs
            )
        places: dict[bytes, dict[str, None]] = {}
        for path, name in search.grep_words(self._repo, tree, names):
            if is_code(path):
                places.setdefault(name, {})[path] = None
        return {
            name
            for name, paths in places.items()
            if len(paths) > MAX_FILES or any(mentioned({name}, self._code(tree, path)) for path in paths)
        }

    def _introducer(self, trail: Trail, name: bytes, paths: Sequence[str]) -> str | None:
        """The first source commit to write the name into one of these files."""
        trail.load(paths)
        writers = []
        for path in paths:
            for commit, change in trail.steps(path):
                old, new = (b"".join(self._blobs.lines(oid)) for oid in (change.old, change.new))
                if (
                    name in new
                    and not (name in old and name in used_names(path, old))
                    and name in used_names(path, new)
                ):
                    writers.append(commit)
                    break
        return min(writers, key=lambda sha: self._source.positions.get(sha, 0), default=None)


def mentioned(names: set[bytes], data: bytes) -> set[bytes]:
    """Looking for a few names is much faster than splitting a long text into words."""
    if len(names) > 20 or len(data) < 1000:
        return names.intersection(data.translate(_WORDS_ONLY).split())
    return {n for n in names if n in data and re.search(rb"%b(?<!\w%b)(?!\w)" % (n, n), data)}
