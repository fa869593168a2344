"""Finds the names that a pick needs, and that the release lacks.

A pick needs each identifier and each one-word string that is new to the file in which it uses it. The name is
missing if the source provides it and the release does not, in one of three scopes:

- The file. The source's version of it imports the name, and the picked version does not.
- The module. The pick imports a file that only the source has, or a name that the file has only there.
- The project. The source had the name before the pick, and no code and no path of the release has it. For a
  string, the source must declare it: as the name of a file, a definition or the value of a constant.

Only the files that differ between the branches can provide such a name, so those are read first. The release
is searched once, for all picks together, and only if a name is left.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from backport.conflicts.edits import is_regular_file
from backport.conflicts.formats.code import (
    LANGUAGE_WORDS,
    Code,
    bound_names,
    defined_names,
    is_code,
    may_be_code,
    without_prose,
    words,
)
from backport.git import FileChange, Repository, encode, search
from backport.git.objects import MAX_TEXT_BYTES
from backport.model import BlobId, CommitId, ObjectId, TreeId

_BATCH_SIZE = 500  # files that one git process reads; it bounds the memory, and two such run at once
# A table for `bytes.translate` that turns everything but the characters of identifiers into spaces.
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_PYTHON_MODULES = set(map(str.encode, sys.stdlib_module_names))


@dataclass(frozen=True)
class CleanPick:
    """A change without open conflicts: its source commits, and the trees before and after it."""

    commits: tuple[CommitId, ...]
    before: TreeId
    after: TreeId

    def changed_paths(self, repo: Repository) -> list[str]:
        """The files that it changes on the release. Git is asked only if it may have followed a rename."""
        entry = repo.objects.entry
        paths = sorted(repo.changed_paths(self.commits))
        if all(entry(self.before, path) != entry(self.after, path) for path in paths):
            return paths
        return [change.path for change in repo.changes_between(self.before, self.after)]


class Name(NamedTuple):
    """An identifier, or the text of a string."""

    text: bytes
    is_string: bool = False

    def is_provided_by(self, code: Code) -> bool:
        if self.text not in code.text:  # a cheap test first
            return False
        if self.is_string:
            return self.text in code.declared
        # Code that has a name only as a member of something else, as in `text.strip()`, merely uses it.
        not_a_member = rb"(?<![\w.])%b(?!\w)|\.%b(?: ?=[^=]|: )" % ((re.escape(self.text),) * 2)
        return self.text in code.imported or bool(re.search(not_a_member, code.bare))

    def is_known_to(self, code: Code) -> bool:
        if self.text not in code.text:
            return False
        return self.text in code.names or (self.is_string and self.text in code.strings)


class Missing(NamedTuple):
    """A name that the release lacks, and the files that provide it in the source commit `parent`."""

    name: Name
    parent: CommitId
    paths: Sequence[str]


def names_of_path(path: str) -> set[bytes]:
    """The ways to refer to a file: by the end of its path, with or without its suffix."""
    encoded = encode(path)
    parts = encoded.split(b"/")
    endings = [b"/".join(parts[start:]) for start in range(len(parts))]
    suffix = posixpath.splitext(encoded)[1]
    return {*endings, *(ending.removesuffix(suffix) for ending in endings)}


class NameSearch:
    """One search, for picks that applied one after the other."""

    def __init__(self, repo: Repository, picks: Sequence[CleanPick]) -> None:
        self._repo = repo
        self._picks = picks
        self._code: dict[tuple[str, ObjectId], Code] = {}

    def run(self) -> list[list[Missing]]:
        """The missing names of each pick."""
        missing: list[list[Missing]] = []
        needed: list[set[Name]] = []
        earlier: set[bytes] = set()
        for pick in self._picks:
            paths = pick.changed_paths(self._repo)
            nearby = []
            for path in paths:
                nearby += self._lacking_in_file(pick, path) + self._lacking_in_modules(pick, path)
            missing.append(nearby)

            new = {name for path in paths for name in self._new_names(pick, path)}
            earlier.update(*map(names_of_path, paths), (each.name.text for each in nearby))
            own = set().union(*(bound_names(self._added_code(pick, path)) for path in paths))
            needed.append({name for name in new if name.text not in earlier and name.text not in own})
            earlier.update(name.text for name in new)
        for of_pick, lacking in zip(missing, self._lacking_in_project(needed), strict=True):
            of_pick += lacking
        return [sorted(of_pick) for of_pick in missing]

    def _new_names(self, pick: CleanPick, path: str) -> set[Name]:
        """The identifiers and strings that a pick brings into a file."""
        before, after = self._read(pick.before, path), self._read(pick.after, path)
        identifiers = words(self._added_code(pick, path)) - LANGUAGE_WORDS
        if path.endswith(".py"):
            identifiers -= _PYTHON_MODULES
        names = {Name(text) for text in identifiers} | _strings(before, after)
        return {name for name in names if not name.is_known_to(before)}

    def _added_code(self, pick: CleanPick, path: str) -> bytes:
        old_lines = set(self._read(pick.before, path).bare.split(b"\n"))
        new_lines = self._read(pick.after, path).bare.split(b"\n")
        return without_prose(b"\n".join(line for line in new_lines if line not in old_lines))

    def _lacking_in_file(self, pick: CleanPick, path: str) -> list[Missing]:
        """The names that a file starts to use, and that only the source's version of it imports."""
        parent = self._parent(pick)
        added = self._added_code(pick, path)
        if not parent or not added:
            return []
        on_source = self._read(self._repo.tree_of(parent), path)
        before = self._read(pick.before, path)
        if on_source is before:
            return []
        imports = on_source.imported.keys() - self._read(pick.after, path).imported.keys()
        unbound = [text for text in imports if _uses(added, text) and not _uses(before.bare, text)]
        return [Missing(Name(text), parent, [path]) for text in unbound if text not in defined_names(added)]

    def _lacking_in_modules(self, pick: CleanPick, path: str) -> list[Missing]:
        """The names and the modules that a file starts to import, and that only the source has."""
        parent = self._parent(pick)
        if not parent:
            return []
        source = self._repo.tree_of(parent)
        before, after = self._read(pick.before, path), self._read(pick.after, path)
        missing = []
        for text, module in after.taken_from - before.taken_from:
            name = Name(text)
            for file in after.module_paths(module):
                on_release = self._read(pick.after, file)
                is_there = name.is_known_to(on_release) or name.is_provided_by(on_release)
                if name.is_provided_by(self._read(source, file)) and not is_there:
                    missing.append(Missing(name, parent, [file]))

        entry = self._repo.objects.entry
        for module in after.modules - before.modules:
            files = after.module_paths(module)
            if not any(
                entry(pick.after, file) or [file] in (each.paths for each in missing) for file in files
            ):
                on_source = [file for file in files if self._read(source, file).text]
                missing += [Missing(Name(encode(file)), parent, [file]) for file in on_source]
        return missing

    def _lacking_in_project(self, needed: Sequence[set[Name]]) -> list[list[Missing]]:
        """Of the names that each pick needs, those that only the source has."""
        parents = [
            self._parent(pick) if names else None for pick, names in zip(self._picks, needed, strict=True)
        ]
        lacking: list[list[Missing]] = [[] for _ in needed]
        if not any(parents):
            return lacking
        release = self._picks[0].before
        trees = [release, *(self._repo.tree_of(parent) for parent in parents if parent)]
        texts = {name.text for names in needed for name in names}
        mentions = self._mentions(search.changes_along(self._repo, trees), texts)
        for parent, names, found in zip(parents, needed, lacking, strict=True):
            for name in names:
                if parent and (paths := self._providers(name, parent, release, mentions[name.text])):
                    found.append(Missing(name, parent, paths))
        known = self._known_to(release, {each.name for found in lacking for each in found})
        return [[each for each in found if each.name not in known] for found in lacking]

    def _mentions(self, changes: Sequence[FileChange], texts: set[bytes]) -> dict[bytes, list[str]]:
        """The changed files that are named by each text, or have it anywhere, even in a comment."""
        mentions = defaultdict(list)
        for change in changes:
            if change.status == "A":
                for text in texts & names_of_path(change.path):
                    mentions[text].append(change.path)
        files = [each for each in changes if is_regular_file(each.new_mode) and may_be_code(each.path)]
        self._prefetch(file.new for file in files)
        batches = [files[start : start + _BATCH_SIZE] for start in range(0, len(files), _BATCH_SIZE)]
        with ThreadPoolExecutor(2) as pool:  # git unpacks one batch while the other is searched
            for found in pool.map(partial(_search_files, self._repo, texts), batches):
                for text, path in found:
                    mentions[text].append(path)
        return mentions

    def _providers(self, name: Name, parent: CommitId, release: TreeId, paths: Sequence[str]) -> list[str]:
        """Those files that provide a name on the source. Empty if the release's version of one knows it."""
        if any(name.is_known_to(self._read(release, path)) for path in paths):
            return []
        tree = self._repo.tree_of(parent)
        existing = [path for path in dict.fromkeys(paths) if self._repo.objects.entry(tree, path)]
        return [
            path
            for path in existing
            if name.text in names_of_path(path) or name.is_provided_by(self._read(tree, path))
        ]

    def _known_to(self, release: TreeId, names: set[Name]) -> set[Name]:
        """Those names that the release has, in any code or as the name of any file."""
        if not names:
            return set()
        if self._repo.prefetch:
            files = self._repo.changes_between(self._repo.empty_tree, release)
            self._prefetch(file.new for file in files if file.blobs)
        paths = defaultdict(list)
        for path, text in search.grep_words(self._repo, release, {name.text for name in names}):
            paths[text].append(path)
        known = {
            name
            for name in names
            if any(name.is_known_to(self._read(release, path)) for path in paths[name.text])
        }
        left = {name.text for name in names - known}
        files_named = left and {
            text for path in search.file_paths(self._repo, release) for text in left & names_of_path(path)
        }
        return known | {name for name in names if name.text in files_named}

    def _read(self, tree: TreeId, path: str) -> Code:
        entry = self._repo.objects.entry(tree, path) if is_code(path) else None
        if not entry or not is_regular_file(entry.mode):
            return Code(path, b"")
        if (path, entry.oid) not in self._code:
            self._code[path, entry.oid] = Code(path, self._repo.objects.read_text(entry.oid) or b"")
        return self._code[path, entry.oid]

    def _parent(self, pick: CleanPick) -> CommitId | None:
        """The source branch just before a pick."""
        return next(iter(self._repo.commit(pick.commits[0]).parents), None)

    def _prefetch(self, blobs: Iterable[BlobId]) -> None:
        if self._repo.prefetch:
            self._repo.prefetch(blobs)


def _strings(before: Code, after: Code) -> set[Name]:
    return {Name(text, is_string=True) for text in after.strings - before.strings}


def _uses(bare_code: bytes, name: bytes) -> bool:
    """Whether code has a name that is not a member of something else, a key or a keyword argument."""
    return name in bare_code and bool(re.search(rb"(?<![\w.])%b(?!\w| ?=[^=])" % re.escape(name), bare_code))


def _search_files(
    repo: Repository, texts: set[bytes], files: Sequence[FileChange]
) -> list[tuple[bytes, str]]:
    """Each text, with each of these files whose new version has it as whole words."""
    by_longest_word = defaultdict(list)
    for text in texts:
        by_longest_word[max(text.translate(_ONLY_WORDS).split(), key=len)].append(text)
    wanted = set(by_longest_word)
    found = []
    for file, data in zip(files, search.read_blobs(repo, [file.new for file in files]), strict=True):
        if len(data) <= MAX_TEXT_BYTES:
            for word in wanted.intersection(data.translate(_ONLY_WORDS).split()):
                found += [(text, file.path) for text in by_longest_word[word] if text in data]
    return found
