"""The values that every layer shares. They are part of the public API."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NewType, Protocol

from backport.errors import Exit

# Git's object ids. All are strings at run time; the type checker keeps them apart.
CommitId = NewType("CommitId", str)
TreeId = NewType("TreeId", str)
BlobId = NewType("BlobId", str)
ObjectId = CommitId | TreeId | BlobId
NO_COMMIT = CommitId("")  # in public fields that are never None, such as for an unmerged PR

Json = dict[str, Any]
Status = Literal["clean", "present", "queued", "conflict", "waiting", "skipped", "broken"]
VerificationState = Literal["passed", "failed", "base-failed"]
Remedy = Literal["blocked", "proposal", "prerequisites", "by-hand"]
Confidence = Literal["high", "low"]

FindingKind = Literal[
    "missed-fix",
    "reverted",
    "not-picked",
    "not-merged",
    "not-forward-ported",
    "conflict-markers",
    "follow-up",
]


class Report(Protocol):
    """What a command returns. The terminal text and `--json` are views of it."""

    @property
    def exit_code(self) -> Exit: ...

    def to_json(self) -> Json: ...


class Person(NamedTuple):
    """An author or committer."""

    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


class Commit(NamedTuple):
    """A git commit. Bytes that are not UTF-8 survive in its text as surrogates."""

    sha: CommitId
    parents: tuple[CommitId, ...]
    tree: TreeId
    author: Person
    author_date: str  # as git stores it: "1700000000 +0100"
    time: int  # when it was committed
    message: str

    @property
    def subject(self) -> str:
        return self.message.lstrip("\r\n").partition("\n")[0].strip()

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class Entry(NamedTuple):
    """One entry of a git tree: a file, a symlink, a subtree or a submodule."""

    mode: str
    oid: ObjectId


def change_ref(pr: int | None, commit: CommitId | None, *, is_whole_pull: bool) -> str:
    """The REF that names a change: its PR number, unless it is just one commit out of its PR."""
    return str(pr) if pr and is_whole_pull else (commit or "")[:10]


def change_name(pr: int | None, commit: str | None) -> str:
    """How messages name a change: `#123`, or a short SHA if it has no pull request."""
    if pr:
        return f"#{pr}"
    return (commit or "")[:10]


@dataclass(frozen=True)
class Change:
    """A commit or pull request of the source branch."""

    pr: int | None
    commit: CommitId
    title: str
    lines: int | None = None  # added and removed, where the size matters

    @property
    def name(self) -> str:
        return change_name(self.pr, self.commit)

    def to_json(self) -> Json:
        result: Json = {"pr": self.pr, "commit": self.commit, "title": self.title}
        if self.lines is not None:
            result["lines"] = self.lines
        return result


@dataclass(frozen=True)
class Evidence:
    """How we know that a branch has a change, and in which of its commits."""

    kind: str
    commit: CommitId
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
    objection: str = ""  # set if git did merge it, with a result that we do not trust

    def to_json(self) -> Json:
        return {"path": self.path, "kind": self.kind}


@dataclass(frozen=True)
class Forecast:
    """What a pick of an open pull request would give, if it were merged now."""

    status: Literal["clean", "conflict"]
    conflicts: tuple[Conflict, ...] = ()
    needs: tuple[Change, ...] = ()  # it applies after these

    def to_json(self) -> Json:
        return {
            "status": self.status,
            "conflicts": [conflict.to_json() for conflict in self.conflicts],
            "needs": [change.to_json() for change in self.needs],
        }


@dataclass(frozen=True)
class MergedPath:
    """A path that a forward merge did not leave to git. Its `kind` is `clean` if git saw no conflict."""

    path: str
    kind: str
    rule: str | None  # how it was settled; None if it waits for a person

    def to_json(self) -> Json:
        return {"path": self.path, "kind": self.kind, "rule": self.rule}


@dataclass(frozen=True)
class MissingSymbol:
    """A name that a pick uses, and that only the source branch defines."""

    name: str
    introduced_by: Change | None

    def to_json(self) -> Json:
        return {"name": self.name, "introduced_by": self.introduced_by and self.introduced_by.to_json()}


@dataclass(frozen=True)
class ProposalCheck:
    """One check of a proposal. It is `skipped` if the proposal has nothing for it to look at."""

    name: str
    state: Literal["passed", "failed", "skipped"]
    detail: str = ""  # why it failed

    def to_json(self) -> Json:
        return {"name": self.name, "state": self.state, "detail": self.detail or None}


@dataclass(frozen=True)
class Proposal:
    """A resolution for every conflicted path of one commit. `tree` is the pick with it applied."""

    confidence: Confidence
    blobs: dict[str, BlobId | None]  # by path; None for a deleted file
    rules: dict[str, str]  # by path
    tree: TreeId
    verified: bool | None = None  # whether the verify command passes with it, if that is known
    verify_output: str = ""  # its last lines, if it fails
    checks: tuple[ProposalCheck, ...] = ()

    def to_json(self) -> Json:
        return {
            "confidence": self.confidence,
            "blobs": self.blobs,
            "rules": self.rules,
            "checks": [check.to_json() for check in self.checks],
            "verified": self.verified,
        }


@dataclass(frozen=True)
class Prerequisites:
    """The whole changes that `--with-prerequisites` would take for a conflict."""

    changes: tuple[Change, ...]  # oldest first, each with its `lines`
    commits: tuple[CommitId, ...]  # whose diffs add up to them
    files: int
    features: tuple[Change, ...] = ()  # those of `changes` that look like features

    @property
    def lines(self) -> int:
        return sum(change.lines or 0 for change in self.changes)

    def to_json(self) -> Json:
        changes = [change.to_json() for change in self.changes]
        return {"lines": self.lines, "files": self.files, "changes": changes}


@dataclass(frozen=True)
class Verification:
    """The result of `--verify` for one release."""

    state: VerificationState
    runs: int  # how often the command ran
    output: str | None = None  # its last lines, if the failure is not that of an item

    def to_json(self) -> Json:
        return {"state": self.state, "runs": self.runs, "output": self.output}


@dataclass(frozen=True)
class Breakage:
    """How the verify command fails with one change."""

    output: str  # its last lines
    tried: tuple[Change, ...] = ()  # the changes that introduced the names which it lacks
    helps: bool | None = None  # the command passes if those are picked first; None if they do not apply
    is_advised: bool = False  # they help, and are few, small and no feature

    def to_json(self) -> Json:
        tried = [change.to_json() for change in self.tried]
        return {"output": self.output, "tried": tried, "helps": self.helps}


@dataclass(frozen=True)
class Comment:
    """A comment on a pull request or issue."""

    id: int
    body: str
    author: str  # without "[bot]"
    created: str
    mine: bool  # written with this token's account
    trusted: bool  # by us or by a maintainer
    by_bot: bool = False
    association: str = ""  # the author's, as this token sees it, such as "MEMBER"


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
    head_sha: CommitId = NO_COMMIT
    head_repo: str = ""  # owner/name when the head is in a fork
    labels: tuple[str, ...] = ()
    milestone: tuple[int, str] | None = None  # its number and title
    merge_commit: CommitId | None = None
    commit_count: int = 1
    owns_parent: bool = False  # the merge commit's parent belongs to it too: it was merged by rebase
    merging: bool = False  # auto-merge is on, or it is in a merge queue
    association: str = ""  # the author's, as this token sees it, such as "MEMBER"
    created: str = ""  # a timestamp

    def has_label(self, name: str) -> bool:
        return name.casefold() in (label.casefold() for label in self.labels)


@dataclass(eq=False)
class Item:
    """One requested change and its outcome, as a report shows it."""

    pr: int | None
    commit: CommitId | None
    title: str
    status: Status = "clean"
    commits: tuple[CommitId, ...] = ()  # the source commits to pick, oldest first
    pull: Pull | None = None
    named: bool = False  # requested as a REF
    reason: str | None = None
    evidence: Evidence | None = None
    stuck_at: CommitId | None = None  # the one of `commits` that conflicts
    conflicts: list[Conflict] = field(default_factory=list)
    needs: list[Change] = field(default_factory=list)
    suspects: list[Change] = field(default_factory=list)
    missing_symbols: list[MissingSymbol] = field(default_factory=list)
    proposal: Proposal | None = None
    diff: str | None = None  # the proposal as a patch, on request
    warnings: list[str] = field(default_factory=list)
    needed_for: Change | None = None  # taken as a prerequisite of this
    needs_person: bool = False  # not a conflict, but a person must act
    backport_pr: int | None = None  # the open backport PR that has it
    needs_rebuild: bool = False  # it conflicts only with something that `pick --rebuild` would remove
    verification: Breakage | None = None  # set if the verify command fails because of it
    blocked_by: list[Change] = field(default_factory=list)  # the requested changes that it waits for
    prerequisites: Prerequisites | None = None  # `needs` as whole changes, if they apply like that
    remedy: Remedy | None = None  # the one that is recommended for a conflict
    dependents: list[Change] = field(default_factory=list)  # it cannot be dropped without these
    forecast: Forecast | None = None  # if it is waiting, and could be tried

    @property
    def name(self) -> str:
        return change_name(self.pr, self.commit)

    @property
    def ref(self) -> str:
        return change_ref(self.pr, self.commit, is_whole_pull=bool(self.pull) or len(self.commits) > 1)

    @property
    def change(self) -> Change:
        return Change(self.pr, self.commit or NO_COMMIT, self.title)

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
            "blocked_by": [change.to_json() for change in self.blocked_by],
            "prerequisites": self.prerequisites and self.prerequisites.to_json(),
            "remedy": self.remedy,
            "forecast": self.forecast and self.forecast.to_json(),
            "missing_symbols": [symbol.to_json() for symbol in self.missing_symbols],
            "proposal": self.proposal and self.proposal.to_json(),
            "diff": self.diff,
            "warnings": self.warnings,
            "needed_for": self.needed_for and self.needed_for.to_json(),
            "backport_pr": self.backport_pr,
            "verification": self.verification and self.verification.to_json(),
            "needs_person": self.needs_person or self.status == "conflict",
        }


@dataclass(frozen=True)
class Finding:
    """A change that needs attention before the release is tagged. `reason` continues "It ..."."""

    kind: FindingKind
    change: Change  # its commit is empty when the PR is not merged
    reason: str
    about: Change | None = None  # the change that it fixes or reverts
    onto: str | None = None  # the branch that lacks the change, when that is not the audited one
    origin: str | None = None  # the branch that has it, when that is not the source
    command: str | None = None  # a command line that resolves it
    repairs: CommitId | None = None  # the missed change through which it concerns the release, if any
    doubt: str | None = None  # why a release can ship without it; continues "It ..."
    backport_pr: int | None = None  # the open PR that has it

    @property
    def is_advice(self) -> bool:
        """Advice is listed apart from the findings, and changes no exit code."""
        return self.kind == "follow-up" or self.doubt is not None

    @property
    def is_about_a_request(self) -> bool:
        """Whether it says only that a labelled PR has not arrived."""
        return self.kind in ("not-picked", "not-merged")

    @property
    def can_be_dismissed(self) -> bool:
        """No release can ship with conflict markers."""
        return self.kind != "conflict-markers"

    def to_json(self) -> Json:
        return {
            "kind": self.kind,
            **self.change.to_json(),
            "commit": self.change.commit or None,
            "about": self.about and self.about.to_json(),
            "reason": self.reason,
            "doubt": self.doubt,
            "command": self.command,
        }
