"""Plain git, which judges the product's answers and so shares no code with it."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    tree: str
    time: int
    subject: str
    message: str


@dataclass(frozen=True)
class Git:
    """Runs git in one repository."""

    path: Path

    def attempt(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = ["git", "-C", str(self.path), *args]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", errors="replace")

    def run(self, *args: str, stdin: str = "") -> str:
        result = self.attempt(*args, stdin=stdin)
        if result.returncode:
            raise RuntimeError(f"git {args[0]} failed in {self.path}: {result.stderr.strip()}")
        return result.stdout.strip()

    def succeeds(self, *args: str) -> bool:
        return self.attempt(*args).returncode == 0

    def resolve(self, revision: str) -> str | None:
        """The id of an object, or None if there is no such object."""
        return self.attempt("rev-parse", "--quiet", "--verify", revision).stdout.strip() or None

    def tree(self, revision: str) -> str:
        return self.run("rev-parse", f"{revision}^{{tree}}")

    def refs(self, prefix: str) -> dict[str, str]:
        """The commit of each ref below a prefix, by the rest of its name."""
        listing = self.run("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", prefix)
        rows = [line.split() for line in listing.splitlines()]
        return {row[0].removeprefix(prefix): row[-1] for row in rows}

    def log(self, *args: str) -> dict[str, Commit]:
        """Commits by their id, newest first."""
        fields = "%x00".join(("%H", "%P", "%T", "%ct", "%s", "%B"))
        output = self.run("log", "--topo-order", f"--format={fields}%x00%x01", *args)
        commits = {}
        for record in output.split("\0\1")[:-1]:
            sha, parents, tree, time, subject, message = record.lstrip().split("\0")
            commits[sha] = Commit(sha, tuple(parents.split()), tree, int(time), subject, message)
        return commits

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", ancestor, descendant)

    def pick(self, onto: str, shas: Iterable[str]) -> str | None:
        """The tree that results from picking commits onto a revision. None if one of them conflicts."""
        tree = self.tree(onto)
        for sha in shas:
            # A stand-in for the tree whose parent is the commit's parent makes that parent the merge base.
            stand_in = self.run("commit-tree", tree, "-p", f"{sha}^", "-m", "Stand-in")
            merge = self.attempt("merge-tree", "--write-tree", stand_in, sha)
            if merge.returncode:
                return None
            tree = merge.stdout.splitlines()[0]
        return tree

    def changed_paths(self, old: str, new: str) -> set[str]:
        return set(self.run("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")) - {""}
