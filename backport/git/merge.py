"""Git's own three-way merge, done in the object database with no checkout, and the markers that it leaves."""

import re
import select
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from backport.git.objects import SUBMODULE_MODE, TREE_MODE, format_commit
from backport.git.process import FATAL, Pipe, Runner, decode, encode, failure
from backport.git.repository import Repository
from backport.model import BlobId, Commit, CommitId, Conflict, Entry, TreeId

_MERGE_TREE = ("merge-tree", "--write-tree", "-z")
_NOBODY = "backport <> 4102444800 +0000"  # newer than any real commit, so that git finds the base at once
_SIDE_SUFFIX = re.compile(r"~[0-9a-f]{40,64}(?:_\d+)?$")  # git's name for a file that a directory displaced
_CONFLICT_MESSAGE = re.compile(r"CONFLICT ?\((.*)\)")
_KIND_NAMES = {"contents": "content", "directory rename suggested": "file location"}

_START = re.compile(rb"^<{7}[ \r\n]", re.M)
_MARKER = re.compile(rb"^(<{7}|\|{7}|={7}|>{7})[ \r\n]", re.M)


class Merge(NamedTuple):
    """The result of a merge. With conflicts, `tree` has markers in it and must never be committed."""

    tree: TreeId
    clean: bool
    conflicts: list[Conflict]


class Merger:
    """Merges trees as `git cherry-pick` would on a checkout of `checkout`, whose attributes apply.

    It lives as long as its repository, unless it is closed earlier.
    """

    def __init__(self, repo: Repository, checkout: TreeId) -> None:
        self.repo = repo
        self._checkout = checkout
        self._throwaway_commits: dict[tuple[TreeId, CommitId | None], CommitId] = {}
        repo.cleanup.callback(self.close)

    def close(self) -> None:
        pipe = self.__dict__.get("_pipe")  # without starting one
        if pipe:
            pipe.close()

    def pick(self, onto: TreeId, commit: Commit) -> Merge:
        """Apply a commit's diff against its first parent to a tree."""
        return self.merge(self.repo.parent_tree(commit), onto, commit.tree, commit)

    def revert(self, onto: TreeId, commit: Commit) -> Merge:
        """Take a commit's diff out of a tree."""
        return self.merge(commit.tree, onto, self.repo.parent_tree(commit))

    def merge(self, base: TreeId, ours: TreeId, theirs: TreeId, picked: Commit | None = None) -> Merge:
        """Merge three trees. `picked` is a commit that leads from `base` to `theirs`, if there is one."""
        if ours in (base, theirs):
            return Merge(theirs, True, [])
        if base == theirs:
            return Merge(ours, True, [])
        if self._pipe:
            answer = self._pipe.ask(self._request_line(base, ours, theirs, picked))
            return _read_answer(self._pipe, answer)
        result = self._git.attempt(*_MERGE_TREE, *self._as_commits(base, ours, theirs, picked))
        if result.code > 1 or not result.out:  # 1 is a conflict, and also an unknown revision
            raise failure("merge-tree", result.err)
        fields = [*decode(result.out).split("\0"), ""]
        return _parse_merge(result.code == 0, iter(fields))

    def base_of(self, one: CommitId, others: Sequence[CommitId]) -> TreeId:
        """The tree that a commit shares with some others. As in git, several merge bases are merged."""
        bases = self.repo.merge_bases(one, others)
        if not bases:
            return self.repo.empty_tree
        first, *rest = bases
        tree = self.repo.tree_of(first)
        for index, sha in enumerate(rest):
            tree = self.merge(self.base_of(sha, [first, *rest[:index]]), tree, self.repo.tree_of(sha)).tree
        return tree

    def merge_drivers(self, paths: Iterable[str]) -> dict[str, str]:
        """The `merge` attribute of each path, such as `union`."""
        output = self._git.run("check-attr", "-z", "--stdin", "merge", stdin=encode("\0".join(paths)))
        fields = decode(output).split("\0")  # path, attribute, value, path, ...
        return dict(zip(fields[::3], fields[2::3], strict=False))

    @cached_property
    def _git(self) -> Runner:
        """Git in an empty work tree that has the attributes of `checkout`, and no others."""
        if self.repo.version >= (2, 43):
            return self.repo.in_empty_work_tree({"GIT_ATTR_SOURCE": self._checkout})
        git = self.repo.in_empty_work_tree()
        self._copy_attribute_files(git.directory)
        return git

    def _copy_attribute_files(self, folder: Path) -> None:
        listing = self.repo.git.run("ls-tree", "-r", "-z", "--name-only", self._checkout)
        if b".gitattributes\0" not in listing:
            return
        for name in listing.split(b"\0"):
            if not name.endswith(b".gitattributes"):
                continue
            path = decode(name)
            file = (folder / path).resolve()
            stored = self.repo.objects.lookup(f"{self._checkout}:{path}")
            if stored and file.is_relative_to(folder.resolve()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(stored.data)

    @cached_property
    def _pipe(self) -> Pipe | None:
        """One process for all merges, where git can be made to answer before its input ends."""
        args = (*_MERGE_TREE, "--stdin")
        if self.repo.version >= (2, 49):
            return Pipe(self._git, args)
        if self.repo.version < (2, 39) or sys.platform != "linux" or not shutil.which("stdbuf"):
            return None
        # stdbuf turns off git's buffering, but not in a static binary. Try it on an empty merge.
        pipe = Pipe(self._git, args, prefix=("stdbuf", "-o0"))
        empty = self.repo.empty_tree
        answer = pipe.ask(self._request_line(empty, empty, empty, None))
        readable, _, _ = select.select([answer], [], [], 2)
        if not readable:
            pipe.close()
            return None
        _read_answer(pipe, answer)
        return pipe

    def _request_line(self, base: TreeId, ours: TreeId, theirs: TreeId, picked: Commit | None) -> str:
        if self.repo.version >= (2, 45):
            return f"{base} -- {ours} {theirs}"
        return " ".join(self._as_commits(base, ours, theirs, picked))

    def _as_commits(
        self, base: TreeId, ours: TreeId, theirs: TreeId, picked: Commit | None
    ) -> tuple[CommitId, CommitId]:
        """Two commits whose merge base has the tree `base`, since older git takes no bare trees."""
        if picked and picked.parents:
            return self._throwaway_commit(ours, picked.parents[0]), picked.sha
        parent = self._throwaway_commit(base, None)
        return self._throwaway_commit(ours, parent), self._throwaway_commit(theirs, parent)

    def _throwaway_commit(self, tree: TreeId, parent: CommitId | None) -> CommitId:
        if (tree, parent) not in self._throwaway_commits:
            text = format_commit(tree, [parent] if parent else [], _NOBODY, _NOBODY, "merge\n")
            self._throwaway_commits[tree, parent] = self.repo.objects.write_commit(text)
        return self._throwaway_commits[tree, parent]


class TextMerge(NamedTuple):
    """The result of merging one file. With conflicts, `text` has markers in it."""

    text: bytes
    clean: bool


def merge_texts(
    repo: Repository,
    base: bytes,
    ours: bytes,
    theirs: bytes,
    marker_size: int | None = None,
    labels: Sequence[str] = ("x", "x", "x"),
) -> TextMerge | None:
    """Merge three versions of a file. None if git cannot merge them as text.

    With `marker_size`, a conflict shows the base too, and its markers are that wide. `labels` name
    our side, the base and their side.
    """
    options = []
    if marker_size:
        options = ["--diff3", f"--marker-size={marker_size}"]
        for label in labels:
            options += ["-L", label]
    files = {repo.temp / "ours": ours, repo.temp / "base": base, repo.temp / "theirs": theirs}
    for file, data in files.items():
        file.write_bytes(data)
    result = repo.git.attempt("merge-file", "-p", *options, *map(str, files))
    for file in files:
        file.unlink()
    if not 0 <= result.code < FATAL:  # a lower code is the number of conflicts
        return None
    return TextMerge(result.out, clean=result.code == 0)


def _read_answer(pipe: Pipe, answer: IO[bytes]) -> Merge:
    """One merge from `merge-tree --stdin`. Its first field is 1 for a clean merge."""
    fields = _read_fields(pipe, answer)
    clean = next(fields) == "1"
    return _parse_merge(clean, fields)


def _read_fields(pipe: Pipe, answer: IO[bytes]) -> Iterator[str]:
    """The zero-terminated fields of an answer, each as soon as it arrives."""
    unfinished = b""
    while chunk := answer.read1():  # type: ignore[attr-defined]
        *finished, unfinished = (unfinished + chunk).split(b"\0")
        yield from map(decode, finished)
    raise pipe.died()


def _parse_merge(clean: bool, fields: Iterator[str]) -> Merge:
    """Parse the output of `merge-tree -z`: the tree, the conflicted files, then git's messages."""
    tree = TreeId(next(fields))
    stages = parse_stages(fields)
    kinds = {} if clean else _parse_conflict_kinds(fields)
    conflicts = []
    for path in stages or kinds:  # a directory that was renamed two ways leaves no stages
        sides = stages.get(path, {})
        base, ours, theirs = sides.get("1"), sides.get("2"), sides.get("3")
        kind = kinds.get(path, "content")
        if kind == "content" and not base:
            kind = "add/add"
        conflicts.append(Conflict(_SIDE_SUFFIX.sub("", path), kind, base, ours, theirs))
    return Merge(tree, clean, conflicts)


def parse_stages(fields: Iterator[str]) -> dict[str, dict[str, Entry]]:
    """The sides of each conflicted path, by git's stage number."""
    stages: dict[str, dict[str, Entry]] = {}
    while row := next(fields, ""):
        facts, _, path = row.partition("\t")
        mode, oid, stage = facts.split()
        stages.setdefault(path, {})[stage] = Entry(mode, BlobId(oid))
    return stages


def _parse_conflict_kinds(fields: Iterator[str]) -> dict[str, str]:
    """The kind of conflict at each path. Any other kind says more than `content`, and wins over it."""
    kinds: dict[str, str] = {}
    while path_count := next(fields):
        if not path_count.isdigit():  # advice about submodules, which ends the record
            break
        paths = [next(fields) for _ in range(int(path_count))]
        match = _CONFLICT_MESSAGE.match(next(fields))
        next(fields)  # the same message, for people
        if not match:
            continue
        for path in paths:
            if kinds.get(path, "content") == "content":
                kinds[path] = _KIND_NAMES.get(match[1], match[1])
    return kinds


def has_markers(data: bytes) -> bool:
    return bool(_START.search(data))


def blob_has_new_markers(
    repo: Repository, resolved: Entry | None, ours: Entry | None, theirs: Entry | None
) -> bool:
    """Whether a file has more marker lines than its two sides had together.

    A file may have such lines for good reasons, as the headings of reStructuredText do.
    """
    if resolved in (ours, theirs):
        return False
    found = count_markers(repo, resolved)
    return bool(found) and not found <= count_markers(repo, ours) + count_markers(repo, theirs)


def paths_with_new_markers(repo: Repository, before: TreeId, after: TreeId, picked: TreeId) -> list[str]:
    """The files of `after` with markers that neither `before` nor the picked commit had."""
    paths = []
    for change in repo.changes_between(before, after):
        versions = [repo.objects.entry(tree, change.path) for tree in (after, before, picked)]
        if blob_has_new_markers(repo, *versions):
            paths.append(change.path)
    return paths


def count_markers(repo: Repository, entry: Entry | None) -> Counter[bytes]:
    """How many lines a file has with each kind of marker."""
    if not entry or entry.mode in (TREE_MODE, SUBMODULE_MODE):
        return Counter()
    return Counter(_MARKER.findall(repo.objects.read(entry.oid) or b""))
