"""The git side of a project on the stand-in: a bare repository, in which commits are made directly."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from backport.git import Merger, Repository, decode, encode
from backport.git.process import Pipe, Runner, failure
from backport.model import Commit, CommitId, Entry, Person, TreeId

Files = Mapping[str, str | bytes | None]  # content by path; None deletes the file

_COMMITTER = Person("GitHub", "noreply@example.com")
_HISTORY_AGE = 3600  # seconds. Commits are dated one second apart, starting this long ago.
# Allow partial clones, as GitHub does, and never start a garbage collection in the background.
_CONFIG = """\
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[gc]
auto = 0
[receive]
autogc = false
"""


def person(login: str) -> Person:
    """The git identity of an account."""
    return Person(login.title(), f"{login}@example.com")


class HostedRepository:
    """A new bare repository at `path`: empty, or a fork of `copy_of`."""

    def __init__(self, path: Path, copy_of: "HostedRepository | None" = None) -> None:
        path.mkdir(parents=True)
        self.path: Path = path
        self._git = Runner(path)
        if copy_of:
            self._git.run("clone", "--bare", "--quiet", "--template=", str(copy_of.path), ".")
        else:
            self._git.run("init", "--bare", "-b", "main", "--quiet", "--template=", ".")
        with (path / "config").open("a") as config:
            config.write(_CONFIG)
        self.repo = Repository(path)
        self._merger = Merger(self.repo, self.repo.empty_tree)
        self._ref_updates = Pipe(self._git, ("update-ref", "--stdin"))
        self.repo.cleanup.callback(self._ref_updates.close)
        self._last_commit_time = int(time.time()) - _HISTORY_AGE

    def close_files(self) -> None:
        """End the git processes, and remove their temporary files."""
        self.repo.cleanup.close()

    def tip(self, branch: str) -> CommitId | None:
        return self.repo.resolve(f"refs/heads/{branch}")

    def at(self, revision: str) -> Commit:
        """The commit that a branch or any other revision names."""
        sha = self.tip(revision) or self.repo.resolve(revision)
        if not sha:
            raise failure("rev-parse", f"unknown revision {revision}")
        return self.repo.commit(sha)

    def read(self, revision: str, path: str) -> str | None:
        """A file's text, or None if there is no such file."""
        data = self.repo.objects.file(self.at(revision).tree, path)
        return None if data is None else decode(data)

    def branch(self, name: str, start: str = "main") -> None:
        """Create a branch, or move it."""
        self._set_ref(f"refs/heads/{name}", self.at(start).sha)

    def tag(self, name: str, at: str) -> None:
        self._set_ref(f"refs/tags/{name}", self.at(at).sha)

    def commit(self, branch: str, message: str, files: Files, author: str = "ada") -> CommitId:
        """Commit on a branch. On a new branch, the commit has no parent."""
        parent = self.tip(branch)
        old_tree = self.repo.tree_of(parent) if parent else self.repo.empty_tree
        edits = {path: self._write_file(content) for path, content in files.items()}
        tree = self.repo.objects.edit_tree(old_tree, edits)
        sha = self._write_commit(tree, [parent] if parent else [], message, person(author))
        self.branch(branch, sha)
        return sha

    def merge_branch(self, into: str, other: str, message: str = "", author: str = "ada") -> CommitId:
        """Add a merge commit to the branch `into`. Raises if there is a conflict."""
        ours = self.at(into).sha
        theirs = self.at(other).sha
        message = message or f"Merge branch '{other}' into {into}"
        sha = self._write_commit(self._merged_tree(ours, theirs), [ours, theirs], message, person(author))
        self.branch(into, sha)
        return sha

    def clone(self, path: Path, *flags: str) -> Path:
        """Make a user's clone at `path`."""
        url = self.path.absolute().as_uri()
        self._git.run("clone", "--quiet", "--template=", *flags, url, str(path.absolute()))
        return path

    def _set_ref(self, ref: str, sha: CommitId | None) -> None:
        """Move a ref, or with no `sha` delete it. One process serves all, since a test makes very many."""
        command = f"update {ref} {sha}" if sha else f"delete {ref}"
        answer = self._ref_updates.ask(f"start\n{command}\ncommit")
        if answer.readline() + answer.readline() != b"start: ok\ncommit: ok\n":
            raise self._ref_updates.died()

    def _write_file(self, content: str | bytes | None) -> Entry | None:
        if content is None:
            return None
        data = encode(content) if isinstance(content, str) else content
        return Entry("100644", self.repo.objects.write_blob(data))

    def _write_commit(
        self, tree: TreeId, parents: Sequence[CommitId], message: str, author: Person, author_date: str = ""
    ) -> CommitId:
        self._last_commit_time += 1
        now = f"{self._last_commit_time} +0000"
        headers = [f"tree {tree}"]
        headers += [f"parent {parent}" for parent in parents]
        headers.append(f"author {author} {author_date or now}")
        headers.append(f"committer {_COMMITTER} {now}")
        return self.repo.objects.write_commit("\n".join([*headers, "", message.removesuffix("\n"), ""]))

    def _merged_tree(self, ours: CommitId, theirs: CommitId) -> TreeId:
        base = self.repo.merge_base(ours, theirs) or ours
        merge = self._merger.merge(
            self.repo.tree_of(base), self.repo.tree_of(ours), self.repo.tree_of(theirs)
        )
        if not merge.clean:
            raise ValueError(f"{theirs} does not merge into {ours}")
        return merge.tree
