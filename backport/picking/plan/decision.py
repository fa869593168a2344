"""The values of planning: a `Candidate` is a requested change, a `Decision` its outcome, a plan their sum."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum
from typing import NamedTuple

from backport.git.tree_builder import TreeState
from backport.history.landings import Landing
from backport.history.releases.release import Release
from backport.model import (
    Breakage,
    Change,
    CommitId,
    Conflict,
    Evidence,
    Forecast,
    MissingSymbol,
    Prerequisites,
    Proposal,
    Pull,
    Remedy,
    Status,
    Verification,
    VerificationState,
    change_ref,
)
from backport.picking.work_branch import WorkBranch


class Reason(Enum):
    """Why a change has its status. Each value is the status and a text for people, with `{}` for details."""

    NOT_TRIED = "clean", "not tried yet"  # a finished plan has none of these
    APPLIES = "clean", ""
    RESOLVED_BY_PROPOSAL = "clean", "resolved by proposal: {}"
    RESOLVED_BY_HAND = "clean", "resolved {}"  # with `continue`

    PRESENT = "present", ""
    QUEUED = "queued", "in {}"
    REBUILT_BY_PROPOSAL = "queued", "resolved by proposal: {}"

    CONFLICT = "conflict", ""
    CONFLICT_WITH_OLD_BASE = (
        "conflict",
        "conflicts only because the work branch has an old base: use `pick --rebuild`",
    )
    CONFLICT_WITH_ORDER = "conflict", "conflicts only because of the order of the picks: use `pick --rebuild`"
    CONFLICT_IN_DRAFT = "conflict", "it is not resolved yet in its draft, PR {}"
    MARKERS_COPIED = "conflict", "its conflict markers are in PR {}; remove them there"
    MARKERS_MERGED = "conflict", "its conflict markers were merged into {}; remove them there"

    BROKEN = "broken", "the verify command fails with it"
    WAS_BROKEN = "broken", "the verify command failed with it; verify again, or name it to pick it anyway"

    DRAFT = "waiting", "a draft"
    NOT_MERGED = "waiting", "not merged yet"
    PARENT_NOT_MERGED = "waiting", "merged into PR {}, which is not merged yet"

    # The pull request has no commits on the source branch that we could pick.
    TARGETS_RELEASE = "skipped", "it is a pull request against {} itself"
    CLOSED = "skipped", "closed without being merged"
    NO_MERGE_COMMIT = "skipped", "GitHub names no merge commit"
    MERGED_ELSEWHERE = "skipped", "merged into {}, not {}"
    NOT_ON_SOURCE = "skipped", "its commit is not on {}: merged a moment ago, or the branch was rewritten"
    COMMITS_UNKNOWN = "skipped", "its merge commit does not show which commits are its own; name them as REFs"
    INSIDE_ANOTHER = "skipped", "it reached {} only inside {}; pick that instead, or backport it by hand"
    LANDING_UNCLEAR = "skipped", "it is closed, but {} may have landed it; name its commits as REFs"

    # A person decided against it.
    REVERTED = "skipped", "reverted on {} by {}; name it to pick it again"
    DROPPED = "skipped", "it was dropped from this release; name it to pick it again"
    SKIP_LABEL = "skipped", "it has the label {}"
    NOT_APPROVED = "skipped", "it lacks the label {}"
    BACKPORT_CLOSED = "skipped", "its backport PR {} was closed; name it to try again"
    WITHDRAWN = "skipped", "it is no longer requested"
    NOT_CHOSEN = "skipped", "it was not chosen"

    BACKPORT_AND_MORE = (
        "skipped",
        "it is a backport, but has lines of its own in {}; port those if they are a fix",
    )
    RELEASE_ONLY = "skipped", "it is marked as release-only"
    # The source undid it.
    TAKEN_OUT_AGAIN = "skipped", "the release took it out again"
    BACK_OUT = "skipped", "it backs a change out, which the newer branch is to keep"
    REVERTS_SHARED = (
        "skipped",
        "it reverts a change that both branches have; pick it by name, or mark it as release-only",
    )
    SUPERSEDED = "skipped", "{} undoes it on the source branch; name it to pick it anyway"
    NOTHING_TO_UNDO = "skipped", "it only undoes {}, which is left out too; name it to pick it anyway"
    AFTER_REVERT = (
        "skipped",
        "the backport of {} would take it out; drop that, or pick this once it is merged",
    )

    # It was picked, and it is not clear whether someone wanted it out again.
    PARTLY_UNDONE = "skipped", "{} lacks some or all of it since {}; name it to pick it again, or label it {}"
    LOST_IN_MERGE = "skipped", "{} lost it in the merge {}; name it to pick it again, or label it {}"

    # It cannot go in now.
    ROUND_MERGING = "skipped", "backport PR {} is set to merge, so it waits for the next round"
    ROUND_FROZEN = "skipped", "backport PR {} is frozen, so it waits for the next round"
    WAITS_FOR_NEWER = "skipped", "it waits until {} has it; name it to pick it now"
    REDUNDANT = "skipped", "the picks before it already make this change"
    ONLY_KEPT_PATHS = "skipped", "it changes only paths that the config keeps"
    GENERATOR_FAILED = "skipped", "{}"
    MESSAGE_TOO_LARGE = "skipped", "its commit message is larger than the limit of 4 MiB"
    CHANGES_WORKFLOW = (
        "skipped",
        "it changes a workflow file, which this token may not push; "
        "use a personal access token or a GitHub App's token with the workflows permission",
    )

    def __init__(self, status: Status, template: str) -> None:
        self.status = status
        self.template = template


_UNCLEAR = (Reason.PARTLY_UNDONE, Reason.LOST_IN_MERGE)
_NEEDS_PERSON = (
    *_UNCLEAR,
    Reason.BROKEN,
    Reason.WAS_BROKEN,
    Reason.REVERTS_SHARED,
    Reason.COMMITS_UNKNOWN,
    Reason.INSIDE_ANOTHER,
    Reason.LANDING_UNCLEAR,
    Reason.GENERATOR_FAILED,
    Reason.MESSAGE_TOO_LARGE,
    Reason.CHANGES_WORKFLOW,
)


class Obstacle(NamedTuple):
    """A reason not to pick, and the details for its text."""

    reason: Reason
    details: tuple[object, ...] = ()

    @property
    def text(self) -> str:
        return self.reason.template.format(*self.details)


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate(Landing):
    """A change that was requested, or that a work branch or a conflict brought into the plan."""

    named: bool = False  # given as a REF, which overrides labels and earlier drops
    to_drop: bool = False  # given to `drop` or `skip`
    obstacle: Obstacle | None = None  # why it has no commits

    @classmethod
    def of(cls, landing: Landing, obstacle: Obstacle | None = None) -> "Candidate":
        values = {each.name: getattr(landing, each.name) for each in fields(Landing)}
        return cls(**values, obstacle=obstacle)

    @property
    def ref(self) -> str:
        return change_ref(self.pr, self.commit, is_whole_pull=bool(self.pull) or len(self.commits) > 1)


@dataclass(frozen=True)
class ConflictDetails:
    """What is known about a conflict, and what might resolve it."""

    conflicts: tuple[Conflict, ...]
    proposal: Proposal | None = None
    failed_commit: CommitId | None = None  # None once a proposal has resolved it
    commits_to_pick: tuple[CommitId, ...] = ()  # all that a person has to pick to resolve it
    prerequisites: tuple[Change, ...] = ()  # verified: it applies after these
    suspects: tuple[Change, ...] = ()  # not verified: these wrote the conflicting lines
    diff: str | None = None  # the proposal as a patch, on request
    whole_prerequisites: Prerequisites | None = None  # verified too, and none is ruled out
    blocked_by: tuple[Change, ...] = ()  # the requested changes that it waits for
    remedy: Remedy | None = None

    @property
    def causes(self) -> tuple[Change, ...]:
        """The changes that edited the conflicting lines, whether or not that was verified."""
        return self.prerequisites or self.suspects


@dataclass(frozen=True, eq=False)
class Decision:
    """What happens to a candidate, and why. The methods return changed copies."""

    candidate: Candidate
    reason: Reason = Reason.NOT_TRIED
    details: tuple[object, ...] = ()
    evidence: Evidence | None = None  # when present or queued
    backport_pr: int | None = None  # when queued, or the draft of a conflict
    conflict: ConflictDetails | None = None
    needed_for: Change | None = None  # it is picked as a prerequisite of this
    missing_symbols: tuple[MissingSymbol, ...] = ()
    breakage: Breakage | None = None  # the verify command fails because of it
    warnings: tuple[str, ...] = ()
    unfinished: bool = False  # what was asked for could not be done; a warning says why
    dependents: tuple[Change, ...] = ()  # the picks that kept it from being dropped
    forecast: Forecast | None = None  # when waiting

    @classmethod
    def initial(cls, candidate: Candidate) -> "Decision":
        """To pick it, unless it has no commits."""
        return cls(candidate).unless(candidate.obstacle)

    @property
    def status(self) -> Status:
        return self.reason.status

    @property
    def is_pending(self) -> bool:
        """Whether it has not been tried yet, and nothing has ruled it out."""
        return self.reason is Reason.NOT_TRIED

    @property
    def is_going_in(self) -> bool:
        """Whether it is in an open pull request, or will be after this run."""
        return self.status in ("clean", "queued")

    @property
    def has_arrived(self) -> bool:
        """Whether the release or an open pull request had it before this run."""
        return self.status in ("present", "queued")

    @property
    def has_failed(self) -> bool:
        """Whether it is wanted, but does not apply or does not build."""
        return self.status in ("conflict", "broken")

    @property
    def needs_rebuild(self) -> bool:
        return self.reason in (Reason.CONFLICT_WITH_OLD_BASE, Reason.CONFLICT_WITH_ORDER)

    @property
    def was_removed(self) -> bool:
        """Whether it was picked once, and then taken out wholly or in part."""
        return self.reason is Reason.REVERTED or self.reason in _UNCLEAR

    @property
    def may_be_queued(self) -> bool:
        """A change that the release took out may have been picked again."""
        return self.is_pending or self.was_removed

    @property
    def explanation(self) -> str | None:
        if self.is_pending:
            return None
        return Obstacle(self.reason, self.details).text or None

    @property
    def needs_person(self) -> bool:
        """Whether a person must act, for a reason other than a conflict."""
        return self.unfinished or self.reason in _NEEDS_PERSON

    def because(self, reason: Reason, *details: object) -> "Decision":
        """With a new reason. Evidence for the old one no longer applies."""
        return replace(self, reason=reason, details=details, evidence=None, backport_pr=None)

    def present(self, evidence: Evidence | None) -> "Decision":
        return replace(self.because(Reason.PRESENT), evidence=evidence)

    def queued(self, where: str, evidence: Evidence, pull: Pull | None) -> "Decision":
        number = pull.number if pull else None
        return replace(self.because(Reason.QUEUED, where), evidence=evidence, backport_pr=number)

    def in_draft(self, number: int) -> "Decision":
        return replace(self.because(Reason.CONFLICT_IN_DRAFT, number), backport_pr=number)

    def unless(self, obstacle: Obstacle | None) -> "Decision":
        """The same decision, unless there is an obstacle."""
        return self.because(obstacle.reason, *obstacle.details) if obstacle else self

    def with_warnings(self, *warnings: str) -> "Decision":
        return replace(self, warnings=(*self.warnings, *warnings))

    def left_to_person(self, warning: str) -> "Decision":
        return replace(self.with_warnings(warning), unfinished=True)


class Applied(NamedTuple):
    """The state after some picks or reverts, and a decision for each change, in the order of applying."""

    state: TreeState
    decisions: list[Decision]

    @property
    def last(self) -> Decision:
        return self.decisions[-1]


def pending(decisions: Iterable[Decision]) -> list[Candidate]:
    """The candidates that are still to be picked."""
    return [decision.candidate for decision in decisions if decision.is_pending]


def commits_of(candidates: Iterable[Candidate]) -> set[CommitId]:
    """Every commit of these candidates, merge commits too."""
    commits: set[CommitId] = set()
    for candidate in candidates:
        commits |= candidate.all_commits
    return commits


def by_commit(decisions: Iterable[Decision]) -> dict[CommitId, Decision]:
    """The decision about each source commit. Where two share a commit, the later one wins."""
    index = {}
    for decision in decisions:
        index.update(dict.fromkeys(decision.candidate.all_commits, decision))
    return index


class BranchVerification(NamedTuple):
    """The result of the verify command on a branch's planned tree."""

    command: str
    state: VerificationState


@dataclass(frozen=True)
class BranchPlan:
    """What happens to one work branch."""

    branch: WorkBranch
    decisions: tuple[Decision, ...]  # in the order they are applied
    state: TreeState  # its steps are the commits to write
    dropped: tuple[Candidate, ...] = ()  # by this run
    rebuilt: bool = False  # the steps start at the release's tip, and replace the branch
    stale: bool = False  # the branch conflicts with the release's tip
    sees_all_requests: bool = False  # `decisions` has all that is asked of this branch
    verification: BranchVerification | None = None


@dataclass(frozen=True)
class ReleasePlan:
    """What happens to one release."""

    release: Release
    batch: bool  # one PR for all changes, whose plan comes first; otherwise one for each
    branches: tuple[BranchPlan, ...]
    decisions: tuple[Decision, ...]  # of all branches, and those that concern none
    notices: tuple[str, ...] = ()
    verification: Verification | None = None

    @property
    def has_conflicts(self) -> bool:
        return any(decision.status == "conflict" for decision in self.decisions)

    def with_decisions(self, update: Callable[[Decision], Decision]) -> "ReleasePlan":
        """The same plan, with `update` applied to every decision."""
        branches = [replace(each, decisions=tuple(map(update, each.decisions))) for each in self.branches]
        return replace(self, branches=tuple(branches), decisions=tuple(map(update, self.decisions)))
