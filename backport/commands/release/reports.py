"""What `cut`, `prepare`, `ready` and `ship` are asked to do, and what they report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from backport.errors import BackportError, Exit, worst
from backport.model import CommitId, Json, Pull
from backport.options import Options
from backport.picking.report import PickReport
from backport.shipping.version.places import VersionEdit

CHECK_NAMES = ("picks", "audit", "changes", "version", "changelog", "ci")

CheckState = Literal["passed", "failed", "unknown", "skipped"]


@dataclass
class CutReport:
    """A release branch that was cut, now or earlier."""

    release: str
    branch: str
    commit: CommitId  # the branch's tip
    start: str | None  # the branch or tag that this run started it from
    options: Options
    label: str | None = None
    carried: list[Pull] = field(default_factory=list)  # requests that missed the previous release
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    error: BackportError | None = None

    @property
    def exit_code(self) -> Exit:
        return self.error.code if self.error else Exit.DONE

    def to_json(self) -> Json:
        release = {
            "release": self.release,
            "branch": self.branch,
            "commit": self.commit,
            "start": self.start,
            "label": self.label,
            "carried": [{"pr": pull.number, "title": pull.title} for pull in self.carried],
            "notices": self.notices,
            "writes": self.writes,
        }
        return _document(release, self.error)


@dataclass(frozen=True, kw_only=True)
class PrepareRequest:
    """The request of `prepare`. Each field is the option of that name."""

    version: str | None = None
    build_changelog: bool = False
    changelog_command: str | None = None  # in place of the configured one; it implies `build_changelog`
    no_push: bool = False
    draft: bool = False


@dataclass(frozen=True)
class Preparation:
    """What `prepare` changed in this run."""

    version: str
    tag: str
    basis: str = ""  # how the version's lines are known
    edits: Sequence[VersionEdit] = ()
    changelog: str = ""  # its path
    changelog_diff: str = ""


@dataclass
class PrepareReport(PickReport):
    """The report of `pick`, with what was prepared. That is None if the release could not be planned."""

    preparation: Preparation | None = None

    def to_json(self) -> Json:
        document = super().to_json()
        prepared = self.preparation
        document["releases"][0] |= {
            "version": prepared and prepared.version,
            "tag": prepared and prepared.tag,
            "version_edits": [edit._asdict() for edit in prepared.edits] if prepared else [],
            "changelog": (prepared and prepared.changelog) or None,
            "changelog_diff": prepared.changelog_diff if prepared else "",
        }
        return document


@dataclass(frozen=True, kw_only=True)
class ReadyRequest:
    """The request of `ready`. Each field is the option of that name."""

    version: str | None = None
    skip: Sequence[str] = ()
    pending: bool = False  # not for `ship`


@dataclass(frozen=True)
class ReadyCheck:
    """One condition for a release."""

    name: str
    state: CheckState
    detail: str
    fix: str | None = None  # if it stands in the way: a command, or what to do


@dataclass
class Readiness:
    """Whether one commit can be tagged as a version."""

    release: str
    branch: str
    commit: CommitId
    version: str
    tag: str
    is_tagged: bool = False  # then there is nothing to check
    checks: list[ReadyCheck] = field(default_factory=list)
    pending: list[int] = field(default_factory=list)  # the open PRs that were taken as merged
    unmerged: list[int] = field(default_factory=list)  # our open PRs that were not

    @property
    def is_ready(self) -> bool:
        return all(check.state in ("passed", "skipped") for check in self.checks)

    def to_json(self) -> Json:
        return {
            "release": self.release,
            "branch": self.branch,
            "commit": self.commit,
            "version": self.version,
            "tag": self.tag,
            "ready": self.is_ready,
            "already_tagged": self.is_tagged,
            "pending": self.pending,
            "checks": [vars(check) for check in self.checks],
        }


@dataclass
class ReadyReport:
    """The verdict for each release."""

    releases: list[Readiness]
    options: Options
    request: ReadyRequest

    @property
    def exit_code(self) -> Exit:
        return worst(Exit.PERSON for release in self.releases if not release.is_ready)

    def to_json(self) -> Json:
        return {"releases": [release.to_json() for release in self.releases]}


@dataclass(frozen=True, kw_only=True)
class ShipRequest(ReadyRequest):
    """The request of `ship`. Each field is the option of that name."""

    draft: bool | None = None  # None follows the project's earlier releases
    also_tag: Sequence[str] = ()
    notify: bool = False
    next_version: bool = False
    carry_changelog: bool = False


@dataclass
class ShipReport:
    """What was shipped, or why not."""

    readiness: Readiness
    options: Options
    is_declined: bool = False  # the person who was asked said no
    new_tags: list[str] = field(default_factory=list)  # those that the remote lacked
    notes: str = ""
    is_latest: bool | None = None  # None unless this run publishes the release
    is_draft: bool = False  # the release is left unpublished
    url: str | None = None
    pull_requests: list[Pull] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    error: BackportError | None = None
    next_command: str | None = None

    @property
    def exit_code(self) -> Exit:
        if self.error:  # 2 would promise that nothing was written
            return Exit.PERSON if self.error.code == Exit.USAGE and self.writes else self.error.code
        return Exit.DONE if self.readiness.is_ready and not self.is_declined else Exit.PERSON

    def to_json(self) -> Json:
        release = self.readiness.to_json() | {
            "notes": self.notes,
            "latest": self.is_latest,
            "next_command": self.next_command,
            "draft": self.is_draft,
            "url": self.url,
            "pull_requests": [{"number": pull.number, "url": pull.url} for pull in self.pull_requests],
            "notices": self.notices,
            "writes": self.writes,
        }
        return _document(release, self.error)


def _document(release: Json, error: BackportError | None) -> Json:
    """The JSON of a command for one release, which may have failed halfway."""
    document: Json = {"releases": [release | {"error": error and error.to_json()}]}
    if error:
        document["error"] = error.to_json()
    return document
