"""A git repository: its refs, commits and diffs."""

import os
import re
import tempfile
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Self

from backport.errors import UsageError
from backport.git import diffs, isolation
from backport.git.diffs import FileChange, FilePatch
from backport.git.objects import MAX_READ_AHEAD, ObjectStore, parse_commit
from backport.git.process import (
    BUFFERED,
    Env,
    Pipe,
    Result,
    Runner,
    add_config,
    decode,
    encode,
    failure,
    git_version,
)
from backport.model import BlobId, Commit, CommitId, Person, TreeId
from backport.text.files import MAX_LINE_LENGTH

_LOG_OPTIONS = (
    "--no-commit-header",
    "--encoding=UTF-8",
    "--date=raw",
    "--format=%H%n%P%n%T%n%an%n%ae%n%ad%n%ct%n%B%x00",
)
RECENT_COMMITS = 50  # of a branch. So many show how a project writes its subjects today.

_DIFF_EACH_COMMIT = ("diff-tree", "--stdin", "--always", "--root", *diffs.RAW)
# How many commits one git process diffs: enough to outweigh its start, and few enough to parse meanwhile.
_BATCH = 300

TOKEN_VARIABLE = "BACKPORT_GIT_TOKEN"  # from which our credential helper reads
# The settings that name a program for git to run on a file.
_LOCAL_PROGRAM = re.compile(r"filter\.(?!lfs\.).+\.(clean|smudge|process)|merge\..+\.driver")


class Repository:
    """A clone or a bare repository. Use it in a `with` block, which ends its git processes.

    Methods that list commits or diffs may be called from several threads. `objects` may not.
    """

    def __init__(self, directory: Path, env: Env | None = None) -> None:
        if not directory.is_dir():
            raise UsageError(f"There is no directory {directory}.", "Give -C the path of a clone.")
        self.version = git_version()
        self.env = {"GIT_OPTIONAL_LOCKS": "0", "GIT_FLUSH": "1", **(env or {})}
        self.credentials: dict[str, str] = {}  # variables that only a command which reaches a remote gets
        git_dir, common_dir, object_dir, algorithm, shallow, in_work_tree, *up = _describe(
            directory, self.env
        )
        self.git_dir = Path(git_dir)
        self.common_dir = Path(common_dir)  # shared by all worktrees
        self.shallow = shallow == "true"
        self.work_tree = (directory / up[0]).resolve() if in_work_tree == "true" else None
        self.directory = self.work_tree or directory.absolute()  # the top, so that no path is relative
        self.cleanup = ExitStack()
        self.cleanup.enter_context(isolation.ignored_variables_hidden())
        self.temp = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="backport-")))
        self.git = Runner(self.directory, self.env)  # only for this package
        self.objects = ObjectStore(self.git, self.temp, 64 if algorithm == "sha256" else 40)
        self.cleanup.callback(self.objects.close)
        # Set in a partial clone: fetches many blobs at once, before git would fetch them one by one.
        self.prefetch: Callable[[Iterable[BlobId]], None] | None = None
        self.without_local_attributes: Env = isolation.without_local_attributes(self.common_dir, self.temp)
        # For commands whose answer must not depend on what is checked out, such as its `.gitattributes`.
        self.without_checkout = self.in_empty_work_tree()
        self._differ = Pipe(self.without_checkout, _DIFF_EACH_COMMIT)
        self._differ_lock = Lock()
        self.cleanup.callback(self._differ.close)
        self._object_dir = object_dir
        self._commits: dict[CommitId, Commit] = {}
        self._changes: dict[CommitId, list[FileChange]] = {}
        self._patches: dict[CommitId, list[FilePatch]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def in_empty_work_tree(self, env: Env | None = None) -> Runner:
        """Git in a new, empty directory, with no index and no attributes. Only for this package."""
        folder = Path(tempfile.mkdtemp(dir=self.temp))
        own = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": f"{folder}.index",
            **self.without_local_attributes,
            **(env or {}),
        }
        return Runner(folder, ChainMap(own, self.env))  # `self.env` may get more variables later

    def download_env(self) -> dict[str, str]:
        """The variables for a command that may download: a fetch, or one that needs a missing object.

        Of the programs that it starts, only Git LFS gets the token. No hook runs.
        """
        env = {**self.env, **self.credentials}
        if self.credentials:
            add_config(env, "core.hooksPath", os.devnull)
            for key, command in self.settings.items():
                if command and _LOCAL_PROGRAM.fullmatch(key):
                    add_config(env, key, f"unset {TOKEN_VARIABLE}; {command}")
        return env

    def checkout_env(self) -> dict[str, str]:
        """The variables for a command that writes files, which Git LFS may have to download."""
        return self.download_env() if "filter.lfs.smudge" in self.settings else self.env

    def mark_unshallowed(self) -> None:
        """Forget what was read while the clone was shallow."""
        self.shallow = False
        self.objects.close()
        self._differ.close()
        self._commits.clear()

    @cached_property
    def scratch(self) -> "Repository":
        """A view for trial merges: it reads all that this repository has, and its writes vanish."""
        folder = self.temp / "objects"
        (folder / "info").mkdir(parents=True)
        (folder / "info" / "alternates").write_bytes(encode(self._object_dir) + b"\n")
        view = Repository(self.directory, {**self.env, "GIT_OBJECT_DIRECTORY": str(folder)})
        view.credentials = self.credentials
        view._commits = self._commits
        view._changes = self._changes
        view._patches = self._patches
        view.prefetch = self.prefetch
        return self.cleanup.enter_context(view)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's config, with the last value of each key. Section and variable names are in lower case."""
        settings = {}
        for row in self.git.text("config", "--list", "-z").split("\0")[:-1]:
            key, has_value, value = row.partition("\n")
            settings[key] = value if has_value else "true"
        return settings

    @cached_property
    def remote_names(self) -> list[str]:
        return self.git.text("remote").split()

    @cached_property
    def empty_tree(self) -> TreeId:
        return self.objects.write_empty_tree()

    # Refs

    def refs(self, prefix: str) -> dict[str, CommitId]:
        """The refs below a prefix such as `refs/heads/`, by the rest of their name. Tags are peeled."""
        output = self.git.text("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", prefix)
        refs = {}
        for line in filter(None, output.split("\n")):
            name, *ids = line.rstrip(" ").split(" ")
            refs[name.removeprefix(prefix)] = CommitId(ids[-1])
        return refs

    def symbolic_ref(self, ref: str) -> str | None:
        """The ref that a symbolic ref points to."""
        return decode(self.git.attempt("symbolic-ref", "-q", ref).out).strip() or None

    def is_checked_out(self, branch: str) -> bool:
        """Whether any worktree has this local branch checked out."""
        return bool(self.git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").strip())

    # Commits

    def resolve(self, revision: str) -> CommitId | None:
        """The commit that a revision names, if this clone has it."""
        if revision in self._commits:
            return CommitId(revision)
        found = self.objects.lookup(f"{revision}^{{commit}}")
        if not found or found.kind != "commit":
            return None
        sha = CommitId(found.oid)
        self._commits.setdefault(sha, parse_commit(sha, found.data))
        return sha

    def commit(self, sha: CommitId) -> Commit:
        """Read a commit. Raises if this clone lacks it."""
        if known := self._commits.get(sha):
            return known
        found = self.resolve(sha)
        if not found:
            raise failure("cat-file", f"bad object {sha}")
        return self._commits[found]

    def tree_of(self, sha: CommitId) -> TreeId:
        return self.commit(sha).tree

    def parent_tree(self, commit: Commit) -> TreeId:
        """The tree of a commit's first parent."""
        return self.tree_of(commit.parents[0]) if commit.parents else self.empty_tree

    def is_empty(self, commit: Commit) -> bool:
        """Whether a commit changes nothing."""
        return commit.tree == self.parent_tree(commit)

    def is_ancestor(self, ancestor: CommitId, descendant: CommitId) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", ancestor, descendant).code == 0

    def merge_base(self, one: CommitId, other: CommitId) -> CommitId | None:
        sha = decode(self.git.attempt("merge-base", one, other).out).strip()
        return CommitId(sha) if sha else None

    def merge_bases(self, one: CommitId, others: Sequence[CommitId]) -> list[CommitId]:
        """The newest commits that `one` shares with any of the others."""
        output = decode(self.git.attempt("merge-base", "--all", one, *others).out)
        return [CommitId(sha) for sha in output.split()]

    def log(
        self,
        *tips: CommitId,
        exclude: Sequence[CommitId] = (),
        oldest_first: bool = False,
        first_parent: bool = False,
        merges: bool = True,
        limit: int | None = None,
        containing: Sequence[str] = (),
    ) -> list[Commit]:
        """The commits that `tips` reach and `exclude` do not, newest first.

        With `containing`, only those whose message has one of these texts.
        """
        options = list(_LOG_OPTIONS)
        if oldest_first:
            options += ["--reverse", "--topo-order"]
        if first_parent:
            options.append("--first-parent")
        if not merges:
            options.append("--no-merges")
        if limit is not None:
            options.append(f"--max-count={limit}")
        for text in containing:
            options += ["--fixed-strings", f"--grep={text}"]
        output = self.git.run("rev-list", *options, *tips, "--not", *exclude, "--", env=BUFFERED)
        commits = []
        for record in decode(output).split("\0\n")[:-1]:
            commit = _parse_log_record(record)
            if commit.parents or not self.shallow:  # a shallow clone hides the parents of its oldest commits
                commit = self._commits.setdefault(commit.sha, commit)
            commits.append(commit)
        return commits

    def reachable(self, tips: Iterable[CommitId], exclude: CommitId) -> set[CommitId]:
        """The commits that `tips` reach and `exclude` does not."""
        return set(self._rev_list([*tips, f"^{exclude}"]))

    def commit_times(self, shas: Iterable[CommitId]) -> dict[CommitId, int]:
        """When each of these was committed. One that the clone lacks is left out, and is not fetched."""
        wanted = list(shas)
        if not wanted:
            return {}
        options = ("--no-walk", "--timestamp", "--ignore-missing", "--missing=allow-any")
        words = self._rev_list(wanted, *options)
        return {sha: int(time) for time, sha in zip(words[::2], words[1::2], strict=True)}

    def ancestors_among(self, shas: Iterable[CommitId], tip: CommitId) -> set[CommitId]:
        """Those of these commits that `tip` reaches. The clone need not have the others."""
        present = set(self.commit_times(shas))
        return present - self.reachable(present, exclude=tip) if present else set()

    def descendants(self, start: CommitId, tip: CommitId) -> set[CommitId]:
        """The commits up to `tip` that descend from `start`, and `start` itself."""
        return {start, *self._rev_list([tip, f"^{start}"], "--ancestry-path")}

    def commits_touching(self, paths: Iterable[str], tip: CommitId, exclude: CommitId) -> list[CommitId]:
        """The commits of a range, merges aside, that change any of these paths."""
        one_line_paths = [path for path in paths if "\n" not in path]
        return self._rev_list([tip, f"^{exclude}", "--", *one_line_paths], "--full-history", "--no-merges")

    def merges_touching(self, paths: Iterable[str], tip: CommitId, exclude: CommitId) -> list[CommitId]:
        """The merges on the first-parent line that change any of these paths."""
        return self._rev_list([tip, f"^{exclude}", "--", *paths], "--first-parent", "--merges")

    def last_changing(self, line: bytes, path: str, tip: CommitId) -> list[CommitId]:
        """The newest commit that adds this line to a file or removes it, if there is one."""
        text = os.fsdecode(line.partition(b"\0")[0][:MAX_LINE_LENGTH])
        options = ("--format=%H", "--max-count=1", "--no-textconv", "--no-show-signature", f"-S{text}")
        output = self.git.text("log", *options, tip, "--", path, env={"GIT_LITERAL_PATHSPECS": "1"})
        return [CommitId(sha) for sha in output.split()]

    def subjects(self, tip: CommitId) -> dict[CommitId, str]:
        """The subject of each commit that `tip` reaches, newest first."""
        output = self.git.text("rev-list", "--no-commit-header", "--format=%H %s", tip, "--", env=BUFFERED)
        subjects = {}
        for line in output.split("\n"):
            sha, _, subject = line.partition(" ")
            subjects[CommitId(sha)] = subject
        return subjects

    def _rev_list(self, lines: Sequence[str], *options: str) -> list[CommitId]:
        """Revisions and paths go in on stdin, since there may be thousands."""
        env = {**BUFFERED, "GIT_LITERAL_PATHSPECS": "1"}
        output = self.git.text("rev-list", *options, "--stdin", stdin="\n".join(lines) + "\n", env=env)
        return [CommitId(sha) for sha in output.split()]

    # Diffs

    def changes(self, shas: Iterable[CommitId]) -> dict[CommitId, list[FileChange]]:
        """The files that each commit changed against its first parent. No blob is read."""
        wanted = list(dict.fromkeys(shas))
        unread = [sha for sha in wanted if sha not in self._changes]
        if 0 < len(unread) <= MAX_READ_AHEAD:
            self._changes.update(self._few_changes(unread))
            unread = []
        for result in self._diff_in_batches(unread) if unread else ():
            if result.code:
                raise failure("diff-tree", result.err)
            for sha, text in diffs.split_by_commit(result.out):
                self._changes[sha] = diffs.parse_changes(text)
        return {sha: self._changes[sha] for sha in wanted}

    def all_changes(self, shas: Iterable[CommitId]) -> list[FileChange]:
        """The changed files of all these commits, in one list."""
        return [change for files in self.changes(shas).values() for change in files]

    def changed_paths(self, shas: Iterable[CommitId]) -> set[str]:
        """Every path that one of these commits changes."""
        return {change.path for change in self.all_changes(shas)}

    def patches(self, shas: Iterable[CommitId]) -> dict[CommitId, list[FilePatch]]:
        """Each commit's diff against its first parent. Asking for many at once is faster."""
        wanted = list(dict.fromkeys(shas))
        unread = [sha for sha in wanted if sha not in self._patches]
        if unread and self.prefetch:
            blobs = []
            for change in self.all_changes(unread):
                blobs += change.blobs
            self.prefetch(blobs)
        self._read_patches(unread)
        for index, sha in enumerate(unread):
            if sha not in self._patches:  # git stopped here, so go on with the rest of its batch
                self._patches[sha] = self._readable_patches(sha)
                rest = unread[index : index + _BATCH]
                self._read_patches([each for each in rest if each not in self._patches])
        return {sha: self._patches[sha] for sha in wanted}

    def changes_between(self, old: CommitId | TreeId, new: CommitId | TreeId) -> list[FileChange]:
        """The files that differ between two trees."""
        output = self.without_checkout.run("diff-tree", *diffs.RAW, old, new, "--")
        return diffs.parse_changes(output)

    def patches_between(
        self, old: CommitId | TreeId, new: CommitId | TreeId, paths: Collection[str] = ()
    ) -> list[FilePatch]:
        """The patch of each file that differs, or of these only. A file that the clone lacks is left out."""
        git = self.without_checkout
        args = (
            "diff-tree",
            *diffs.RAW,
            *diffs.PATCH,
            old,
            new,
            "--",
            *(f":(literal){path}" for path in paths),
        )
        result = git.attempt(*args, env=BUFFERED)
        if not result.code:
            return diffs.parse_patches(result.out)
        excluded = []
        for change in self.changes_between(old, new):
            if any(self.objects.size(oid) is None for oid in change.blobs):
                excluded.append(f":(exclude,literal){change.path}")
        return diffs.parse_patches(git.run(*args, *excluded, env=BUFFERED))

    def diff_text(self, old: TreeId, new: TreeId) -> str:
        """The difference between two trees, as a patch for a person to read."""
        options = ("-p", "-M", "--no-ext-diff", "--no-textconv")
        return self.without_checkout.text("diff-tree", *options, old, new)

    def diff_of_commits(self, shas: Iterable[CommitId]) -> str:
        """Each commit's patch in turn, for a person to read."""
        commits = map(self.commit, shas)
        return "\n".join(self.diff_text(self.parent_tree(commit), commit.tree) for commit in commits)

    def _few_changes(self, shas: Sequence[CommitId]) -> Iterator[tuple[CommitId, list[FileChange]]]:
        """One process serves these, since a new one costs more than they do. It echoes the last `.`."""
        request = decode(self._with_first_parents(shas)) + "."
        with self._differ_lock:
            answer = self._differ.ask(request)
            lines = []
            while (line := answer.readline()) != b".\n":
                if not line:
                    raise self._differ.died()
                lines.append(line)
        return ((sha, diffs.parse_changes(text)) for sha, text in diffs.split_by_commit(b"".join(lines)))

    def _read_patches(self, shas: Sequence[CommitId]) -> None:
        """Cache the patches of these commits. A batch ends at the first with a blob that the clone lacks."""
        for result in self._diff_in_batches(shas, *diffs.PATCH):
            texts = list(diffs.split_by_commit(result.out))
            if result.code:
                texts = texts[:-1]  # git stopped in the middle of that one
            for sha, text in texts:
                patches = diffs.parse_patches(text)
                self._patches[sha] = patches
                self._changes.setdefault(sha, [patch.change for patch in patches])

    def _diff_in_batches(self, shas: Sequence[CommitId], *options: str) -> Iterator[Result]:
        """Git's diffs of these commits. It works on the next batches while the caller parses one."""

        def diff(stdin: bytes) -> Result:
            return self.without_checkout.attempt(*_DIFF_EACH_COMMIT, *options, stdin=stdin, env=BUFFERED)

        batches = [
            self._with_first_parents(shas[start : start + _BATCH]) for start in range(0, len(shas), _BATCH)
        ]
        if len(batches) <= 1:
            yield from map(diff, batches)
            return
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(diff, batches)

    def _readable_patches(self, sha: CommitId) -> list[FilePatch]:
        """A commit's patches, with no lines for the files whose blobs the clone lacks."""
        patches = self.patches_between(self.parent_tree(self.commit(sha)), sha)
        readable = {patch.change for patch in patches}
        return patches + [FilePatch(each, b"") for each in self.all_changes([sha]) if each not in readable]

    def _with_first_parents(self, shas: Sequence[CommitId]) -> bytes:
        """Input for `diff-tree --stdin`: on each line a commit, and the parent to compare it with."""
        lines = []
        for sha in shas:
            lines.append(" ".join([sha, *self.commit(sha).parents[:1]]) + "\n")
        return "".join(lines).encode()


def _describe(directory: Path, env: Env) -> list[str]:
    """Where a repository keeps its files and what kind it is, a line for each option below."""
    result = Runner(directory.absolute(), env).attempt(
        "rev-parse",
        "--path-format=absolute",
        "--git-dir",
        "--git-common-dir",
        *("--git-path", "objects"),
        "--show-object-format",
        "--is-shallow-repository",
        "--is-inside-work-tree",
        "--show-cdup",
    )
    if result.code:
        reason = result.err.strip().removeprefix("fatal: ")
        raise UsageError(f"Cannot use {directory}: {reason}", "Run inside a clone, or give -C DIR.")
    return decode(result.out).split("\n")


def _parse_log_record(record: str) -> Commit:
    sha, parents, tree, name, email, author_date, time, message = record.split("\n", 7)
    parent_ids = tuple(map(CommitId, parents.split()))
    author = Person(name, email)
    return Commit(CommitId(sha), parent_ids, TreeId(tree), author, author_date, int(time or 0), message)
