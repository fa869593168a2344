"""The directory in which a user's command sees a planned tree as files.

It is not a linked worktree, because that would share the clone's config, which may hold a token. It is a
repository of its own that borrows the clone's objects. We write its files with the clone's git directory,
so LFS and partial clones fetch what they lack as usual.
"""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from backport.errors import GitError, redact
from backport.git import isolation
from backport.git.process import Runner, add_config, encode
from backport.git.repository import Repository
from backport.model import CommitId, Conflict, TreeId

_NOBODY = "backport <>"
_SETTINGS: isolation.Settings = {
    **isolation.WORKTREE_SETTINGS,
    "core.bare": "false",
    "gc.auto": "0",
}


class CommandWorktree:
    """A checkout at `path` that is kept between runs. `base` is the commit that the trees build on.

    `remote_url` is what relative submodule URLs start from. Without one, nothing is downloaded.
    """

    def __init__(self, repo: Repository, path: Path, base: CommitId, remote_url: str | None) -> None:
        self.path = path
        self._repo = repo
        self._base = base
        self._remote_url = remote_url
        self._git_dir = path / ".git"
        self._index = path.with_name(f"{path.name}.index")  # ours; the command gets a copy

    def open(self) -> None:
        """Make its repository anew, with the clone's tags. Files and submodules of earlier runs stay."""
        self._git_dir.mkdir(parents=True, exist_ok=True)
        Path(f"{self._index}.lock").unlink(missing_ok=True)  # from a run that was killed
        for entry in self._git_dir.iterdir():
            if entry.is_file():
                entry.unlink()
            elif entry.name != "modules":
                shutil.rmtree(entry)
        object_format = self._repo.settings.get("extensions.objectformat", "sha1")
        self._own_git().run("init", "--quiet", "--template=", f"--object-format={object_format}")
        alternates = self._git_dir / "objects" / "info" / "alternates"
        alternates.write_bytes(encode(f"{self._repo.common_dir / 'objects'}\n"))
        if self._repo.shallow:
            shutil.copy(self._repo.common_dir / "shallow", self._git_dir)
        tags = self._clone_git().text("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        if tags:  # a build may take its version from `git describe`
            self._own_git().text("update-ref", "--stdin", stdin=f"{tags}\n")

    def check_out(self, tree: TreeId) -> None:
        """Make the tracked files match a tree. Files that do not change keep their times.

        If one of the base's files goes, so does all build output: few builds remove what they made of it.
        """
        self._wait_for_next_second()
        if self._loses_file_of_base(tree):
            self.remove_untracked()
        self._clone_git().run("read-tree", "--reset", "-u", tree)
        self._index.touch()
        shutil.copy2(self._index, self._git_dir / "index")
        self._own_git().run("update-ref", "--no-deref", "HEAD", self._commit_of(tree))

    def update_submodules(self, tree: TreeId) -> None:
        """Check out the submodules of the tree that is checked out."""
        if not self._repo.objects.entry(tree, ".gitmodules"):
            return
        env = dict(self._repo.env)
        if self._remote_url:
            add_config(env, "remote.origin.url", redact(self._remote_url).replace("***@", ""))
        else:
            self._use_local_submodules(env)
        git = self._own_git(env)
        git.run("submodule", "--quiet", "sync", "--recursive")
        result = git.attempt(
            "submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout"
        )
        if result.code:
            hint = "Check that this token can read them. With --offline, check them out in your clone first."
            raise GitError(f"The submodules could not be checked out: {result.err.strip()[-2000:]}", hint)

    def mark_unmerged(self, conflicts: Sequence[Conflict]) -> None:
        """Put the sides of each conflict into the command's index, as `git cherry-pick` would."""
        rows = []
        for conflict in conflicts:
            rows.append(f"0 {'0' * len(self._base)}\t{conflict.path}\0")
            for stage, side in enumerate((conflict.base, conflict.ours, conflict.theirs), 1):
                if side:
                    rows.append(f"{side.mode} {side.oid} {stage}\t{conflict.path}\0")
        self._own_git().text("update-index", "-z", "--index-info", stdin="".join(rows))

    def unmerged_paths(self) -> set[str]:
        """Those of them that the command has not given to `git add` or `git rm`."""
        return {row.partition("\t")[2] for row in self._list_files(self._own_git(), "--unmerged")}

    def remove_untracked(self) -> None:
        self._clone_git().run("clean", "-ffdxq")

    def untracked_files(self) -> set[tuple[str, int]]:
        """The files that the checked-out tree lacks and git does not ignore, each with its time."""
        paths = self._list_files(self._clone_git(), "--others", "--exclude-standard")
        return {(path, (self.path / path).lstat().st_mtime_ns) for path in paths}

    def added_paths(self) -> set[str]:
        """The new files that the command gave to `git add`."""
        return self._list_files(self._own_git()) - self._list_files(self._clone_git())

    def snapshot(self, new_paths: set[str]) -> TreeId:
        """The tracked files as they are now, and these new ones, as a tree of the clone."""
        git = self._clone_git()
        git.run("add", "--update")
        git.text(
            "update-index",
            "--add",
            "--remove",
            "-z",
            "--stdin",
            stdin="".join(f"{path}\0" for path in new_paths),
        )
        return TreeId(git.text("write-tree"))

    def _loses_file_of_base(self, tree: TreeId) -> bool:
        changes = self._repo.changes_between(self._repo.tree_of(self._base), tree)
        return any(change.status == "D" and (self.path / change.path).exists() for change in changes)

    def _wait_for_next_second(self) -> None:
        """Python and other tools miss a change if a file keeps its size and the second of its time."""
        if self._index.exists():
            next_second = int(self._index.stat().st_mtime) + 1.02  # file times lag the clock a little
            time.sleep(min(max(0.0, next_second - time.time()), 1.02))

    def _commit_of(self, tree: TreeId) -> CommitId:
        base = self._repo.commit(self._base)
        if tree == base.tree:
            return base.sha
        signature = f"{_NOBODY} {base.time} +0000"
        header = f"tree {tree}\nparent {base.sha}\nauthor {signature}\ncommitter {signature}\n"
        return self._repo.objects.write_commit(f"{header}\nPlanned backport\n")

    def _use_local_submodules(self, env: dict[str, str]) -> None:
        """Clone each submodule from the copy that the user's clone has."""
        env["GIT_ALLOW_PROTOCOL"] = "file"
        listing = self._own_git().attempt("config", "--file", ".gitmodules", "--list", "-z").out
        for row in listing.decode(errors="replace").split("\0"):
            key = row.partition("\n")[0]
            if key.startswith("submodule.") and key.endswith(".url"):
                name = key.removeprefix("submodule.").removesuffix(".url")
                add_config(env, key, str(self._repo.common_dir / "modules" / name))

    def _list_files(self, git: Runner, *options: str) -> set[str]:
        return set(git.text("ls-files", "-z", *options).split("\0")[:-1])

    def _clone_git(self) -> Runner:
        """Git with the clone's objects and config, and this directory's files."""
        places = {
            "GIT_DIR": str(self._repo.git_dir),
            "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(self._index),
        }
        return Runner(self.path, {**self._repo.env, **isolation.overrides(_SETTINGS), **places})

    def _own_git(self, env: Mapping[str, str] | None = None) -> Runner:
        """Git in this directory's own repository."""
        return Runner(self.path, {**(env or {}), **isolation.overrides(_SETTINGS)})
