"""The values that every layer shares."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from backport.errors import Exit

Json = dict[str, Any]
Status = Literal["clean", "present", "queued", "conflict", "waiting", "skipped"]
Confidence = Literal["high", "low"]


class Report(Protocol):
    """What a command returns. The terminal text and `--json` are views of it."""

    @property
    def exit_code(self) -> Exit: ...

    def to_json(self) -> Json: ...


class Person(NamedTuple):
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


class Commit(NamedTuple):
    """Bytes that are not UTF-8 survive in the text as surrogates."""

    sha: str
    parents: tuple[str, ...]
    tree: str
    author: Person
    author_date: str  # as git stores it: "1700000000 +0100"
    time: int  # when it was committed
    message: str

    @property
    def subject(self) -> str:
        return self.message.lstrip("\r\n").partition("\n")[0].strip()


class Entry(NamedTuple):
    """One name in a tree."""

    mode: str
    oid: str


@dataclass(frozen=True)
class Change:
    """A commit or pull request of the source branch."""

    pr: int | None
    commit: str
    title: str
    lines: int | None = None  # added and removed, where the size matters

    @property
    def name(self) -> str:
        return f"#{self.pr}" if self.pr else self.commit[:10]

    def to_json(self) -> Json:
        size = {} if self.lines is None else {"lines": self.lines}
        return {"pr": self.pr, "commit": self.commit, "title": self.title, **size}


@dataclass(frozen=True)
class Evidence:
    """How we know that a branch holds a change, and in which of its commits."""

    kind: str
    commit: str
    partial: bool = False  # the commit says that it took only a part

    def to_json(self) -> Json:
        return {"kind": self.kind, "commit": self.commit, "partial": self.partial}


@dataclass(frozen=True)
class Conflict:
    """A path that git could not merge. `ours` is the release's side and `theirs` the pick's."""

    path: str
    kind: str
    base: Entry | None = None
    ours: Entry | None = None
    theirs: Entry | None = None

    def to_json(self) -> Json:
        return {"path": self.path, "kind": self.kind}


@dataclass(frozen=True)
class MissingSymbol:
    name: str
    introduced_by: Change | None

    def to_json(self) -> Json:
        return {"name": self.name, "introduced_by": self.introduced_by and self.introduced_by.to_json()}


@dataclass(frozen=True)
class Proposal:
    """A resolution for every conflicted path of one commit. `tree` is the pick with it applied."""

    confidence: Confidence
    blobs: dict[str, str | None]
    rules: dict[str, str]  # by path
    tree: str

    def to_json(self) -> Json:
        return {"confidence": self.confidence, "blobs": self.blobs, "rules": self.rules}


@dataclass(frozen=True)
class Comment:
    id: int
    body: str
    author: str  # without "[bot]"
    created: str
    mine: bool  # written with this token's account
    trusted: bool  # by us or by a maintainer


@dataclass
class Pull:
    """A pull request, as GitHub reports it."""

    number: int
    title: str
    state: Literal["OPEN", "CLOSED", "MERGED"]
    id: str = ""
    url: str = ""
    body: str = ""
    draft: bool = False
    author: str = ""  # without "[bot]"
    by_bot: bool = False
    trusted: bool = False  # opened by us or by a maintainer, so its marks count
    base: str = ""
    head: str = ""
    head_sha: str = ""
    head_repo: str = ""  # owner/name when the head is in a fork
    labels: tuple[str, ...] = ()
    milestone: tuple[int, str] | None = None
    merge_commit: str | None = None
    commit_count: int = 1
    owns_parent: bool = False  # GitHub counts the merge commit's parent to it too: a rebase merge
    merging: bool = False  # auto-merge is on, or it is in a merge queue

    def has_label(self, name: str) -> bool:
        return name.casefold() in (label.casefold() for label in self.labels)


@dataclass(eq=False)
class Item:
    """One requested change, and what becomes of it."""

    pr: int | None
    commit: str | None
    title: str
    status: Status = "clean"
    commits: tuple[str, ...] = ()  # the source commits to pick, oldest first
    pull: Pull | None = None
    named: bool = False  # asked for as a REF
    reason: str | None = None
    evidence: Evidence | None = None
    stuck_at: str | None = None  # the one of `commits` that conflicts
    conflicts: list[Conflict] = field(default_factory=list)
    needs: list[Change] = field(default_factory=list)
    suspects: list[Change] = field(default_factory=list)
    missing_symbols: list[MissingSymbol] = field(default_factory=list)
    proposal: Proposal | None = None
    diff: str | None = None  # the proposal as a patch, on request
    warnings: list[str] = field(default_factory=list)
    needed_for: Change | None = None  # taken as a prerequisite of this
    needs_person: bool = False  # left out for a reason that is no conflict, but will not pass by itself
    backport_pr: int | None = None  # the open backport PR that holds it

    @property
    def name(self) -> str:
        return f"#{self.pr}" if self.pr else (self.commit or "")[:10]

    @property
    def change(self) -> Change:
        return Change(self.pr, self.commit or "", self.title)

    def to_json(self) -> Json:
        return {
            "pr": self.pr,
            "commit": self.commit,
            "title": self.title,
            "status": self.status,
            "commits": list(self.commits),
            "reason": self.reason,
            "evidence": self.evidence and self.evidence.to_json(),
            "conflicts": [conflict.to_json() for conflict in self.conflicts],
            "needs": [change.to_json() for change in self.needs],
            "suspects": [change.to_json() for change in self.suspects],
            "missing_symbols": [symbol.to_json() for symbol in self.missing_symbols],
            "proposal": self.proposal and self.proposal.to_json(),
            "diff": self.diff,
            "warnings": self.warnings,
            "needed_for": self.needed_for and self.needed_for.to_json(),
            "backport_pr": self.backport_pr,
        }
