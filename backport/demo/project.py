"""A project as GitHub stores it: a bare repository, with its pull requests and checks."""

import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from backport.git import Merger, Repository, decode, encode
from backport.git.objects import format_commit
from backport.git.process import Pipe, Runner, failure
from backport.model import Commit, CommitId, Entry, Json, Person, TreeId
from backport.text.marks import SQUASH_WIDTH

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

_RELEASE_LABEL = "release:1.24"


def person(login: str) -> Person:
    """The git identity of an account."""
    return Person(login.title(), f"{login}@example.com")


class HostedRepository:
    """A new bare repository at `path`."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self.path: Path = path
        self._git = Runner(path)
        self._create()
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

    def clone(self, path: Path, *flags: str) -> Path:
        """Make a user's clone at `path`."""
        url = self.path.absolute().as_uri()
        self._git.run("clone", "--quiet", "--template=", *flags, url, str(path.absolute()))
        return path

    def _create(self) -> None:
        self._git.run("init", "--bare", "-b", "main", "--quiet", "--template=", ".")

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
        message = message.removesuffix("\n") + "\n"
        text = format_commit(tree, parents, f"{author} {author_date or now}", f"{_COMMITTER} {now}", message)
        return self.repo.objects.write_commit(text)

    def _merged_tree(self, ours: CommitId, theirs: CommitId) -> TreeId:
        base = self.repo.merge_base(ours, theirs) or ours
        merge = self._merger.merge(
            self.repo.tree_of(base), self.repo.tree_of(ours), self.repo.tree_of(theirs)
        )
        if not merge.clean:
            raise ValueError(f"{theirs} does not merge into {ours}")
        return merge.tree


class Ends(NamedTuple):
    """The two commits that a pull request compares."""

    base: CommitId
    head: CommitId


@dataclass
class Note:
    """A comment."""

    id: int
    author: str
    body: str
    created: str


@dataclass
class Request:
    """A pull request."""

    number: int
    title: str
    head: str
    base: str
    author: str
    created: str
    body: str = ""
    labels: list[str] = field(default_factory=list)
    draft: bool = False
    state: str = "OPEN"
    merged: str | None = None  # when
    merge_commit: CommitId | None = None
    landed: list[CommitId] = field(default_factory=list)  # the commits that GitHub associates with it
    final: tuple[CommitId, CommitId] | None = None  # its base and head, fixed when it is closed
    comments: list[Note] = field(default_factory=list)


@dataclass
class Issue:
    """An issue. Issues and pull requests share their numbers."""

    number: int
    title: str
    author: str
    body: str = ""
    labels: list[str] = field(default_factory=list)
    state: str = "OPEN"
    editor: str | None = None  # who last changed the body


@dataclass
class Attempt:
    """A check run. No conclusion means that it is running."""

    id: int
    name: str
    started: str
    conclusion: str | None = None
    ended: str | None = None


@dataclass
class Suite:
    """One app's check runs on a commit."""

    id: int
    app: str
    created: str
    runs: list[Attempt] = field(default_factory=list)

    @property
    def latest(self) -> list[Attempt]:
        """The latest attempt of each check."""
        return list({run.name: run for run in self.runs}.values())

    @property
    def conclusion(self) -> str | None:
        """None while it is running. Otherwise the first in the alphabet, so FAILURE wins over SUCCESS."""
        if any(run.conclusion is None for run in self.latest):
            return None
        return min((run.conclusion for run in self.latest if run.conclusion), default=None)


class Checks:
    """The checks of all commits of a project."""

    def __init__(self, now: Callable[[], str], next_id: Callable[[], int]) -> None:
        self._now = now
        self._next_id = next_id
        self.suites: dict[CommitId, list[Suite]] = {}

    def suite(self, sha: CommitId, app: str) -> Suite:
        """An app's suite on a commit. It is created if there is none."""
        suites = self.suites.setdefault(sha, [])
        if not any(suite.app == app for suite in suites):
            suites.append(Suite(self._next_id(), app, self._now()))
        return next(suite for suite in suites if suite.app == app)

    def start(self, suite: Suite, name: str) -> Attempt:
        run = Attempt(self._next_id(), name, self._now())
        suite.runs.append(run)
        return run

    def end(self, run: Attempt, conclusion: str) -> None:
        run.conclusion = conclusion
        run.ended = self._now()


class Project(HostedRepository):
    """A repository with its pull requests, labels, releases and checks. Its methods act as users would."""

    request_type = Request

    def __init__(self, path: Path, slug: str = "acme/widget") -> None:
        super().__init__(path)
        self.slug = slug
        self.pulls: dict[int, Request] = {}
        self.issues: dict[int, Issue] = {}
        self.labels: list[str] = ["bug"]
        self.releases: list[Json] = []  # as the REST API gives them
        self.writers = {"ada", "grace", "release-manager"}
        self.checks = Checks(self.now, self.next_id)
        self.listeners: list[Callable[[Request, Note], None]] = []  # bots, called for each comment
        self._commits_between: dict[Ends, list[Commit]] = {}
        self._last_id = 1000
        self._last_event_time = 0

    def now(self) -> str:
        """A timestamp for a new event. It is later than all earlier ones, although it counts in seconds."""
        self._last_event_time = max(self._last_event_time + 1, int(time.time()))
        return datetime.fromtimestamp(self._last_event_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def add(self, title: str, head: str, base: str, author: str, **details: Any) -> Request:
        """Open a pull request from a branch that exists. `details` are further fields of `Request`."""
        pull = self.request_type(self._next_number(), title, head, base, author, self.now(), **details)
        self.pulls[pull.number] = pull
        self.label(pull)
        return pull

    def open(
        self, title: str, *commits: Files, base: str = "main", author: str = "ada", **details: Any
    ) -> Request:
        """Open a pull request from a new branch, with one commit for each mapping of files.

        One against `main` is labelled for release 1.24, unless `labels` is given.
        """
        head = f"topic-{self._next_number()}"
        self.branch(head, base)
        for number, files in enumerate(commits, 1):
            subject = title if number == 1 else f"{title}, part {number}"
            self.commit(head, subject, files, author)
        if base == "main":
            details.setdefault("labels", [_RELEASE_LABEL])
        return self.add(title, head, base, author, **details)

    def open_issue(self, title: str, author: str, body: str = "", labels: Sequence[str] = ()) -> Issue:
        issue = Issue(self._next_number(), title, author, body, list(labels))
        self.issues[issue.number] = issue
        self.labels = list(dict.fromkeys([*self.labels, *labels]))
        return issue

    def label(self, pull: Request, *names: str) -> None:
        """Add labels to a pull request, and create those of its labels that the project lacks."""
        pull.labels = list(dict.fromkeys([*pull.labels, *names]))
        self.labels = list(dict.fromkeys([*self.labels, *pull.labels]))

    def comment(self, pull: Request, body: str, author: str) -> Note:
        note = Note(self.next_id(), author, body, self.now())
        pull.comments.append(note)
        for listener in self.listeners:
            listener(pull, note)
        return note

    def ends(self, pull: Request) -> Ends:
        return Ends(*pull.final) if pull.final else Ends(self.at(pull.base).sha, self._head_of(pull))

    def commits(self, pull: Request) -> list[Commit]:
        """A pull request's own commits, oldest first."""
        ends = self.ends(pull)
        if ends not in self._commits_between:
            self._commits_between[ends] = self.repo.log(ends.head, exclude=[ends.base], oldest_first=True)
        return list(self._commits_between[ends])

    def close(self, pull: Request) -> Request:
        pull.final = self.ends(pull)
        pull.state = "CLOSED"
        self._set_ref(f"refs/pull/{pull.number}/head", self.ends(pull).head)
        return pull

    def merge(self, pull: Request, method: str = "squash", body: str | None = None) -> Request:
        """Merge by "squash" or "rebase". `body` replaces the description in a squash commit."""
        self.close(pull)
        pull.landed = self._land(pull, method, pull.body if body is None else body)
        pull.merge_commit = pull.landed[-1] if pull.landed else self.ends(pull).base
        pull.state = "MERGED"
        pull.merged = self.now()
        self.branch(pull.base, pull.merge_commit)
        return pull

    def land(self, title: str, *commits: Files, method: str = "squash", **details: Any) -> Request:
        """Open a pull request, merge it and delete its branch."""
        pull = self.merge(self.open(title, *commits, **details), method)
        self._set_ref(f"refs/heads/{pull.head}", None)
        return pull

    def _next_number(self) -> int:
        return max([*self.pulls, *self.issues], default=0) + 1

    def _head_of(self, pull: Request) -> CommitId:
        return self.at(pull.head).sha

    def _land(self, pull: Request, method: str, body: str) -> list[CommitId]:
        if method == "squash":
            return [self._land_by_squash(pull, body)]
        return self._land_by_rebase(self.ends(pull).base, self.commits(pull))

    def _land_by_squash(self, pull: Request, body: str) -> CommitId:
        lines = [f"{pull.title} (#{pull.number})", ""]
        for line in body.splitlines():
            lines.append(textwrap.fill(line, SQUASH_WIDTH, break_long_words=False, break_on_hyphens=False))
        base, head = self.ends(pull)
        tree = self._merged_tree(base, head)
        return self._write_commit(tree, [base], "\n".join(lines).strip(), person(pull.author))

    def _land_by_rebase(self, tip: CommitId, commits: Sequence[Commit]) -> list[CommitId]:
        """Copy commits onto `tip`. Merge commits, and commits that change nothing, are dropped."""
        copies = []
        for commit in commits:
            tree = self._merger.pick(self.at(tip).tree, commit).tree
            if len(commit.parents) == 1 and tree != self.at(tip).tree:
                tip = self._write_commit(tree, [tip], commit.message, commit.author, commit.author_date)
                copies.append(tip)
        return copies
