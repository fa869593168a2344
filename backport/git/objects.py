"""Reads and writes git objects through long-lived processes."""

import codecs
import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from backport.errors import GitError
from backport.git.process import Pipe, Runner, decode, encode
from backport.model import BlobId, Commit, CommitId, Entry, ObjectId, Person, TreeId

TREE_MODE = "40000"
SUBMODULE_MODE = "160000"
MISSING_MODE = "000000"  # in a diff, the side on which a file does not exist
MAX_TEXT_BYTES = 2 << 20  # a larger file is data, and is not compared line by line
_MAX_CACHED_TREES = 2000  # bounds the memory of a search through a long history
MAX_READ_AHEAD = 60  # so many ids fit in any system's pipe, so that sending them never blocks

_TREE = TREE_MODE.encode()
_StoredTree = dict[bytes, tuple[bytes, bytes, bytes]]  # by name: the mode, the name and the id in binary
TreeEdits = Mapping[str, Entry | None]  # by path; None removes it


class StoredObject(NamedTuple):
    """An object as git stores it."""

    oid: str
    kind: str  # commit, tree, blob or tag
    data: bytes


class ObjectStore:
    """A repository's object database. `temp` is a directory for scratch files."""

    def __init__(self, runner: Runner, temp: Path, oid_length: int) -> None:
        self._runner = runner
        self._temp = temp
        self._tree_entry = re.compile(rb"0?(\d+) ([^\0]+)\0(.{%d})" % (oid_length // 2), re.S)
        self._reader = Pipe(runner, ["cat-file", "--batch"])
        self._size_reader = Pipe(runner, ["cat-file", "--batch-check=%(objectsize)"])
        self._asked_ahead: deque[ObjectId] = deque()  # their answers wait in `_reader`
        self._writers: dict[str, Pipe] = {}
        self._trees: dict[TreeId, _StoredTree] = {}

    def close(self) -> None:
        self._asked_ahead.clear()
        for pipe in (self._reader, self._size_reader, *self._writers.values()):
            pipe.close()

    def lookup(self, name: str, max_bytes: int | None = None) -> StoredObject | None:
        """The object that a name in git's revision syntax stands for, if this clone has it.

        An object of more than `max_bytes` is skipped, and counts as missing.
        """
        if "\n" in name or "\0" in name:
            return None
        self._skip_answers(until=name)
        if self._asked_ahead:
            self._asked_ahead.popleft()
            return self._read_object(self._reader.next_answer(), max_bytes)
        return self._read_object(self._reader.ask(name), max_bytes)

    def read_ahead(self, oids: Sequence[ObjectId]) -> None:
        """Let git unpack objects while the caller works. This helps if they are read next, in this order."""
        self._skip_answers()
        if oids:
            asked = oids[:MAX_READ_AHEAD]
            self._reader.ask("\n".join(asked))
            self._asked_ahead.extend(asked)

    def _skip_answers(self, until: str = "") -> None:
        while self._asked_ahead and self._asked_ahead[0] != until:
            self._asked_ahead.popleft()
            self._read_object(self._reader.next_answer(), max_bytes=0)

    def _read_object(self, answer: IO[bytes], max_bytes: int | None) -> StoredObject | None:
        header = answer.readline()
        if not header:  # some versions of git exit at an object that a partial clone may not fetch
            self._asked_ahead.clear()
            self._reader.close()
            return None
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        oid, kind, size = header.decode().split()
        if max_bytes is not None and int(size) > max_bytes:
            for unread in range(int(size) + 1, 0, -MAX_TEXT_BYTES):
                answer.read(min(unread, MAX_TEXT_BYTES))
            return None
        data = answer.read(int(size))
        answer.read(1)  # a line end follows the content
        return StoredObject(oid, kind, data)

    def read(self, oid: ObjectId, max_bytes: int | None = None) -> bytes | None:
        """An object's content. None if this clone lacks it, or if it has more than `max_bytes`."""
        found = self.lookup(oid, max_bytes)
        return found.data if found else None

    def size(self, oid: ObjectId) -> int | None:
        """An object's size in bytes, without reading it. None if this clone lacks it."""
        answer = self._size_reader.ask(oid).readline().strip()
        if not answer:  # as in `lookup`
            self._size_reader.close()
        return int(answer) if answer.isdigit() else None

    def is_huge(self, oid: ObjectId) -> bool:
        return (self.size(oid) or 0) > MAX_TEXT_BYTES

    def read_text(self, oid: ObjectId) -> bytes | None:
        """A blob's content. None if this clone lacks it, or if it is binary or huge."""
        data = self.read(oid, MAX_TEXT_BYTES)
        if data is None or b"\0" in data:
            return None
        return data

    def _tree(self, oid: TreeId) -> _StoredTree:
        """One tree. Most of its entries are never looked at, so they stay as git stores them."""
        if oid not in self._trees:
            data = self.read(oid)
            if data is None:
                raise GitError(f"This clone lacks the tree {oid}.", "Run without --offline, or fetch it.")
            if len(self._trees) > _MAX_CACHED_TREES:
                self._trees.clear()
            self._trees[oid] = {entry[1]: entry for entry in self._tree_entry.findall(data)}
        return self._trees[oid]

    def entry(self, tree: TreeId, path: str) -> Entry | None:
        """What a tree has at a path."""
        mode, oid = _TREE, str(tree)
        for name in encode(path).split(b"/"):
            found = self._tree(TreeId(oid)).get(name) if mode == _TREE else None
            if not found:
                return None
            mode, oid = found[0], found[2].hex()
        return Entry(mode.decode(), BlobId(oid))

    def file(self, tree: TreeId, path: str) -> bytes | None:
        """The content of a file or symlink in a tree."""
        entry = self.entry(tree, path)
        if not entry or entry.mode in (TREE_MODE, SUBMODULE_MODE):
            return None
        return self.read(entry.oid)

    def write_blob(self, data: bytes) -> BlobId:
        return BlobId(self._write("blob", data))

    def write_commit(self, text: str) -> CommitId:
        """Store the result of `format_commit`."""
        return CommitId(self._write("commit", encode(text)))

    def write_empty_tree(self) -> TreeId:
        return TreeId(self._write("tree", b""))

    def edit_tree(self, tree: TreeId, edits: TreeEdits) -> TreeId:
        """Store the tree with these paths replaced or removed."""
        return self._edit(tree, edits) or self.write_empty_tree()

    def _edit(self, tree: TreeId | None, edits: TreeEdits) -> TreeId | None:
        """The edited tree, or None if nothing is left in it."""
        stored = self._tree(tree).values() if tree else ()
        entries = {decode(name): Entry(mode.decode(), BlobId(oid.hex())) for mode, name, oid in stored}
        subtree_edits: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                subtree_edits.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner_edits in subtree_edits.items():
            old = entries.get(name)
            old_subtree = TreeId(old.oid) if old and old.mode == TREE_MODE else None
            new_subtree = self._edit(old_subtree, inner_edits)
            if new_subtree:
                entries[name] = Entry(TREE_MODE, new_subtree)
            elif old_subtree:
                del entries[name]
        if not entries:
            return None
        return TreeId(self._write("tree", _format_tree(entries)))

    def _write(self, kind: str, data: bytes) -> str:
        if kind not in self._writers:
            args = ["hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths"]
            self._writers[kind] = Pipe(self._runner, args)
        writer = self._writers[kind]
        file = self._temp / "object"
        file.write_bytes(data)
        oid = writer.ask(file.as_posix()).readline().decode().strip()
        file.unlink(missing_ok=True)  # ext4 flushes a file that is truncated and written again
        if not oid:
            raise writer.died()
        return oid


def _format_tree(entries: Mapping[str, Entry]) -> bytes:
    def sort_key(name: str) -> bytes:
        """Git sorts a subtree as if its name ended with a slash."""
        return encode(f"{name}/" if entries[name].mode == TREE_MODE else name)

    rows = []
    for name in sorted(entries, key=sort_key):
        entry = entries[name]
        rows.append(encode(f"{entry.mode} {name}\0") + bytes.fromhex(entry.oid))
    return b"".join(rows)


def format_commit(
    tree: TreeId, parents: Sequence[CommitId], author: str, committer: str, message: str
) -> str:
    """A commit in its stored form. `author` and `committer` end with a date in git's raw format."""
    parent_lines = "".join(f"parent {parent}\n" for parent in parents)
    return f"tree {tree}\n{parent_lines}author {author}\ncommitter {committer}\n\n{message}"


def parse_commit(sha: CommitId, data: bytes) -> Commit:
    """A commit from its stored form."""
    head, _, message = data.partition(b"\n\n")
    headers: dict[bytes, list[bytes]] = {}
    for line in head.split(b"\n"):
        key, _, value = line.partition(b" ")
        headers.setdefault(key, []).append(value)

    def as_text(raw: bytes) -> str:
        """Decode with the encoding that the commit declares, if it declares one that fits."""
        try:
            return codecs.decode(raw, decode(headers[b"encoding"][0]))
        except (LookupError, ValueError):
            return decode(raw)

    name, _, rest = as_text(headers[b"author"][0]).partition("<")
    email, _, author_date = rest.partition(">")
    commit_date = headers[b"committer"][0].rpartition(b">")[2].strip()
    seconds = commit_date.partition(b" ")[0]
    return Commit(
        sha=sha,
        parents=tuple(CommitId(decode(parent)) for parent in headers.get(b"parent", [])),
        tree=TreeId(decode(headers[b"tree"][0])),
        author=Person(name.strip(), email),
        author_date=author_date.strip(),
        time=int(seconds) if seconds.isdigit() else 0,
        message=as_text(message),
    )
