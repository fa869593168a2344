"""A linked worktree, in which a person or a command works on real files."""

import shutil
from pathlib import Path

from backport.errors import GitError
from backport.git.commits import committer_env
from backport.git.gitpython import WITH_STATUS, open_git
from backport.git.isolation import WORKTREE_SETTINGS
from backport.git.objects import SUBMODULE_MODE
from backport.git.process import failure
from backport.git.repository import Repository
from backport.model import Commit, CommitId, Person, TreeId


class Worktree:
    """A worktree of `repo` at `path`, with a detached HEAD. It need not exist yet."""

    def __init__(self, repo: Repository, path: Path) -> None:
        self.path = path
        self._repo = repo
        self._git = open_git(path, {**repo.env, "GIT_LITERAL_PATHSPECS": "1"}, WORKTREE_SETTINGS)

    @property
    def exists(self) -> bool:
        return (self.path / ".git").exists()

    def create(self, start: CommitId) -> None:
        git = open_git(self._repo.directory, self._repo.env, WORKTREE_SETTINGS)
        result = git.worktree("add", "--quiet", "--detach", "--", self.path, start, **WITH_STATUS)
        _output("worktree", result)

    def remove(self) -> None:
        """Delete the worktree, with whatever is in it."""
        git = open_git(self._repo.directory, self._repo.env)
        _output("worktree", git.worktree("remove", "--force", "--", self.path, **WITH_STATUS))

    def head(self) -> CommitId:
        return CommitId(_output("rev-parse", self._git.rev_parse("HEAD", **WITH_STATUS)))

    def git_dir(self) -> Path:
        """The worktree's own directory inside `.git`, which is deleted with it."""
        return Path(_output("rev-parse", self._git.rev_parse(absolute_git_dir=True, **WITH_STATUS)))

    def snapshot(self) -> TreeId:
        """The files as a tree, untracked ones too. The worktree's own index is left alone."""
        index = shutil.copy2(self.git_dir() / "index", self._repo.temp / "index")
        with self._git.custom_environment(GIT_INDEX_FILE=str(index)):
            self._stage_everything()
            return TreeId(_output("write-tree", self._git.write_tree(**WITH_STATUS)))

    def unmerged_paths(self) -> list[str]:
        return list(self._unmerged_stages())

    def untracked_paths(self) -> list[str]:
        """The files that git neither tracks nor ignores."""
        return self._list_files(others=True, exclude_standard=True)

    def reset(self, sha: CommitId) -> None:
        """Move HEAD and the files to a commit, and discard all changes."""
        _output("reset", self._git.reset(sha, quiet=True, hard=True, **WITH_STATUS))

    def replace_files(self, tree: TreeId) -> None:
        """Make the index and the files match a tree. HEAD stays."""
        self._stage_everything()
        _output("read-tree", self._git.read_tree(tree, reset=True, u=True, **WITH_STATUS))

    def cherry_pick(self, commit: Commit, committer: Person, *, record_origin: bool) -> None:
        """Run `git cherry-pick`, and leave any conflict open."""
        code, _, errors = self._git.cherry_pick(
            commit.sha,
            x=record_origin,
            strategy="ort",  # as in merge-tree, whatever pull.twohead says
            mainline=1 if commit.is_merge else None,
            env={**committer_env(committer), **self._repo.without_local_attributes},
            **WITH_STATUS,
        )
        if code > 1:  # 1 is a conflict
            hint = "Run `backport abort`, then start again."
            raise GitError(f"git cherry-pick failed: {errors.strip()}", hint)

    def check_out_ours(self, path: str) -> None:
        """Put HEAD's side of a conflicted file in place, if HEAD has the file."""
        self._git.checkout("--", path, ours=True, **WITH_STATUS)

    def stage(self, *paths: str) -> None:
        _output("add", self._git.add("--", *paths, all=True, force=True, **WITH_STATUS))

    def restore(self, path: str, *, exists: bool) -> None:
        """Give a path the state that it has in HEAD, where it `exists` or not."""
        if exists:
            _output("checkout", self._git.checkout("HEAD", "--", path, **WITH_STATUS))
        else:
            options = {"quiet": True, "force": True, "ignore_unmatch": True}
            _output("rm", self._git.rm("--", path, **options, **WITH_STATUS))

    def keep_head_as(self, name: str) -> None:
        """Keep HEAD's commits from garbage collection for as long as the worktree exists."""
        _output("update-ref", self._git.update_ref(f"refs/worktree/{name}", "HEAD", **WITH_STATUS))

    def _stage_everything(self) -> None:
        """Git cannot add a conflicting submodule that is not checked out. It gets HEAD's commit."""
        for path, stages in self._unmerged_stages().items():
            folder = self.path / path
            is_submodule = any(mode == SUBMODULE_MODE for mode, _ in stages.values())
            if is_submodule and folder.is_dir() and not any(folder.iterdir()):
                mode, oid = stages.get("2") or stages.get("3") or stages["1"]
                cache_info = f"{mode},{oid},{path}"
                _output(
                    "update-index", self._git.update_index("--add", "--cacheinfo", cache_info, **WITH_STATUS)
                )
        _output("add", self._git.add(all=True, **WITH_STATUS))

    def _unmerged_stages(self) -> dict[str, dict[str, tuple[str, str]]]:
        """The mode and the id of each side of each unmerged path, by git's stage number."""
        stages: dict[str, dict[str, tuple[str, str]]] = {}
        for row in self._list_files(unmerged=True):
            facts, _, path = row.partition("\t")
            mode, oid, stage = facts.split()
            stages.setdefault(path, {})[stage] = mode, oid
        return stages

    def _list_files(self, **options: bool) -> list[str]:
        output = _output("ls-files", self._git.ls_files(z=True, **options, **WITH_STATUS))
        return output.split("\0")[:-1]


def _output(command: str, result: tuple[int, str, str]) -> str:
    """The output of a command that ran `WITH_STATUS`. Raises if it failed."""
    code, output, errors = result
    if code:
        raise failure(command, errors)
    return output
