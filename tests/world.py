"""A project on the stand-in, a user's clone of it, and the command line."""

import contextlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from standin.project import Project
from standin.server import Server

from backport import cli
from backport.demo.server import TOKEN

ROOT = Path(__file__).parent.parent


def git(where, *args, stdin=None, check=True):
    """Run git in a directory, and return its output."""
    done = subprocess.run(
        ["git", "-C", where, *args],
        input=stdin,
        capture_output=True,
        errors="surrogateescape",
        encoding="utf-8",
    )
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def rows(pull):
    """The cells of the table in a backport PR's body."""
    lines = [line for line in pull.body.splitlines() if line.startswith("|")]
    return [_cells(line) for line in lines[2:]]  # without the header and the line below it


def _cells(row):
    parts = re.split(r"(?<!\\)\|", row)  # at each `|` that is not escaped
    return [part.strip() for part in parts[1:-1]]


def _text_stream():
    """Like the real stdout, it has a `buffer`."""
    return io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)


class Result(NamedTuple):
    """The exit code and output of a command."""

    code: int
    out: str
    err: str


class World(Project):
    """The project of one test, with its server.

    Commands run in `local`, a clone made on first use. For --offline, give `cwd=world.path`.
    """

    def __init__(self, root, monkeypatch):
        super().__init__(root / "origin.git")
        self.root = root
        self._local = None
        self._others = []
        self.server = Server(self)
        for name, value in self.server.environment(self.slug).items():
            monkeypatch.setenv(name, value)
        self.commit("main", "Start", {"core.txt": "".join(f"line {n}\n" for n in range(40))})
        self.branch("rel-1.24")

    def finish(self):
        self.server.stop()
        for project in (self, *self._others):
            project.close_files()

    def copy(self, slug):
        """Create a fork, on the same server."""
        project = Project(self.root / f"{slug}.git", slug, copy_of=self)
        self.server.projects[slug] = project
        self._others.append(project)
        return project

    @property
    def local(self):
        self._local = self._local or self.fresh()
        return self._local

    def fresh(self, *flags):
        """A new clone."""
        return self.clone(self.root / f"clone-{len(list(self.root.iterdir()))}", *flags)

    def configure(self, text):
        """Write the clone's config, below its `[backport]` line."""
        (self.local / ".github").mkdir(exist_ok=True)
        (self.local / ".github/backport.toml").write_text(f"[backport]\n{text}\n")

    def core(self, branch="main", **lines):
        """`core.txt` as the branch has it, with some lines replaced: `world.core(l5="new")`."""
        old = self.read(branch, "core.txt").splitlines()
        return {"core.txt": "".join(lines.get(f"l{n}", line) + "\n" for n, line in enumerate(old))}

    def files(self, revision):
        """The paths at a revision, apart from `core.txt`."""
        return set(git(self.path, "ls-tree", "-r", "--name-only", revision).splitlines()) - {"core.txt"}

    def join(self, branch, other, message=None, files=None):
        """Merge one branch into another, which keeps its own files except for `files`."""
        tip = self.tip(branch)
        tree = self.at(self.commit(branch, "The merged files", files or {})).tree
        message = message or f"Merge branch '{other}' into {branch}"
        self.branch(branch, git(self.path, "commit-tree", tree, "-p", tip, "-p", other, "-m", message))

    def backports(self, base="rel-1.24"):
        """The open pull requests against a branch."""
        return [pull for pull in self.pulls.values() if (pull.base, pull.state) == (base, "OPEN")]

    def run(self, *args, code=0, cwd=None, stdin=""):
        """Run the command line in this process. `code=None` takes any exit code."""
        out = _text_stream()
        err = _text_stream()
        real_stdin = sys.stdin
        sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()))
        try:
            with (
                contextlib.chdir(cwd or self.local),
                contextlib.redirect_stdout(out),
                contextlib.redirect_stderr(err),
            ):
                exit_code = cli.run([str(arg) for arg in args])
        finally:
            sys.stdin = real_stdin
        result = Result(exit_code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code in (None, result.code), f"exit {result.code}\n{result.out}\n{result.err}"
        assert TOKEN not in result.out + result.err
        return result

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).out)

    def report(self, *args, command="pick", **options):
        """The JSON of release 1.24."""
        return self.json(command, "--release", "1.24", *args, **options)["releases"][0]

    def pick(self, *args, **options):
        """The status of each PR."""
        return {item["pr"]: item["status"] for item in self.report(*args, **options)["items"]}

    def plan(self, *args, **options):
        return self.pick(*args, command="plan", **options)
