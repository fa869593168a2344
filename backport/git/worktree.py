"""The two kinds of checkout: a linked worktree for a person, and a separate one for a user's command."""

import posixpath
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from backport.errors import GitError, excerpt, redact
from backport.git import isolation
from backport.git.commits import committer_env
from backport.git.isolation import WORKTREE_SETTINGS
from backport.git.merge import Merge, parse_stages
from backport.git.objects import SUBMODULE_MODE, format_commit
from backport.git.process import Porcelain, Runner, add_config, encode
from backport.git.repository import Repository
from backport.model import Commit, CommitId, Conflict, Entry, Person, TreeId

_NOBODY = "backport <>"
_SETTINGS: isolation.Settings = {
    **isolation.WORKTREE_SETTINGS,
    "core.bare": "false",
    "core.sparseCheckout": "false",  # a build needs every file
    "gc.auto": "0",
}


class Worktree:
    """A worktree of `repo` at `path`, with a detached HEAD. It need not exist yet.

    If the clone is a sparse checkout, git gives the worktree a copy of its patterns.
    """

    def __init__(self, repo: Repository, path: Path) -> None:
        self.path = path
        self._repo = repo
        self._git = Porcelain(path, {**repo.checkout_env(), "GIT_LITERAL_PATHSPECS": "1"}, WORKTREE_SETTINGS)

    @property
    def exists(self) -> bool:
        return (self.path / ".git").exists()

    def create(self, start: CommitId) -> None:
        git = Porcelain(self._repo.directory, self._repo.checkout_env(), WORKTREE_SETTINGS)
        git.run("worktree", "add", "--quiet", "--detach", "--", self.path, start)

    def remove(self) -> None:
        """Delete the worktree, with whatever is in it."""
        git = Porcelain(self._repo.directory, self._repo.env)
        git.run("worktree", "remove", "--force", "--", self.path)

    def show_conflicts(self, conflicts: Sequence[Conflict]) -> None:
        """Widen a sparse checkout to these files, so that a person can edit and `git add` them."""
        if not self._is_sparse():
            return
        paths = [conflict.path for conflict in conflicts]
        if self._is_set("core.sparseCheckoutCone"):  # it takes directories, and always has the top one
            patterns = set(map(posixpath.dirname, paths)) - {""}
        else:
            patterns = {"/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths}
        self._git.run("sparse-checkout", "add", "--skip-checks", "--", *sorted(patterns))

    def show_all_files(self) -> None:
        """Widen a sparse checkout to everything. `sparse-checkout disable` may edit the clone's config."""
        if self._is_sparse():
            self._sparse_patterns().write_text("/*\n")
            self._git.run("sparse-checkout", "reapply")

    def head(self) -> CommitId:
        return CommitId(self._git.run("rev-parse", "HEAD"))

    def git_dir(self) -> Path:
        """The worktree's own directory inside `.git`, which is deleted with it."""
        return Path(self._git.run("rev-parse", absolute_git_dir=True))

    def snapshot(self) -> TreeId:
        """The files as a tree, untracked ones too. The worktree's own index is left alone."""
        index = shutil.copy2(self.git_dir() / "index", self._repo.temp / "index")
        env = {"GIT_INDEX_FILE": str(index)}
        self._stage_everything(env)
        return TreeId(self._git.run("write-tree", env=env))

    def unmerged_paths(self) -> list[str]:
        return list(self._unmerged_stages())

    def untracked_paths(self) -> list[str]:
        """The files that git neither tracks nor ignores."""
        return self._list_files(others=True, exclude_standard=True)

    def reset(self, sha: CommitId) -> None:
        """Move HEAD and the files to a commit, and discard all changes."""
        self._git.run("reset", sha, quiet=True, hard=True)

    def replace_files(self, tree: TreeId) -> None:
        """Make the index and the files match a tree. HEAD stays."""
        self._stage_everything()
        self._git.run("read-tree", tree, reset=True, u=True)

    def cherry_pick(self, commit: Commit, committer: Person, *, record_origin: bool) -> None:
        """Run `git cherry-pick`, and leave any conflict open."""
        code, _, errors = self._git.attempt(
            "cherry-pick",
            commit.sha,
            x=record_origin,
            strategy="ort",  # as in merge-tree, whatever pull.twohead says
            mainline=1 if commit.is_merge else None,
            env={**committer_env(committer), **self._repo.without_local_attributes},
        )
        if code > 1:  # 1 is a conflict
            hint = "Run `backport abort`, then start again."
            raise GitError(f"git cherry-pick failed: {errors.strip()}", hint)

    def start_merge(self, merge: Merge, theirs: CommitId, message: str) -> None:
        """Leave a merge in progress, so that git's own commands and people's merge tools work as usual."""
        self.show_conflicts(merge.conflicts)
        self.replace_files(merge.tree)
        _mark_unmerged(Runner(self.path, self._repo.env), merge.conflicts, len(theirs))
        for conflict in merge.conflicts:
            if conflict.kind in ("content", "add/add"):  # for markers that say `ours` and `theirs`
                self._git.attempt("checkout", "--", conflict.path, merge=True)
        (self.git_dir() / "MERGE_MSG").write_bytes(encode(f"{message}\n"))
        (self.git_dir() / "MERGE_HEAD").write_text(f"{theirs}\n")

    def is_merging(self) -> bool:
        return (self.git_dir() / "MERGE_HEAD").exists()

    def check_out_ours(self, path: str) -> None:
        """Put HEAD's side of a conflicted file in place, if HEAD has the file."""
        self._git.attempt("checkout", "--", path, ours=True)

    def stage(self, *paths: str) -> None:
        self._git.run("add", "--", *paths, all=True, force=True, sparse=True)

    def restore(self, path: str, *, exists: bool) -> None:
        """Give a path the state that it has in HEAD, where it `exists` or not."""
        if exists:
            self._git.run("checkout", "HEAD", "--", path, ignore_skip_worktree_bits=True)
        else:
            self._git.run("rm", "--", path, quiet=True, force=True, ignore_unmatch=True, sparse=True)

    def keep_head_as(self, name: str) -> None:
        """Keep HEAD's commits from garbage collection for as long as the worktree exists."""
        self._git.run("update-ref", f"refs/worktree/{name}", "HEAD")

    def _stage_everything(self, env: Mapping[str, str] | None = None) -> None:
        """Git cannot add a conflicting submodule that is not checked out. It gets HEAD's commit."""
        for path, stages in self._unmerged_stages().items():
            folder = self.path / path
            is_submodule = any(mode == SUBMODULE_MODE for mode, _ in stages.values())
            if is_submodule and folder.is_dir() and not any(folder.iterdir()):
                mode, oid = stages.get("2") or stages.get("3") or stages["1"]
                cache_info = f"{mode},{oid},{path}"
                self._git.run("update-index", "--add", "--cacheinfo", cache_info, env=env)
        self._git.run("add", all=True, sparse=True, env=env)

    def _sparse_patterns(self) -> Path:
        return self.git_dir() / "info" / "sparse-checkout"

    def _is_sparse(self) -> bool:
        return self._is_set("core.sparseCheckout") and self._sparse_patterns().exists()

    def _is_set(self, key: str) -> bool:
        return self._git.run("config", key, type="bool", default="false") == "true"

    def _unmerged_stages(self) -> dict[str, dict[str, Entry]]:
        return parse_stages(iter(self._list_files(unmerged=True)))

    def _list_files(self, **options: bool) -> list[str]:
        output = self._git.run("ls-files", z=True, **options)
        return output.split("\0")[:-1]


class CommandWorktree:
    """A checkout at `path` that is kept between runs. `base` is the commit that the trees build on.

    It is not a linked worktree, because that would share the clone's config, which may hold a token. It is a
    repository of its own that borrows the clone's objects. We write its files with the clone's git directory,
    so LFS and partial clones fetch what they lack as usual.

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
            self._clone_git().run("clean", "-ffdxq")
        self._clone_git().run("read-tree", "--reset", "-u", tree)
        self._index.touch()
        shutil.copy2(self._index, self._git_dir / "index")
        self._own_git().run("update-ref", "--no-deref", "HEAD", self._commit_of(tree))

    def update_submodules(self, tree: TreeId) -> None:
        """Check out the submodules of the tree that is checked out."""
        if not self._repo.objects.entry(tree, ".gitmodules"):
            return
        env = self._repo.download_env()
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
            raise GitError(f"The submodules could not be checked out: {excerpt(result.err)}", hint)

    def mark_unmerged(self, conflicts: Sequence[Conflict]) -> None:
        """Put the sides of each conflict into the command's index, as `git cherry-pick` would."""
        _mark_unmerged(self._own_git(), conflicts, len(self._base))

    def unmerged_paths(self) -> set[str]:
        """Those of them that the command has not given to `git add` or `git rm`."""
        return {row.partition("\t")[2] for row in self._list_files(self._own_git(), "--unmerged")}

    def remove_untracked(self) -> None:
        self._clone_git().run("clean", "-ffdxq")
        if (self._git_dir / "modules").exists():
            self._own_git().run("submodule", "--quiet", "foreach", "--recursive", "git clean -ffdxq")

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
        return self._repo.objects.write_commit(
            format_commit(tree, [base.sha], signature, signature, "Planned backport\n")
        )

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
        return Runner(self.path, {**self._repo.checkout_env(), **isolation.overrides(_SETTINGS), **places})

    def _own_git(self, env: Mapping[str, str] | None = None) -> Runner:
        """Git in this directory's own repository."""
        return Runner(self.path, {**(env or {}), **isolation.overrides(_SETTINGS)})


def _mark_unmerged(git: Runner, conflicts: Sequence[Conflict], id_length: int) -> None:
    rows = []
    for conflict in conflicts:
        rows.append(f"0 {'0' * id_length}\t{conflict.path}\0")
        for stage, side in enumerate((conflict.base, conflict.ours, conflict.theirs), 1):
            if side:
                rows.append(f"{side.mode} {side.oid} {stage}\t{conflict.path}\0")
    git.text("update-index", "-z", "--index-info", stdin="".join(rows))
