"""Git's own three-way merge, in the object database."""

import re
import select
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from backport.git.process import Pipe, Runner, decode, failure
from backport.git.repository import Repository
from backport.model import Commit, Conflict, Entry

_ARGS = ("merge-tree", "--write-tree", "-z")
_NOBODY = "backport <> 4102444800 +0000"  # newer than any real commit, so that git finds the base at once
_SIDE_SUFFIX = re.compile(r"~[0-9a-f]{40,64}(?:_\d+)?$")  # git's name for a file that a directory displaced
_KINDS = {"contents": "content", "directory rename suggested": "file location"}


class Merge(NamedTuple):
    """With conflicts, `tree` holds markers and must never be committed."""

    tree: str
    clean: bool
    conflicts: list[Conflict]


class Merger:
    """Merges as `git cherry-pick` would on a checkout of `checkout`, whose attributes apply.

    It lives as long as its repository, unless closed before.
    """

    def __init__(self, repo: Repository, checkout: str) -> None:
        self.repo, self._checkout = repo, checkout
        self._wrapped: dict[tuple[str, str], str] = {}
        repo.cleanup.callback(self.close)

    def close(self) -> None:
        if pipe := self.__dict__.get("_pipe"):
            pipe.close()

    def pick(self, onto: str, commit: Commit) -> Merge:
        """Apply a commit's diff against its first parent to the tree `onto`."""
        return self.merge(self.repo.parent_tree(commit), onto, commit.tree, commit)

    def revert(self, onto: str, commit: Commit) -> Merge:
        return self.merge(commit.tree, onto, self.repo.parent_tree(commit))

    def merge(self, base: str, ours: str, theirs: str, picked: Commit | None = None) -> Merge:
        """Merge three trees. `picked` is a commit from `base` to `theirs`, where there is one."""
        if base == ours or ours == theirs:
            return Merge(theirs, True, [])
        if base == theirs:
            return Merge(ours, True, [])
        if self._pipe:
            return self._ask(self._pipe, self._pipe.ask(self._question(base, ours, theirs, picked)))
        done = self.runner.attempt(*_ARGS, *self._sides(base, ours, theirs, picked))
        if done.code > 1 or not done.out:  # 1 is a conflict, and also an unknown revision
            raise failure(_ARGS, done.err)
        return _parse(not done.code, iter([*decode(done.out).split("\0"), ""]))

    @cached_property
    def runner(self) -> Runner:
        """Git in an empty work tree that has the attributes of `checkout`, and no others."""
        folder = Path(tempfile.mkdtemp(dir=self.repo.temp))
        env = {
            **self.repo.env,
            "GIT_DIR": str(self.repo.git_dir),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": f"{folder}.index",
        }
        if self.repo.version >= (2, 43):
            return Runner(folder, {**env, "GIT_ATTR_SOURCE": self._checkout})
        names = self.repo.run("ls-tree", "-r", "-z", "--name-only", self._checkout)
        for name in names.split(b"\0") if b".gitattributes\0" in names else ():
            if name.endswith(b".gitattributes"):
                path = decode(name)
                file = (folder / path).resolve()
                found = self.repo.objects.lookup(f"{self._checkout}:{path}")
                if found and file.is_relative_to(folder.resolve()):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(found[2])
        return Runner(folder, env)

    @cached_property
    def _pipe(self) -> Pipe | None:
        """One process for all merges, where git can be made to answer before its input ends."""
        args = (*_ARGS, "--stdin")
        if self.repo.version >= (2, 49):
            return Pipe(self.runner, args)
        if self.repo.version < (2, 39) or sys.platform != "linux" or not shutil.which("stdbuf"):
            return None
        pipe = Pipe(self.runner, args, prefix=("stdbuf", "-o0"))
        empty = self.repo.empty_tree
        answer = pipe.ask(self._question(empty, empty, empty, None))
        if select.select([answer], [], [], 2)[0]:  # stdbuf has no hold on a static binary
            self._ask(pipe, answer)
            return pipe
        pipe.close()
        return None

    def _question(self, base: str, ours: str, theirs: str, picked: Commit | None) -> str:
        if self.repo.version >= (2, 45):
            return f"{base} -- {ours} {theirs}"
        return " ".join(self._sides(base, ours, theirs, picked))

    def _sides(self, base: str, ours: str, theirs: str, picked: Commit | None) -> tuple[str, str]:
        """Throwaway commits whose merge base has the tree `base`: older git takes no bare trees."""
        if picked and picked.parents:
            return self._wrap(ours, f"parent {picked.parents[0]}\n"), picked.sha
        parent = f"parent {self._wrap(base, '')}\n"
        return self._wrap(ours, parent), self._wrap(theirs, parent)

    def _wrap(self, tree: str, parent: str) -> str:
        if (tree, parent) not in self._wrapped:
            text = f"tree {tree}\n{parent}author {_NOBODY}\ncommitter {_NOBODY}\n\nmerge\n"
            self._wrapped[tree, parent] = self.repo.objects.write("commit", text.encode())
        return self._wrapped[tree, parent]

    @staticmethod
    def _ask(pipe: Pipe, answer: IO[bytes]) -> Merge:
        fields = _fields(answer, pipe.died)
        return _parse(next(fields) == "1", fields)


def _fields(stream: IO[bytes], died: Callable[[], Exception]) -> Iterator[str]:
    rest = b""
    while chunk := stream.read1():  # type: ignore[attr-defined]
        *whole, rest = (rest + chunk).split(b"\0")
        yield from map(decode, whole)
    raise died()


def _parse(clean: bool, fields: Iterator[str]) -> Merge:
    tree = next(fields)
    stages: dict[str, dict[str, Entry]] = {}
    while row := next(fields):
        facts, _, path = row.partition("\t")
        mode, oid, stage = facts.split()
        stages.setdefault(path, {})[stage] = Entry(mode, oid)
    kinds: dict[str, str] = {}
    while not clean and (count := next(fields)):
        if not count.isdigit():  # advice about submodules, which ends the record
            break
        paths = [next(fields) for _ in range(int(count))]
        kind, _ = next(fields), next(fields)
        if found := re.match(r"CONFLICT ?\((.*)\)", kind):
            for path in paths:
                if kinds.get(path, "content") == "content":
                    kinds[path] = _KINDS.get(found[1], found[1])
    conflicts = []
    for path in stages or kinds:  # a split directory rename leaves no stages
        sides, kind = stages.get(path, {}), kinds.get(path, "content")
        kind = "add/add" if kind == "content" and "1" not in sides else kind
        conflicts.append(Conflict(_SIDE_SUFFIX.sub("", path), kind, *map(sides.get, "123")))
    return Merge(tree, clean, conflicts)
