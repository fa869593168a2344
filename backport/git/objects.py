"""Reads and writes git objects through long-lived processes."""

import codecs
from collections.abc import Mapping
from pathlib import Path

from backport.errors import GitError
from backport.git.process import Pipe, Runner, decode, encode
from backport.model import Commit, Entry, Person

TREE = "40000"


class Objects:
    def __init__(self, runner: Runner, scratch: Path, oid_length: int) -> None:
        self._runner, self._scratch, self._oid_bytes = runner, scratch, oid_length // 2
        self._reader = Pipe(runner, ["cat-file", "--batch"])
        self._writers: dict[str, Pipe] = {}
        self._trees: dict[str, dict[str, Entry]] = {}

    def close(self) -> None:
        for pipe in (self._reader, *self._writers.values()):
            pipe.close()

    def lookup(self, name: str) -> tuple[str, str, bytes] | None:
        """The id, type and content of whatever git's revision syntax names."""
        if "\n" in name or "\0" in name:
            return None
        answer = self._reader.ask(name)
        header = answer.readline()
        if not header:  # some versions of git die over an object that a partial clone may not fetch
            self._reader.close()
            return None
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        oid, kind, size = header.decode().split()
        return oid, kind, answer.read(int(size) + 1)[:-1]

    def read(self, oid: str) -> bytes | None:
        """An object's content, or None when this clone lacks it."""
        found = self.lookup(oid)
        return found[2] if found else None

    def tree(self, oid: str) -> dict[str, Entry]:
        """The entries of one tree, by name. Do not change the result: it is cached."""
        if oid not in self._trees:
            if (data := self.read(oid)) is None:
                raise GitError(f"This clone lacks the tree {oid}.", "Run without --offline, or fetch it.")
            entries, at = {}, 0
            while at < len(data):
                end = data.index(b"\0", at)
                mode, _, name = decode(data[at:end]).partition(" ")
                at = end + 1 + self._oid_bytes
                entries[name] = Entry(mode.lstrip("0"), data[end + 1 : at].hex())
            if len(self._trees) > 2000:
                self._trees.clear()
            self._trees[oid] = entries
        return self._trees[oid]

    def entry(self, tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(TREE, tree)
        for name in path.split("/"):
            found = self.tree(found.oid).get(name) if found and found.mode == TREE else None
        return found

    def file(self, tree: str, path: str) -> bytes | None:
        """The content of a file or symlink in a tree."""
        found = self.entry(tree, path)
        return self.read(found.oid) if found and found.mode not in (TREE, "160000") else None

    def write(self, kind: str, data: bytes) -> str:
        if kind not in self._writers:
            args = ["hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths"]
            self._writers[kind] = Pipe(self._runner, args)
        file = self._scratch / "object"
        file.write_bytes(data)
        oid = self._writers[kind].ask(file.as_posix()).readline().decode().strip()
        file.unlink(missing_ok=True)  # ext4 flushes a file that is truncated and written again
        if not oid:
            raise self._writers[kind].died()
        return oid

    def edit_tree(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """The tree with these paths replaced, or removed where the entry is None."""
        return self._edit(tree, edits) or self.write("tree", b"")

    def _edit(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
        entries: dict[str, Entry | None] = dict(self.tree(tree)) if tree else {}
        below: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        for name, inner in below.items():
            old = entries.get(name)
            folder = old.oid if old and old.mode == TREE else None
            if new := self._edit(folder, inner):
                entries[name] = Entry(TREE, new)
            elif folder:
                entries[name] = None
        rows = sorted((encode(n + "/" * (e.mode == TREE)), n, e) for n, e in entries.items() if e)
        data = b"".join(encode(f"{e.mode} {name}\0") + bytes.fromhex(e.oid) for _, name, e in rows)
        return self.write("tree", data) if data else None


def parse_commit(sha: str, data: bytes) -> Commit:
    head, _, message = data.partition(b"\n\n")
    fields: dict[bytes, list[bytes]] = {}
    for line in head.split(b"\n"):
        key, _, value = line.partition(b" ")
        fields.setdefault(key, []).append(value)

    def text(raw: bytes) -> str:
        try:
            return codecs.decode(raw, decode(fields[b"encoding"][0]))
        except (LookupError, ValueError):
            return decode(raw)

    name, _, rest = text(fields[b"author"][0]).partition("<")
    email, _, date = rest.partition(">")
    time = fields[b"committer"][0].rpartition(b">")[2].split()
    return Commit(
        sha,
        tuple(map(decode, fields.get(b"parent", []))),
        decode(fields[b"tree"][0]),
        Person(name.strip(), email),
        date.strip(),
        int(time[0]) if time and time[0].isdigit() else 0,
        text(message),
    )
