"""A git repository: its refs, commits and diffs."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from backport.errors import UsageError
from backport.git import diffs
from backport.git.diffs import FileChange, FilePatch
from backport.git.objects import Objects, parse_commit
from backport.git.process import Done, Env, Process, Runner, decode, encode, failure, git_version
from backport.model import Commit, Person

_LOG_FORMAT = "--format=%H%n%P%n%T%n%an%n%ae%n%ad%n%ct%n%B%x00"


class Repository(Runner):
    """Use it in a `with` block. `attempt`, `run`, `text` and `log` may be called from several threads."""

    def __init__(self, directory: Path, env: Env | None = None) -> None:
        if not directory.is_dir():
            raise UsageError(f"There is no directory {directory}.", "Give -C the path of a clone.")
        self.version = git_version()
        super().__init__(directory.absolute(), {"GIT_OPTIONAL_LOCKS": "0", "GIT_FLUSH": "1", **(env or {})})
        done = self.attempt(
            *(
                "rev-parse",
                "--path-format=absolute",
                "--git-dir",
                "--git-common-dir",
                "--git-path",
                "objects",
            ),
            *("--show-object-format", "--is-shallow-repository", "--is-inside-work-tree", "--show-cdup"),
        )
        if done.code:
            reason = done.err.strip().removeprefix("fatal: ")
            raise UsageError(f"Cannot use {directory}: {reason}", "Run inside a clone, or give -C DIR.")
        git_dir, common, objects, algorithm, shallow, inside, *up = decode(done.out).split("\n")
        self.git_dir, self.common_dir, self._object_dir = Path(git_dir), Path(common), objects
        self.shallow = shallow == "true"
        self.work_tree = (self.directory / up[0]).resolve() if inside == "true" else None
        self.directory = self.work_tree or self.directory  # the top, so that paths are never relative
        self.cleanup = ExitStack()
        self.temp = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="backport-")))
        self.objects = Objects(self, self.temp, 64 if algorithm == "sha256" else 40)
        self.cleanup.callback(self.objects.close)
        self.prefetch: Callable[[Iterable[str]], None] | None = None  # fetches blobs, in a partial clone
        self._commits: dict[str, Commit] = {}
        self._changes: dict[str, list[FileChange]] = {}
        self._patches: dict[str, list[FilePatch]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def spawn(self, args: Sequence[str], env: Env | None = None, prefix: Sequence[str] = ()) -> Process:
        if args[0] in ("diff-tree", "grep"):  # they would load a checkout's whole index, and not use it
            env = {"GIT_INDEX_FILE": str(self.temp / "no-index"), **(env or {})}
        return super().spawn(args, env, prefix)

    def deepened(self) -> None:
        """Forget what was read while the clone was shallow."""
        self.shallow = False
        self.objects.close()
        self._commits.clear()

    @cached_property
    def scratch(self) -> "Repository":
        """A view for trial merges: it reads all that this repository has, and its writes vanish."""
        folder = self.temp / "objects"
        (folder / "info").mkdir(parents=True)
        (folder / "info" / "alternates").write_bytes(encode(self._object_dir) + b"\n")
        view = Repository(self.directory, {**self.env, "GIT_OBJECT_DIRECTORY": str(folder)})
        view._commits, view._changes, view._patches = self._commits, self._changes, self._patches
        view.prefetch = self.prefetch
        return self.cleanup.enter_context(view)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's config, with the last value of each key. Section and variable names are in lower case."""
        rows = (row.partition("\n") for row in self.text("config", "--list", "-z").split("\0") if row)
        return {key: value if given else "true" for key, given, value in rows}

    @cached_property
    def empty_tree(self) -> str:
        return self.objects.write("tree", b"")

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Full ref names, each with the commit that it leads to."""
        shown = self.text("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", *prefixes)
        return {row[0]: row[-1] for line in shown.split("\n") if (row := line.strip(" ").split(" "))[0]}

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names, if this clone has it."""
        if revision in self._commits:
            return revision
        found = self.objects.lookup(f"{revision}^{{commit}}")
        if not found or found[1] != "commit":
            return None
        self._commits.setdefault(found[0], parse_commit(found[0], found[2]))
        return found[0]

    def commit(self, sha: str) -> Commit:
        if not (found := self.resolve(sha)):
            raise failure(["cat-file"], f"bad object {sha}")
        return self._commits[found]

    def parent_tree(self, commit: Commit) -> str:
        return self.commit(commit.parents[0]).tree if commit.parents else self.empty_tree

    def log(self, *args: str) -> list[Commit]:
        """The commits that `git rev-list` gives for these arguments. Put `--` before paths."""
        options = ("--no-commit-header", "--encoding=UTF-8", "--date=raw", _LOG_FORMAT)
        shown = self.run(
            "rev-list", *options, *args, *(() if "--" in args else ("--",)), env={"GIT_FLUSH": "0"}
        )
        commits = []
        for record in decode(shown).split("\0\n")[:-1]:
            sha, parents, tree, name, email, date, time, message = record.split("\n", 7)
            commit = Commit(
                sha, tuple(parents.split()), tree, Person(name, email), date, int(time or 0), message
            )
            if not (self.shallow and not parents) and "--parents" not in args:  # those may hide parents
                commit = self._commits.setdefault(sha, commit)
            commits.append(commit)
        return commits

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return not self.attempt("merge-base", "--is-ancestor", ancestor, descendant).code

    def merge_base(self, one: str, other: str) -> str | None:
        return decode(self.attempt("merge-base", one, other).out).strip() or None

    def changes(self, shas: Iterable[str]) -> dict[str, list[FileChange]]:
        """The files that each commit changed against its first parent. One process; reads no blob."""
        wanted = list(dict.fromkeys(shas))
        if new := [sha for sha in wanted if sha not in self._changes]:
            shown = self.run(*self._diff_tree(), stdin=self._against_parents(new), env={"GIT_FLUSH": "0"})
            self._changes.update((sha, diffs.parse_changes(text)) for sha, text in diffs.by_commit(shown))
        return {sha: self._changes[sha] for sha in wanted}

    def patches(self, shas: Iterable[str]) -> dict[str, list[FilePatch]]:
        """Each commit's diff against its first parent. One process for all that are not cached."""
        wanted = list(dict.fromkeys(shas))
        new = [sha for sha in wanted if sha not in self._patches]
        if new and self.prefetch:
            self.prefetch(oid for files in self.changes(new).values() for file in files for oid in file.blobs)
        while new:
            done = self.attempt(*self._diff_tree(*diffs.PATCH), stdin=self._against_parents(new))
            texts = list(diffs.by_commit(done.out))
            for sha, text in texts[:-1] if done.code else texts:
                self._patches[sha] = diffs.parse_patches(text)
                self._changes.setdefault(sha, [patch.change for patch in self._patches[sha]])
            new = [sha for sha in new if sha not in self._patches]
            if new:
                self._patches[new[0]] = self._readable_patches(new[0])
                del new[0]
        return {sha: self._patches[sha] for sha in wanted}

    def _readable_patches(self, sha: str) -> list[FilePatch]:
        """Git gives up at a blob that the clone lacks, so leave those files out of its sight."""
        files = self.changes([sha])[sha]
        lacking = [file for file in files if any(self.objects.read(oid) is None for oid in file.blobs)]
        paths = [f":(exclude,literal){file.path}" for file in lacking]
        shown = self.run(*self._diff_tree(*diffs.PATCH), "--", *paths, stdin=self._against_parents([sha]))
        return diffs.parse_patches(shown) + [FilePatch(file, b"") for file in lacking]

    def merge_texts(self, base: bytes, ours: bytes, theirs: bytes, *options: str) -> Done:
        """`git merge-file`. Its exit code counts the conflicts, up to 127."""
        with tempfile.TemporaryDirectory(dir=self.temp) as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file, data in zip(files, (ours, base, theirs), strict=True):
                file.write_bytes(data)
            return self.attempt("merge-file", "-p", *options, *map(str, files))

    def changes_between(self, old: str, new: str) -> list[FileChange]:
        """The files that differ between two trees or commits."""
        return diffs.parse_changes(self.run("diff-tree", *diffs.RAW, old, new, "--"))

    @staticmethod
    def _diff_tree(*options: str) -> tuple[str, ...]:
        return ("diff-tree", "--stdin", "--always", "--root", *diffs.RAW, *options)

    def _against_parents(self, shas: list[str]) -> bytes:
        return "".join(" ".join([sha, *self.commit(sha).parents[:1]]) + "\n" for sha in shas).encode()
