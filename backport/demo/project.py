"""A project as GitHub holds it: a bare repository, and its pull requests."""

import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from backport.demo.checks import Checks
from backport.git import Merger, Repository
from backport.git.process import Runner, decode, encode
from backport.model import Commit, Entry, Person

Files = Mapping[str, str | bytes | None]  # None deletes the file
GITHUB = Person("GitHub", "noreply@example.com")


def person(login: str) -> Person:
    return Person(login.title(), f"{login}@example.com")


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
    milestone: str | None = None
    draft: bool = False
    state: str = "OPEN"
    fork: "Project | None" = None
    merge_commit: str | None = None
    landed: list[str] = field(default_factory=list)  # the commits that GitHub counts to it
    final: tuple[str, str] | None = None  # base and head, once closed
    auto_merge: str | None = None
    in_queue: bool = False
    reviewers: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    comments: list[Note] = field(default_factory=list)


class Project:
    def __init__(self, path: Path, slug: str = "acme/widget", copy_of: "Project | None" = None) -> None:
        path.mkdir(parents=True)
        start = ("clone", "--bare", str(copy_of.path)) if copy_of else ("init", "--bare", "-b", "main")
        Runner(path).run(*start, "--quiet", "--template=", ".")
        with (path / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[gc]\nauto = 0\n")
            config.write("[receive]\nautogc = false\n")
        self.path: Path = path
        self.slug, self.repo = slug, Repository(path)
        self.pulls: dict[int, Request] = {}
        self.labels: list[str] = ["bug"]
        self.milestones: list[str] = []
        self.releases: list[dict[str, Any]] = []  # as the REST API gives them
        self.writers = {"ada", "grace", "release-manager"}
        self.teams = {"release-team"}
        self.rules: list[dict[str, Any]] = []  # as the REST API gives them, with `branches`, a glob
        self._clock, self._ids = int(time.time()) - 3600, 1000
        self._last_event = 0
        self.checks = Checks(self.now, self.next_id)
        self.listeners: list[Callable[[Request, Note], None]] = []  # bots, which hear each comment
        self._merger = Merger(self.repo, self.repo.empty_tree)

    def close_files(self) -> None:
        self.repo.cleanup.close()

    def now(self) -> str:
        """Later than every earlier event, though GitHub counts in seconds."""
        self._last_event = max(self._last_event + 1, int(time.time()))
        return datetime.fromtimestamp(self._last_event, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def next_id(self) -> int:
        self._ids += 1
        return self._ids

    def tip(self, branch: str) -> str | None:
        return self.repo.resolve(f"refs/heads/{branch}")

    def at(self, revision: str) -> Commit:
        return self.repo.commit(self.tip(revision) or revision)

    def branch(self, name: str, start: str = "main") -> None:
        """Create a branch, or move it."""
        Runner(self.path).run("update-ref", f"refs/heads/{name}", self.at(start).sha)

    def tag(self, name: str, at: str) -> None:
        Runner(self.path).run("update-ref", f"refs/tags/{name}", self.at(at).sha)

    def read(self, revision: str, path: str) -> str | None:
        data = self.repo.objects.file(self.at(revision).tree, path)
        return None if data is None else decode(data)

    def commit(self, branch: str, message: str, files: Files, author: str = "ada") -> str:
        """Commit on a branch, which starts as a root if it is new."""
        parent, objects = self.tip(branch), self.repo.objects
        edits = {
            path: None
            if text is None
            else Entry("100644", objects.write_blob(encode(text) if isinstance(text, str) else text))
            for path, text in files.items()
        }
        tree = objects.edit_tree(self.at(parent).tree if parent else self.repo.empty_tree, edits)
        self.branch(branch, sha := self._write(tree, [parent] if parent else [], message, person(author)))
        return sha

    def _write(self, tree: str, parents: Sequence[str], message: str, author: Person, date: str = "") -> str:
        self._clock += 1
        now = f"{self._clock} +0000"
        lines = [
            f"tree {tree}",
            *(f"parent {parent}" for parent in parents),
            f"author {author} {date or now}",
        ]
        text = "\n".join([*lines, f"committer {GITHUB} {now}", "", message.removesuffix("\n"), ""])
        return self.repo.objects.write_commit(text)

    def _merged_tree(self, ours: str, theirs: str) -> str:
        base = self.at(self.repo.merge_base(ours, theirs) or ours)
        merge = self._merger.merge(base.tree, self.at(ours).tree, self.at(theirs).tree)
        if not merge.clean:
            raise ValueError(f"{theirs} does not merge into {ours}")
        return merge.tree

    def merge_branch(self, into: str, other: str, message: str = "", author: str = "ada") -> str:
        ours, theirs = self.at(into).sha, self.at(other).sha
        message = message or f"Merge branch '{other}' into {into}"
        self.branch(
            into, sha := self._write(self._merged_tree(ours, theirs), [ours, theirs], message, person(author))
        )
        return sha

    def add(self, title: str, head: str, base: str, author: str, **details: Any) -> Request:
        """A pull request for a branch that exists."""
        pull = Request(max(self.pulls, default=0) + 1, title, head, base, author, self.now(), **details)
        self.pulls[pull.number] = pull
        self.label(pull)
        if pull.milestone and pull.milestone not in self.milestones:
            self.milestones.append(pull.milestone)
        return pull

    def label(self, pull: Request, *names: str) -> None:
        pull.labels = list(dict.fromkeys([*pull.labels, *names]))
        self.labels = list(dict.fromkeys([*self.labels, *pull.labels]))

    def open(
        self, title: str, *commits: Files, base: str = "main", author: str = "ada", **details: Any
    ) -> Request:
        """Open a pull request with one commit for each mapping of files."""
        head = f"topic-{max(self.pulls, default=0) + 1}"
        self.branch(head, base)
        for number, files in enumerate(commits, 1):
            self.commit(head, title if number == 1 else f"{title}, part {number}", files, author)
        return self.add(
            title, head, base, author, **{"labels": ["release:1.24"] * (base == "main"), **details}
        )

    def ends(self, pull: Request) -> tuple[str, str]:
        """The base and head commits."""
        if pull.final:
            return pull.final
        if pull.fork:
            Runner(self.path).run(
                "fetch", "-q", str(pull.fork.path), f"+{pull.head}:refs/pull/{pull.number}/head"
            )
        return self.at(pull.base).sha, (pull.fork or self).at(pull.head).sha

    def commits(self, pull: Request) -> list[Commit]:
        base, head = self.ends(pull)
        return self.repo.log(head, exclude=[base], oldest_first=True)

    def close(self, pull: Request) -> Request:
        pull.final, pull.state = self.ends(pull), "CLOSED"
        Runner(self.path).run("update-ref", f"refs/pull/{pull.number}/head", pull.final[1])
        return pull

    def merge(self, pull: Request, method: str = "squash", body: str | None = None) -> Request:
        """Squash, merge or rebase. A squash has the description as its body, wrapped as GitHub wraps it."""
        self.close(pull)
        (tip, head), commits = self.ends(pull), self.commits(pull)
        if method == "merge":
            subject = f"Merge pull request #{pull.number} from {self.slug.split('/')[0]}/{pull.head}"
            tip = self.merge_branch(pull.base, head, f"{subject}\n\n{pull.title}", pull.author)
            pull.landed = [*(commit.sha for commit in commits), tip]
        elif method == "squash":
            lines = (pull.body if body is None else body).splitlines()
            wrapped = (
                textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in lines
            )
            message = "\n".join([f"{pull.title} (#{pull.number})", "", *wrapped]).strip()
            tip = self._write(self._merged_tree(tip, head), [tip], message, person(pull.author))
            pull.landed = [tip]
        else:
            for commit in commits:
                tree = self._merger.pick(self.at(tip).tree, commit).tree
                if len(commit.parents) == 1 and tree != self.at(tip).tree:
                    tip = self._write(tree, [tip], commit.message, commit.author, commit.author_date)
                    pull.landed.append(tip)
        self.branch(pull.base, tip)
        pull.state, pull.merge_commit = "MERGED", tip
        return pull

    def land(self, title: str, *commits: Files, method: str = "squash", **details: Any) -> Request:
        """Open a pull request, merge it and delete its branch."""
        pull = self.merge(self.open(title, *commits, **details), method)
        Runner(self.path).run("update-ref", "-d", f"refs/heads/{pull.head}")
        return pull

    def comment(self, pull: Request, body: str, author: str) -> Note:
        pull.comments.append(note := Note(self.next_id(), author, body, self.now()))
        for listener in self.listeners:
            listener(pull, note)
        return note

    def clone(self, path: Path, *flags: str) -> Path:
        Runner(self.path).run(
            "clone", "--quiet", "--template=", *flags, self.path.absolute().as_uri(), str(path.absolute())
        )
        return path
